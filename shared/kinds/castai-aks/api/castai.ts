/** CAST AI's API, and finding the cluster's record in it. */
import * as z from 'zod';
import { ApiClient, type ApiRequest, type VendorError } from '../../../sdk/api-client.ts';
import { clusterNotFound, NameTakenError, SlipwayError, unreadable } from '../../../sdk/core.ts';
import { listedButNotFound } from '../../../sdk/ownership.ts';
import { NotFound } from '../../../sdk/rejections.ts';
import { maybeList, maybeText, nullableList } from '../../../sdk/response-fields.ts';
import type { Session } from '../types.ts';
import { agrees } from './azure.ts';

/** The longest request, and room for two clocks that disagree. */
const SAME_REQUEST_MS = 5 * 60 * 1000;
export const CLUSTERS = ['v1', 'kubernetes', 'external-clusters'] as const;

export const clusterSchema = z.object({
  id: z.string(),
  name: z.string(),
  createdAt: maybeText,
  organizationId: maybeText,
  credentialsId: maybeText,
  status: maybeText,
  agentStatus: maybeText,
  reconcileError: maybeText,
  aks: z
    .looseObject({
      region: maybeText,
      subscriptionId: maybeText,
      nodeResourceGroup: maybeText,
      httpProxyConfig: z
        .looseObject({ httpProxy: maybeText, httpsProxy: maybeText, noProxy: maybeList(z.string()) })
        .nullish(),
    })
    .nullish(),
});
export type Cluster = z.infer<typeof clusterSchema>;

const errorSchema = z.object({
  message: z.string(),
  fieldViolations: nullableList(z.object({ field: z.string(), description: maybeText })),
});

type Caller = Pick<Session, 'connection' | 'signal'>;

export function castai({ connection: { endpoint, api_token }, signal }: Caller): ApiClient {
  const headers = { 'x-api-key': api_token };
  return new ApiClient({ vendor: 'CAST AI', endpoint, headers, signal, readError, isRefusalDefinite: true });
}

/** CAST AI has no error codes. In their place go its bare message, and the first field that it objects to. */
function readError(body: unknown, status: number): VendorError | undefined {
  const error = errorSchema.safeParse(body).data;
  if (!error) return undefined;
  const { message, fieldViolations } = error;
  const violations = fieldViolations.map(({ field, description }) => `${field}: ${description}`);
  return {
    message: [message, ...violations].join('; '),
    codes: [message, fieldViolations[0]?.field ?? ''],
    isNotFound: status === 404 && /not ?found|does not exist/i.test(message) && !/\broute\b/i.test(message),
    isInconclusive: status === 404,
  };
}

export async function listAt<T>(
  caller: Caller,
  path: readonly string[],
  item: z.ZodType<T>,
  query?: ApiRequest['query'],
): Promise<T[]> {
  return (await castai(caller).get(path, z.object({ items: nullableList(item) }), query)).items;
}

/** Returns undefined on CAST AI's own not-found. An archived cluster is still served. */
export async function readRecord(session: Session, id: string): Promise<Cluster | undefined> {
  try {
    return await castai(session).get([...CLUSTERS, id], clusterSchema);
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    // A wrong route gets a bare "Not Found" too. The list is on the same route, so it tells them apart.
    const [message = ''] = error.codes;
    if (!/cluster/i.test(message) && (await isListed(session, id))) throw unreadable(error.message);
    return undefined;
  }
}

export function isArchived({ status }: Cluster): boolean {
  return status === 'archived';
}

export async function isListed(session: Session, id: string): Promise<boolean> {
  const clusters = await listAt(session, CLUSTERS, clusterSchema);
  return clusters.some((cluster) => cluster.id === id && !isArchived(cluster));
}

/** Returns undefined if it is archived, or not found. */
export async function readCluster(session: Session, id: string | undefined): Promise<Cluster | undefined> {
  const cluster = id === undefined ? undefined : await readRecord(session, id);
  return cluster && isArchived(cluster) ? undefined : cluster;
}

export function clusterId({ state }: Session): string {
  if (state.id !== undefined) return state.id;
  throw new SlipwayError('vendor', 'The cluster is not registered with CAST AI.');
}

export function clusterPath(session: Session, ...rest: string[]): string[] {
  return [...CLUSTERS, clusterId(session), ...rest];
}

export async function ownCluster(session: Session): Promise<Cluster> {
  const cluster = await readCluster(session, clusterId(session));
  if (!cluster) throw clusterNotFound('CAST AI');
  return cluster;
}

/** Throws if the AKS cluster has a registration that Slipway did not make. */
export async function findLostRegistration(session: Session): Promise<Cluster | undefined> {
  const namesake = await findNamesake(session);
  if (!namesake) return undefined;
  const { registeringAt } = session.state;
  const isOurs =
    registeringAt !== undefined &&
    (namesake.createdAt === '' ||
      Math.abs(Date.parse(namesake.createdAt) - registeringAt) <= SAME_REQUEST_MS);
  if (!isOurs) throw new NameTakenError('CAST AI', namesake.name, namesake.id);
  await session.saveState({ id: namesake.id, registeringAt: undefined });
  return namesake;
}

/**
 * A registration of this AKS cluster other than the stored one. Names are not unique at CAST AI, but a node
 * resource group belongs to one AKS cluster.
 */
export async function findNamesake(session: Session): Promise<Cluster | undefined> {
  const { aks_cluster_name, subscription_id, node_resource_group } = session.spec;
  const candidates = (await listAt(session, CLUSTERS, clusterSchema)).filter(
    ({ id, name, aks }) =>
      id !== session.state.id &&
      name === aks_cluster_name &&
      aks &&
      agrees(aks.subscriptionId, subscription_id) &&
      agrees(aks.nodeResourceGroup, node_resource_group),
  );
  for (const { id } of candidates.filter((candidate) => !isArchived(candidate))) {
    // The list may still hold a cluster that has been archived.
    const cluster = await readRecord(session, id);
    if (!cluster) throw listedButNotFound('CAST AI', id);
    if (!isArchived(cluster)) return cluster;
  }
  return undefined;
}
