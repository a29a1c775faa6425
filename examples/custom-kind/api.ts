/** Acme's API, and how to find our cluster in it. */
import { ApiClient, Ownership, z, type ConnectionContext, type OwnershipState } from 'slipway/kind';
import type { Connection, Spec } from './schemas.ts';

export interface Acme {
  spec: Spec;
  connection: Connection;
  state: OwnershipState;
  facts: Cluster;
}

export const clusterSchema = z.object({
  id: z.string(),
  name: z.string(),
  tags: z.record(z.string(), z.string()),
  status: z.enum(['creating', 'running', 'updating', 'failed', 'deleting']),
  version: z.string(),
  nodes: z.int(),
  init_script: z.string().nullable(),
  /** Of the latest change that Acme accepted. */
  request_id: z.string().optional(),
});
export type Cluster = z.infer<typeof clusterSchema>;

const errorSchema = z.object({ code: z.string(), message: z.string() });

export function api({ connection, signal }: ConnectionContext<Acme>): ApiClient {
  return new ApiClient({
    vendor: 'Acme',
    endpoint: connection.endpoint,
    headers: { authorization: `Bearer ${connection.token}` },
    signal,
    // A 404 may come from a proxy. Only Acme's own error code says that a cluster is gone.
    readError(body) {
      const error = errorSchema.safeParse(body).data;
      return error && { message: error.message, isNotFound: error.code === 'NoSuchCluster' };
    },
  });
}

export const ownership = new Ownership<Acme, Cluster>({
  vendor: 'Acme',
  hasUniqueNames: true,
  nameOf: ({ name }) => name,
  read: (context, id) => api(context).find(['clusters', id], clusterSchema),
  async list(context) {
    const clusters = await api(context).get(['clusters'], z.array(clusterSchema));
    return clusters.map(({ id, name, tags }) => ({ id, name, marker: tags.slipway }));
  },
});

/** The cluster in the manifest's words. */
export function specOf({ version, nodes, init_script }: Cluster): Spec {
  return { version, nodes, init_script: init_script ?? undefined };
}
