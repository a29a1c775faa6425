import { SlipwayError, type Driver } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { servesAks } from './api/client.ts';
import { kubernetes } from './kubernetes.ts';
import { adopt, fetchKubeconfig, observe } from './observe.ts';
import { health } from './phases.ts';
import { hops } from './planning/hops.ts';
import { plan, planDelete } from './planning/plan.ts';
import { planRollback, runningSpec, specAt, upgradedSpec } from './planning/upgrade.ts';
import { stateSchema, type TanzuAks } from './types.ts';

export const driver: Driver<TanzuAks> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  adopt,
  health,
  plan: {
    apply: plan,
    delete: planDelete,
    leftovers: ({ state }) => (state.id === undefined ? [] : planDelete()),
  },
  upgrade: { specAfter: upgradedSpec, runningSpec, planRollback, hops, specAt },
  kubeconfig: fetchKubeconfig,
  kubernetes,
  preflight: {
    async connection(context) {
      if (await servesAks(context))
        return 'Tanzu Mission Control accepts the login, and serves AKS clusters.';
      throw new SlipwayError(
        'vendor',
        'The login works, but this Tanzu Mission Control does not serve AKS clusters.',
      );
    },
    async creation(context) {
      if (await servesAks(context)) return;
      throw new SlipwayError(
        'refused',
        `${context.connection.endpoint} has no API for AKS clusters. Check the connection's endpoint; ` +
          'a self-managed installation may not offer one.',
      );
    },
  },
};
