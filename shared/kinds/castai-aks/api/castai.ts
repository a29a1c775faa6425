import * as z from 'zod';
import { SlipwayError } from '../../../model/errors.ts';
import { urlOf } from '../../support/http.ts';
import type { Session } from '../types.ts';
import { callJson, ifFound, maybeList, maybeText, type Method } from './rest.ts';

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
    .object({
      region: maybeText,
      subscriptionId: maybeText,
      nodeResourceGroup: maybeText,
      httpProxyConfig: z
        .object({ httpProxy: maybeText, httpsProxy: maybeText, noProxy: maybeList(z.string()) })
        .nullish(),
    })
    .nullish(),
});
export type Cluster = z.infer<typeof clusterSchema>;

export interface CastaiRequest {
  readonly method: Method;
  readonly path: readonly string[];
  /** A custom method, which follows the path after a colon. */
  readonly verb?: string;
  readonly query?: Record<string, string>;
  readonly body?: object;
}

export function castai<T>(
  { connection, signal }: Pick<Session, 'connection' | 'signal'>,
  request: CastaiRequest,
  answer: z.ZodType<T>,
): Promise<T> {
  const { method, path, verb, query, body } = request;
  const url = urlOf(connection.endpoint, path, query);
  if (verb) url.pathname += `:${verb}`;
  return callJson(
    { vendor: 'CAST AI', method, url, headers: { 'x-api-key': connection.api_token }, body, signal },
    answer,
  );
}

export async function listAt<T>(
  session: Session,
  path: readonly string[],
  item: z.ZodType<T>,
  query?: Record<string, string>,
): Promise<T[]> {
  return (await castai(session, { method: 'GET', path, query }, z.object({ items: maybeList(item) }))).items;
}

/** An archived cluster is still served, but it is gone. */
export async function readCluster(session: Session, id: string | undefined): Promise<Cluster | undefined> {
  if (id === undefined) return undefined;
  const cluster = await ifFound(castai(session, { method: 'GET', path: [...CLUSTERS, id] }, clusterSchema));
  return cluster?.status === 'archived' ? undefined : cluster;
}

export function clusterId({ memory }: Session): string {
  return memory.id ?? gone();
}

export async function ownCluster(session: Session): Promise<Cluster> {
  return (await readCluster(session, session.memory.id)) ?? gone();
}

function gone(): never {
  throw new SlipwayError(
    'vendor',
    'CAST AI no longer has the cluster. Apply the manifest to register it again.',
  );
}
