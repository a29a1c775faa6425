import type { Driver } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { healthOf } from './health.ts';
import { kubernetes } from './kubernetes.ts';
import { logs } from './logs.ts';
import { kubeconfig } from './queries.ts';
import { checkCreation, observe } from './observe.ts';
import { hops } from './planning/hops.ts';
import { plan, planDelete, planLeftovers } from './planning/plan.ts';
import { planBackup, planRestore, planRollback, runningSpec } from './planning/recovery.ts';
import { specAtHop, upgradedSpec } from './planning/upgraded-spec.ts';
import { checkConnection } from './ssh/access.ts';
import { stateSchema, type K0s } from './types.ts';

export const driver: Driver<K0s> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  sawRemoval: ({ state }) => state.wasReset === true,
  adopt: (context, id) => context.saveState({ id }),
  health: (input) => healthOf(input, input.observed.facts),
  plan: { apply: plan, delete: planDelete, leftovers: planLeftovers },
  upgrade: { specAfter: upgradedSpec, specAt: specAtHop, runningSpec, planRollback, hops },
  tasks: { backup: planBackup, restore: planRestore },
  kubeconfig,
  kubernetes,
  logs,
  preflight: { connection: checkConnection, creation: checkCreation },
};
