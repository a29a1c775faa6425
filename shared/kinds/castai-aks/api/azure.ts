/** Azure Resource Manager and Microsoft Graph. */
import * as z from 'zod';
import { TransientError } from '../../../sdk/core.ts';
import { urlOf } from '../../../sdk/http.ts';
import type { Spec } from '../spec/spec.ts';
import type { Session } from '../types.ts';
import { accessToken, azureAccount, discardToken } from './entra.ts';
import { callJson, ifFound, maybeText, type Complaint, type Method } from './rest.ts';

const API_VERSIONS: Readonly<Record<string, string>> = {
  'Microsoft.Authorization': '2022-04-01',
  'Microsoft.ManagedIdentity': '2023-01-31',
  'Microsoft.ContainerService': '2024-09-01',
};

/** `SubscriptionNotFound` is what a caller from another tenant gets, so it says nothing of the resource. */
const errors = z
  .object({ error: z.object({ code: z.string(), message: maybeText }) })
  .transform(({ error: { code, message } }): Complaint => ({
    text: `${code}; ${message}`,
    reason: code,
    isAboutObject: /(NotFound|DoesNotExist)$/.test(code) && code !== 'SubscriptionNotFound',
  }));

export interface AzureRequest {
  readonly method: Method;
  /** A resource id, or a path in Graph. It starts with a slash. */
  readonly path: string;
  readonly query?: Record<string, string>;
  readonly body?: object;
  readonly isRead?: boolean;
}

export function arm<T>(session: Session, request: AzureRequest, answer: z.ZodType<T>): Promise<T> {
  const provider = request.path.split('/').findLast((segment) => Object.hasOwn(API_VERSIONS, segment)) ?? '';
  const query = { 'api-version': API_VERSIONS[provider] ?? '', ...request.query };
  return callAzure(
    session,
    'Azure',
    azureAccount(session).management_endpoint,
    { ...request, query },
    answer,
  );
}

export function graph<T>(session: Session, request: AzureRequest, answer: z.ZodType<T>): Promise<T> {
  return callAzure(session, 'Microsoft Graph', azureAccount(session).graph_endpoint, request, answer);
}

export function readResource<T>(session: Session, id: string, answer: z.ZodType<T>): Promise<T | undefined> {
  return ifFound(arm(session, { method: 'GET', path: id }, answer));
}

export async function resourceExists(session: Session, id: string): Promise<boolean> {
  return (await readResource(session, id, z.object({ id: z.string() }))) !== undefined;
}

export function groupId({ subscription_id }: Spec, group: string): string {
  return `/subscriptions/${subscription_id}/resourceGroups/${group}`;
}

export function aksId(spec: Spec): string {
  return `${groupId(spec, spec.resource_group)}/providers/Microsoft.ContainerService/managedClusters/${spec.aks_cluster_name}`;
}

export const aksSchema = z.object({
  location: maybeText,
  properties: z.object({
    fqdn: maybeText,
    privateFQDN: maybeText,
    nodeResourceGroup: maybeText,
    networkProfile: z.object({ podCidr: maybeText, serviceCidr: maybeText }).nullish(),
  }),
});
export type Aks = z.infer<typeof aksSchema>;

export function readAks(session: Session): Promise<Aks> {
  return arm(session, { method: 'GET', path: aksId(session.spec) }, aksSchema);
}

async function callAzure<T>(
  session: Session,
  vendor: string,
  endpoint: string,
  { method, path, query, body, isRead }: AzureRequest,
  answer: z.ZodType<T>,
): Promise<T> {
  const url = urlOf(endpoint, path.split('/').slice(1), query);
  // OData's own segment, which Graph does not know in its escaped form.
  url.pathname = url.pathname.replace(/%24ref$/, '$$ref');
  const headers = { authorization: `Bearer ${await accessToken(session, url.origin)}` };
  try {
    return await callJson(
      { vendor, method, url, headers, body, signal: session.signal, errors, isRead },
      answer,
    );
  } catch (error) {
    // The token may have been revoked, or be older than a permission that was granted since.
    if (error instanceof TransientError && error.reply === 'unreadable') discardToken(session, url.origin);
    throw error;
  }
}
