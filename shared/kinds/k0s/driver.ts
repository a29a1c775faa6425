import type { Driver } from '../../model/driver.ts';
import { actions } from './actions/actions.ts';
import { health } from './health.ts';
import { kubeconfig, trustHost } from './queries.ts';
import { adopt, checkCreation, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, upgradedSpec } from './planning/plan.ts';
import { planRollback, planTask, runningSpec } from './planning/recovery.ts';
import { checkConnection } from './ssh/access.ts';
import { memorySchema, type K0s } from './types.ts';

export const driver: Driver<K0s> = {
  version: 1,
  memory: memorySchema,
  actions,
  observe,
  adopt,
  checkCreation,
  checkConnection,
  health,
  plan,
  planDelete,
  planLeftovers,
  planRollback,
  planTask,
  kubeconfig,
  trustHost,
  upgradedSpec,
  runningSpec,
};
