import type { Driver } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { health } from './health.ts';
import { adopt, checkConnection, checkCreation, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, planPower, planRollback } from './planning/plan.ts';
import { runningSpec, upgradedSpec } from './planning/version.ts';
import { stateSchema, type Hopsworks } from './types.ts';

export const driver: Driver<Hopsworks> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  adopt,
  health,
  plan: { apply: plan, delete: planDelete, leftovers: planLeftovers, power: planPower },
  upgrade: { specAfter: upgradedSpec, runningSpec, planRollback },
  preflight: { connection: checkConnection, creation: checkCreation },
};
