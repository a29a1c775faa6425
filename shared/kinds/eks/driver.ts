import type { Driver } from '../../sdk/core.ts';
import { writeKubeconfig } from '../../sdk/kubernetes/kubeconfig.ts';
import { actions } from './actions/actions.ts';
import { VENDOR } from './api/client.ts';
import { listClusters, readCatalogue } from './api/reads.ts';
import { discovery } from './discovery.ts';
import { healthOf } from './health.ts';
import { accessTo, kubernetesOf } from './kubernetes.ts';
import { observe } from './observe.ts';
import { adopt, requireCluster } from './ownership.ts';
import { planDelete } from './planning/delete.ts';
import { assertCreatable } from './planning/obstacles.ts';
import { plan } from './planning/plan.ts';
import { planRollback } from './planning/rollback.ts';
import { runningSpec, specAfter, specAt } from './planning/specs.ts';
import { hops } from './planning/upgrade.ts';
import { findings } from './readiness.ts';
import { stateSchema, type Eks } from './types.ts';

export const driver: Driver<Eks> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  adopt,
  health: ({ observed }) => healthOf(observed.facts),
  plan: { apply: plan, delete: planDelete },
  upgrade: { specAfter, runningSpec, planRollback, hops, specAt },
  discovery,
  kubeconfig: async (context) => writeKubeconfig(await accessTo(context, await requireCluster(context))),
  kubernetes: {
    withApi: async (context, work) => work(await kubernetesOf(context, await requireCluster(context))),
    version: ({ version }) => version,
    drains: () => true,
    findings,
  },
  preflight: {
    async connection(context) {
      const { region, role_arn: role } = context.connection;
      const count = (await listClusters(context)).length;
      return `${VENDOR} lists ${count} ${count === 1 ? 'cluster' : 'clusters'} in ${region}${role ? ` for ${role}` : ''}.`;
    },
    async creation(context) {
      const addons = context.spec.addons?.map((addon) => addon.addon_name) ?? [];
      if (context.spec.manage === 'all') assertCreatable(context.spec, await readCatalogue(context, addons));
    },
  },
};
