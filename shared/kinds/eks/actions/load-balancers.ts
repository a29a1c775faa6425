/** AWS's load balancers belong to Services and Ingresses, and are orphaned if the cluster goes before those do. */
import * as z from 'zod';
import { accepted } from '../../../sdk/api-client.ts';
import { done, TransientError } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import type { KubernetesClient } from '../../../sdk/kubernetes/client.ts';
import { listAll } from '../../../sdk/kubernetes/reading.ts';
import { ifFound } from '../../../sdk/rejections.ts';
import { kubernetesOf } from '../kubernetes.ts';
import { requireCluster } from '../ownership.ts';
import { assertUnprotected } from './removal.ts';
import { ensure, MINUTES } from './sending.ts';

const RESOURCES = [
  { api: ['api', 'v1'], resource: 'services' },
  { api: ['apis', 'networking.k8s.io', 'v1'], resource: 'ingresses' },
];

const objectSchema = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string(), deletionTimestamp: z.string().optional() }),
  spec: z.object({ type: z.string().optional() }).optional(),
});

interface Owner {
  readonly name: string;
  readonly path: readonly string[];
  readonly isGoing: boolean;
}

export const removeLoadBalancers = ensure<undefined, { api: KubernetesClient; owners: Owner[] }>({
  deadlineSeconds: 15 * MINUTES,
  afterLag: 'resend',
  async poll(context) {
    const cluster = await requireCluster(context);
    assertUnprotected(cluster);
    const api = await kubernetesOf(context, cluster);
    const all = await ownersIn(api).catch((error: unknown) => {
      if (!(error instanceof TransientError)) throw error;
      const advice =
        'If Slipway has no access to the Kubernetes API, delete them yourself, and pass --leave load-balancers.';
      throw new TransientError(
        `The Services and Ingresses cannot be listed. ${advice} ${error.message}`,
        error,
      );
    });
    const owners = all.filter(({ isGoing }) => !isGoing);
    if (owners.length > 0) return missing(`${namesOf(owners)} as deleted`, { api, owners });
    return all.length === 0 ? done : underWay(`Waiting for the load balancers of ${namesOf(all)} to go.`);
  },
  async send(context, _goal, { api, owners }) {
    for (const { path } of owners)
      await ifFound(context.send(() => api.call({ method: 'DELETE', path }, accepted)));
  },
});

async function ownersIn(client: KubernetesClient): Promise<Owner[]> {
  const owners: Owner[] = [];
  for (const { api, resource } of RESOURCES) {
    for (const { metadata, spec } of await listAll(client, { path: [...api, resource] }, objectSchema)) {
      if (resource === 'services' && spec?.type !== 'LoadBalancer') continue;
      const { namespace, name, deletionTimestamp } = metadata;
      const path = [...api, 'namespaces', namespace, resource, name];
      owners.push({ name: `${namespace}/${name}`, path, isGoing: deletionTimestamp !== undefined });
    }
  }
  return owners;
}

function namesOf(owners: readonly Owner[]): string {
  return owners.map(({ name }) => name).join(', ');
}
