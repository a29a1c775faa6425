import type { Driver } from '../../model/driver.ts';
import { SlipwayError } from '../../model/errors.ts';
import { actions } from './actions/actions.ts';
import { TanzuApi } from './api/client.ts';
import { fetchKubeconfig } from './kubeconfig.ts';
import { adopt, checkCreation, observe } from './observe.ts';
import { health } from './phases.ts';
import { plan, planDelete, planLeftovers } from './planning/plan.ts';
import { planRollback, runningSpec, upgradedSpec } from './planning/upgrade.ts';
import { memorySchema, type TanzuAks } from './types.ts';

export const driver: Driver<TanzuAks> = {
  version: 1,
  memory: memorySchema,
  actions,
  observe,
  adopt,
  checkCreation,
  async checkConnection(context) {
    if (await new TanzuApi(context).servesAks())
      return 'Tanzu Mission Control accepts the login, and serves AKS clusters.';
    throw new SlipwayError(
      'vendor',
      'The login works, but this Tanzu Mission Control does not serve AKS clusters.',
    );
  },
  health,
  plan,
  planDelete,
  planLeftovers,
  planRollback,
  kubeconfig: fetchKubeconfig,
  upgradedSpec,
  runningSpec,
};
