import type { Driver } from '../../model/driver.ts';
import { actions } from './actions.ts';
import { CLUSTERS, clusterSchema, listAt } from './api/castai.ts';
import { readHelmMajor } from './api/helm.ts';
import { health } from './health.ts';
import { memorySchema } from './state.ts';
import { adopt, checkCreation, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, planRollback } from './plan.ts';
import { upgradedSpec } from './releases/plan.ts';
import { runningSpec } from './releases/rollback.ts';
import { planRotation } from './rotation.ts';
import type { CastaiAks } from './types.ts';

export const driver: Driver<CastaiAks> = {
  version: 1,
  memory: memorySchema,
  actions,
  observe,
  adopt,
  checkCreation,
  async checkConnection(context) {
    await listAt(context, CLUSTERS, clusterSchema);
    return `CAST AI accepts the token, and Helm ${await readHelmMajor(context)} runs.`;
  },
  health,
  plan,
  planDelete,
  planLeftovers,
  planRollback,
  planTask: (input, _task, subject) => planRotation(input, subject),
  upgradedSpec,
  runningSpec,
};
