import type { Driver } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { health } from './health.ts';
import { adopt, checkConnection, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, planPower, planRollback, upgradedSpec } from './planning/plan.ts';
import { runningSpec } from './planning/running.ts';
import { stateSchema, type Ocean } from './types.ts';

export const driver: Driver<Ocean> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  adopt,
  health,
  plan: { apply: plan, delete: planDelete, leftovers: planLeftovers, power: planPower },
  upgrade: { specAfter: upgradedSpec, runningSpec, planRollback },
  preflight: { connection: checkConnection },
};
