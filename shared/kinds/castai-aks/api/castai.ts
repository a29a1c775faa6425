import * as z from 'zod';
import { clusterNotFound, SlipwayError, unreadable } from '../../../sdk/core.ts';
import { urlOf } from '../../../sdk/http.ts';
import type { Session } from '../types.ts';
import { callJson, listing, maybeList, maybeText, NotFound, type Complaint, type Method } from './rest.ts';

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

const errors = z
  .object({
    message: z.string(),
    fieldViolations: listing(z.object({ field: z.string(), description: maybeText })),
  })
  .transform(({ message, fieldViolations }): Complaint => ({
    text: [message, ...fieldViolations.map(({ field, description }) => `${field}: ${description}`)].join(
      '; ',
    ),
    reason: message,
    field: fieldViolations[0]?.field,
    isAboutObject: /not ?found|does not exist/i.test(message) && !/\broute\b/i.test(message),
  }));

export interface CastaiRequest {
  readonly method: Method;
  readonly path: readonly string[];
  /** A custom method, which follows the path after a colon. */
  readonly verb?: string;
  readonly query?: Record<string, string>;
  readonly body?: object;
  readonly isRead?: boolean;
}

export function castai<T>(
  { connection, signal }: Pick<Session, 'connection' | 'signal'>,
  request: CastaiRequest,
  answer: z.ZodType<T>,
): Promise<T> {
  const { method, path, verb, query, body, isRead } = request;
  const url = urlOf(connection.endpoint, path, query);
  if (verb) url.pathname += `:${verb}`;
  const headers = { 'x-api-key': connection.api_token };
  return callJson({ vendor: 'CAST AI', method, url, headers, body, signal, errors, isRead }, answer);
}

export async function listAt<T>(
  session: Pick<Session, 'connection' | 'signal'>,
  path: readonly string[],
  item: z.ZodType<T>,
  query?: Record<string, string>,
): Promise<T[]> {
  return (await castai(session, { method: 'GET', path, query }, z.object({ items: listing(item) }))).items;
}

/** Undefined on CAST AI's own not-found. An archived cluster is still served. */
export async function readRecord(session: Session, id: string): Promise<Cluster | undefined> {
  try {
    return await castai(session, { method: 'GET', path: [...CLUSTERS, id] }, clusterSchema);
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    // A wrong route gets a bare "Not Found" too. The list lies on the same route, so it tells them apart.
    if (!/cluster/i.test(error.reason) && (await isListed(session, id))) throw unreadable(error.message);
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

/** Undefined if it is archived, or not found. */
export async function readCluster(session: Session, id: string | undefined): Promise<Cluster | undefined> {
  const cluster = id === undefined ? undefined : await readRecord(session, id);
  return cluster && isArchived(cluster) ? undefined : cluster;
}

export function clusterId({ state }: Session): string {
  if (state.id !== undefined) return state.id;
  throw new SlipwayError('vendor', 'The cluster is not registered with CAST AI.');
}

export async function ownCluster(session: Session): Promise<Cluster> {
  const cluster = await readCluster(session, clusterId(session));
  if (!cluster) throw clusterNotFound('CAST AI');
  return cluster;
}
