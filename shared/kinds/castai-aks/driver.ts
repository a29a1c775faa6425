import type { Driver } from '../../sdk/core.ts';
import { helmMajorVersion } from '../../sdk/helm/helm.ts';
import { actions } from './actions.ts';
import { CLUSTERS, clusterSchema, listAt } from './api/castai.ts';
import { kubernetes } from './api/kubernetes.ts';
import { health } from './health.ts';
import { adopt, checkCreation, observe } from './observe.ts';
import { plan, planDelete, planLeftovers, planRollback, planRotation } from './plan.ts';
import { runningSpec, upgradedSpec } from './releases/plan.ts';
import { stateSchema, type CastaiAks } from './types.ts';

export const driver: Driver<CastaiAks> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  adopt,
  health,
  plan: { apply: plan, delete: planDelete, leftovers: planLeftovers },
  upgrade: { specAfter: upgradedSpec, runningSpec, planRollback },
  tasks: { rotate: planRotation },
  // An upgrade moves only charts: Kubernetes stays on its version, and no node is drained.
  kubernetes: { withApi: async (context, work) => work(await kubernetes(context)), drains: () => false },
  preflight: {
    async connection(context) {
      await listAt(context, CLUSTERS, clusterSchema);
      return `CAST AI accepts the token, and Helm ${await helmMajorVersion(context)} runs.`;
    },
    creation: checkCreation,
  },
};
