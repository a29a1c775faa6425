import * as z from 'zod';
import { ApiClient, type ApiRequest, type VendorError } from '../../../sdk/api-client.ts';
import { currentTokens, discardTokens } from '../../../sdk/login.ts';
import { Unauthorized } from '../../../sdk/rejections.ts';
import { VENDOR, type Caller } from '../types.ts';
import { authHeaders, loginOf } from './login.ts';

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
      ...authHeaders(connection, tokens),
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
