/** Sending a request, with the login that it needs. */
import { rootCertificates } from 'node:tls';
import * as z from 'zod';
import { ApiClient, type ApiRequest, type VendorError } from '../../../sdk/api-client.ts';
import { urlOf } from '../../../sdk/http.ts';
import { currentTokens, discardTokens, type Login } from '../../../sdk/login.ts';
import { Unauthorized } from '../../../sdk/rejections.ts';
import { CLOUD_CONSOLE } from '../connection.ts';
import { VENDOR, type Caller } from '../types.ts';

const PINNIPED_CLIENT = { client_id: 'pinniped-cli', redirect_uri: 'http://127.0.0.1/callback' };
/** Longer than a request can take. */
const MARGIN_SECONDS = 35;

const GRPC_NOT_FOUND = 5;
const text = z.string().optional().catch(undefined);
/** The API's errors carry a gRPC code, where a proxy's carry none, or an HTTP status. */
const errorSchema = z.object({ code: z.int().min(1).max(16), message: text, error: text });

/** A token can be revoked before it expires. A request that got a 401 had no effect, so it is repeated once. */
export function call<T>(caller: Caller, request: ApiRequest, schema: z.ZodType<T>): Promise<T> {
  return callOnce(caller, request, schema).catch((error: unknown) => {
    if (error instanceof Unauthorized) return callOnce(caller, request, schema);
    throw error;
  });
}

async function callOnce<T>(caller: Caller, request: ApiRequest, schema: z.ZodType<T>): Promise<T> {
  const { connection, signal } = caller;
  const login = loginOf(caller);
  const tokens = await currentTokens(caller, login);
  const client = new ApiClient({
    vendor: VENDOR,
    endpoint: connection.endpoint,
    basePath: ['v1alpha1'],
    headers: {
      authorization: `Bearer ${tokens.access_token}`,
      // A self-managed installation wants all three tokens.
      ...(connection.api_token === undefined && {
        'grpc-metadata-x-user-id': tokens.id_token ?? '',
        'grpc-metadata-x-refresh-token': tokens.refresh_token ?? '',
      }),
      ...(connection.project_id !== undefined && { 'x-project-id': connection.project_id }),
      'x-client-name': 'slipway',
      'x-client-platform': process.platform,
      'x-client-version': '1',
    },
    credentials: 'credentials, project_id',
    tls: login.tls,
    signal,
    readError,
  });
  return client.call(request, schema).catch((error: unknown) => {
    if (error instanceof Unauthorized) discardTokens(login, tokens);
    throw error;
  });
}

function readError(body: unknown, status: number): VendorError | undefined {
  const { code, message, error } = errorSchema.safeParse(body).data ?? {};
  if (code === undefined || (status === 404 && code !== GRPC_NOT_FOUND)) return undefined;
  return { message: message || error || '', isNotFound: status === 404 };
}

/** The two logins: an API token for the hosted service, and a password for a self-managed installation. */
function loginOf(caller: Caller): Login {
  const { api_token, auth_endpoint = CLOUD_CONSOLE, username = '', password = '' } = caller.connection;
  const { ca, client_certificate: cert, client_key: key } = caller.connection;
  const common = {
    vendor: `the login service of ${VENDOR}`,
    // Node's `ca` replaces the public authorities, and one of the two endpoints may still need them.
    tls: { ca: ca === undefined ? undefined : [...rootCertificates, ca], cert, key },
    reuseSeconds: (lifetime: number): number => Math.max(lifetime - MARGIN_SECONDS, lifetime / 2),
  };
  if (api_token !== undefined) {
    return {
      ...common,
      fieldsToCheck: 'api_token and auth_endpoint',
      tokenUrl: urlOf(auth_endpoint, 'csp/gateway/am/api/auth/api-tokens/authorize'.split('/')),
      form: { refresh_token: api_token },
    };
  }

  const oauth = `${auth_endpoint.replace(/(\/provider\/pinniped)?\/*$/, '')}/provider/pinniped/oauth2`;
  const headers = {
    'pinniped-username': asUtf8Header(username),
    'pinniped-password': asUtf8Header(password),
  };
  // A server that quotes the header may read it byte by byte.
  caller.redact(headers['pinniped-password']);
  const scope = 'openid offline_access username groups';
  return {
    ...common,
    fieldsToCheck: 'username, password and auth_endpoint',
    authorization: { url: urlOf(oauth, ['authorize'], { ...PINNIPED_CLIENT, scope }), headers },
    tokenUrl: urlOf(oauth, ['token']),
    form: PINNIPED_CLIENT,
  };
}

/** Node writes a header's characters as single bytes. */
function asUtf8Header(text: string): string {
  return Buffer.from(text).toString('latin1');
}
