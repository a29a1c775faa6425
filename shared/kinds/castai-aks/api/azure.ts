/** Azure Resource Manager and Microsoft Graph, logged in to Microsoft Entra ID as the connection's application. */
import * as z from 'zod';
import { ApiClient, type ApiRequest, type VendorError } from '../../../sdk/api-client.ts';
import { SlipwayError, TransientError } from '../../../sdk/core.ts';
import { urlOf } from '../../../sdk/http.ts';
import { currentTokens, discardTokens, type Login } from '../../../sdk/login.ts';
import { maybeText } from '../../../sdk/response-fields.ts';
import type { AzureAccount } from '../connection.ts';
import type { Session, Spec } from '../types.ts';

const API_VERSIONS = new Map([
  ['Microsoft.Authorization', '2022-04-01'],
  ['Microsoft.ManagedIdentity', '2023-01-31'],
  ['Microsoft.ContainerService', '2024-09-01'],
]);

const errorSchema = z.object({ error: z.object({ code: z.string(), message: maybeText }) });

/** Longer than a step, so that no token expires in use. */
const MARGIN_SECONDS = 600;

export function azureAccount({ connection }: Session): AzureAccount {
  if (connection.azure) return connection.azure;
  throw new SlipwayError(
    'refused',
    'The connection has no `azure` credentials. They are needed unless it has a `kubeconfig`, and the spec ' +
      'has an `identity` and no Omni. Add them to the connection.',
  );
}

function entraLogin(session: Session, audience: string): Login {
  const { login_endpoint, tenant_id, client_id, client_secret } = azureAccount(session);
  return {
    vendor: 'Microsoft Entra ID',
    fieldsToCheck: '`azure` credentials',
    tokenUrl: urlOf(login_endpoint, [tenant_id, 'oauth2', 'v2.0', 'token']),
    form: { grant_type: 'client_credentials', client_id, client_secret, scope: `${audience}/.default` },
    reuseSeconds: (lifetime) => lifetime - MARGIN_SECONDS,
  };
}

export async function accessToken(session: Session, audience: string): Promise<string> {
  return (await currentTokens(session, entraLogin(session, audience))).access_token;
}

/** The connection's own object id. Graph has no way to tell an application who it is, but its token says. */
export async function callerId(session: Session): Promise<string | undefined> {
  const token = await accessToken(session, new URL(azureAccount(session).graph_endpoint).origin);
  try {
    const claims: unknown = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return z.object({ oid: z.string() }).parse(claims).oid;
  } catch {
    return undefined;
  }
}

class AzureClient extends ApiClient {
  readonly #session: Session;
  readonly #login: Login;

  constructor(session: Session, vendor: string, endpoint: string) {
    super({ vendor, endpoint, signal: session.signal, readError, isRefusalDefinite: true });
    this.#session = session;
    this.#login = entraLogin(session, new URL(endpoint).origin);
  }

  override async call<T>(request: ApiRequest, schema: z.ZodType<T>): Promise<T> {
    const tokens = await currentTokens(this.#session, this.#login);
    const headers = { authorization: `Bearer ${tokens.access_token}` };
    // Resource Manager versions each provider's API by itself. Graph's paths name none.
    const version = request.path.map((segment) => API_VERSIONS.get(segment)).findLast(Boolean);
    const query = { 'api-version': version, ...request.query };
    try {
      return await super.call({ ...request, headers, query }, schema);
    } catch (error) {
      // The token may have been revoked, or be older than a permission that was granted since.
      if (error instanceof TransientError && error.reply === 'unreadable') discardTokens(this.#login, tokens);
      throw error;
    }
  }
}

function readError(body: unknown, status: number): VendorError | undefined {
  const error = errorSchema.safeParse(body).data?.error;
  if (!error) return undefined;
  const { code, message } = error;
  // `SubscriptionNotFound` is what a caller from another tenant gets, so it says nothing of the resource.
  const isNotFound =
    status === 404 && /(NotFound|DoesNotExist)$/.test(code) && code !== 'SubscriptionNotFound';
  return { message: `${code}; ${message}`, codes: [code], isNotFound, isInconclusive: status === 404 };
}

export function arm(session: Session): ApiClient {
  return new AzureClient(session, 'Azure', azureAccount(session).management_endpoint);
}

export function graph(session: Session): ApiClient {
  return new AzureClient(session, 'Microsoft Graph', azureAccount(session).graph_endpoint);
}

export function pathOf(resourceId: string): string[] {
  return resourceId.split('/').slice(1);
}

export function readResource<T>(session: Session, id: string, schema: z.ZodType<T>): Promise<T | undefined> {
  return arm(session).find(pathOf(id), schema);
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

/** Azure ignores case, and the spaces in a region's name. What a service leaves empty contradicts nothing. */
export function agrees(found: string | undefined, wanted: string): boolean {
  const plain = (text: string): string => text.replaceAll(' ', '').toLowerCase();
  return !found || plain(found) === plain(wanted);
}

export function distinctIds(ids: readonly string[]): string[] {
  return ids.filter((id, index) => !includesId(ids.slice(0, index), id));
}

/** Azure ignores case in ids, and does not always keep it. */
export function includesId(ids: readonly string[], id: string): boolean {
  return ids.some((other) => other.toLowerCase() === id.toLowerCase());
}
