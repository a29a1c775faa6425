import type { Driver } from '../../model/driver.ts';
import { actions } from './actions/actions.ts';
import { fetchKubeconfig } from './kubeconfig.ts';
import { adopt, checkCreation, observe } from './observe.ts';
import { health } from './phases.ts';
import { plan, planDelete } from './planning/plan.ts';
import { planRollback, upgradedSpec } from './planning/upgrade.ts';
import { memorySchema, type TanzuAks } from './types.ts';

export const driver: Driver<TanzuAks> = {
  version: 1,
  memory: memorySchema,
  actions,
  observe,
  adopt,
  checkCreation,
  health,
  plan,
  planDelete,
  planRollback,
  kubeconfig: fetchKubeconfig,
  upgradedSpec,
};
