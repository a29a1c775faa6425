import * as z from 'zod';
import { urlOf } from '../../../sdk/http.ts';
import type { Session } from '../types.ts';
import { requireAccess } from './kubeconfig.ts';
import { callJson, listing, maybeText, type Complaint, type Method } from './rest.ts';

export interface KubeRequest {
  readonly method: Method;
  readonly path: readonly string[];
  readonly query?: Record<string, string>;
  /** With PATCH, a JSON merge patch. */
  readonly body?: object;
}

export const NAMESPACES = ['api', 'v1', 'namespaces'] as const;

/** For a missing route, Kubernetes says that it "could not find the requested resource". */
const errors = z
  .object({ kind: z.literal('Status'), message: maybeText })
  .transform(({ message }): Complaint => ({
    text: message,
    reason: message,
    isAboutObject: message.endsWith('" not found'),
  }));

export async function kube<T>(session: Session, request: KubeRequest, answer: z.ZodType<T>): Promise<T> {
  const { method, path, query, body } = request;
  const { server, token, ca, cert, key } = await requireAccess(session);
  const headers = {
    ...(token ? { authorization: `Bearer ${token}` } : {}),
    ...(method === 'PATCH' ? { 'content-type': 'application/merge-patch+json' } : {}),
  };
  const tls = { ca: decode(ca), cert: decode(cert), key: decode(key) };
  const url = urlOf(server, path, query);
  const { signal } = session;
  return callJson({ vendor: 'Kubernetes', method, url, headers, body, tls, signal, errors }, answer);
}

export async function listObjects<T>(
  session: Session,
  path: readonly string[],
  item: z.ZodType<T>,
  query?: Record<string, string>,
): Promise<T[]> {
  return (await kube(session, { method: 'GET', path, query }, z.object({ items: listing(item) }))).items;
}

function decode(base64: string | undefined): Buffer | undefined {
  return base64 ? Buffer.from(base64, 'base64') : undefined;
}
