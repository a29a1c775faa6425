import { SlipwayError, type Driver } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { TanzuApi } from './api/client.ts';
import { fetchKubeconfig } from './kubeconfig.ts';
import { adopt, checkCreation, observe } from './observe.ts';
import { health } from './phases.ts';
import { plan, planDelete, planLeftovers } from './planning/plan.ts';
import { planRollback, runningSpec, upgradedSpec } from './planning/upgrade.ts';
import { stateSchema, type TanzuAks } from './types.ts';

export const driver: Driver<TanzuAks> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  adopt,
  health,
  plan: { apply: plan, delete: planDelete, leftovers: planLeftovers },
  upgrade: { specAfter: upgradedSpec, runningSpec, planRollback },
  kubeconfig: fetchKubeconfig,
  preflight: {
    async connection(context) {
      if (await new TanzuApi(context).servesAks())
        return 'Tanzu Mission Control accepts the login, and serves AKS clusters.';
      throw new SlipwayError(
        'vendor',
        'The login works, but this Tanzu Mission Control does not serve AKS clusters.',
      );
    },
    creation: checkCreation,
  },
};
