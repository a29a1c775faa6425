import type { Driver } from '../../model/driver.ts';
import { actions } from './actions/actions.ts';
import { health } from './health.ts';
import { adopt, checkConnection, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, planPower, planRollback, upgradedSpec } from './planning/plan.ts';
import { runningSpec } from './planning/running.ts';
import { memorySchema, type Ocean } from './types.ts';

export const driver: Driver<Ocean> = {
  version: 1,
  memory: memorySchema,
  actions,
  observe,
  adopt,
  checkConnection,
  health,
  plan,
  planDelete,
  planLeftovers,
  planRollback,
  planPower,
  upgradedSpec,
  runningSpec,
};
