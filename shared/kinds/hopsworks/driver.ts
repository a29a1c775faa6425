import type { Driver } from '../../model/driver.ts';
import { actions } from './actions/actions.ts';
import { health } from './health.ts';
import { adopt, checkConnection, checkCreation, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, planPower, planRollback } from './planning/plan.ts';
import { runningSpec, upgradedSpec } from './planning/version.ts';
import { memorySchema, type Hopsworks } from './types.ts';

export const driver: Driver<Hopsworks> = {
  version: 1,
  memory: memorySchema,
  actions,
  observe,
  adopt,
  checkConnection,
  checkCreation,
  health,
  plan,
  planDelete,
  planLeftovers,
  planRollback,
  planPower,
  upgradedSpec,
  runningSpec,
};
