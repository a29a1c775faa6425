/** A cluster's Kubernetes API, reached as the connection's own principal. */
import { endpointSchema, unreadable, type Context } from '../../sdk/core.ts';
import { KubernetesClient } from '../../sdk/kubernetes/client.ts';
import type { KubeAccess } from '../../sdk/kubernetes/kubeconfig.ts';
import type { Cluster } from './api/schemas.ts';
import { kubernetesToken } from './api/token.ts';
import type { Eks } from './types.ts';

export async function accessTo(context: Context<Eks>, cluster: Cluster): Promise<KubeAccess> {
  const server = endpointSchema.safeParse(cluster.endpoint).data;
  if (server === undefined)
    throw unreadable(`EKS gives no https:// endpoint for the cluster, which is ${cluster.status}.`, {
      hadNoEffect: true,
    });
  return {
    server,
    ca: cluster.certificateAuthority?.data,
    token: await kubernetesToken(context, cluster.name),
  };
}

export async function kubernetesOf(context: Context<Eks>, cluster: Cluster): Promise<KubernetesClient> {
  return new KubernetesClient(await accessTo(context, cluster), context.signal);
}
