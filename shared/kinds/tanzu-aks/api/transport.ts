import * as z from 'zod';
import { isRecord, SlipwayError, TransientError, unreadable } from '../../../sdk/core.ts';
import { jsonOf, readAnswer, urlOf, type HttpResponse } from '../../../sdk/http.ts';
import { reasonIn, send, VENDOR, type Caller } from './http.ts';
import { currentLogin, type Login } from './login.ts';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** The segments after `/v1alpha1`. */
  readonly path: readonly string[];
  readonly query?: Record<string, string | undefined>;
  readonly body?: object;
}

const GRPC_NOT_FOUND = 5;
/** The API's errors carry a gRPC code, where a proxy's carry none, or an HTTP status. */
const ownErrorSchema = z.object({ code: z.int().min(1).max(16) });

/** The API understood a change, and turned it down. */
export class Refusal extends SlipwayError {
  readonly status: number;

  constructor(message: string, status: number) {
    super('vendor', message);
    this.status = status;
  }
}

/** The API turned a read down, which says nothing about the cluster. */
export class RefusedRead extends TransientError {
  constructor(message: string) {
    super(message, { reply: 'unreadable' });
  }
}

/** The API's own not-found. The engine believes it of a step only once it has lasted. */
export class NotFound extends TransientError {
  constructor(message: string) {
    super(message, { hadNoEffect: true, reply: 'not-found' });
  }
}

export async function call<T>(caller: Caller, request: Request, answer: z.ZodType<T>): Promise<T> {
  const url = urlOf(caller.connection.endpoint, ['v1alpha1', ...request.path], request.query);
  const login = await currentLogin(caller);
  let response = await sendAs(caller, login, url, request);
  // A token can be revoked before its time. A request that was not let in had no effect, and can be repeated.
  if (response.status === 401)
    response = await sendAs(caller, await currentLogin(caller, login), url, request);

  const body = jsonOf(response);
  if (response.status !== 200 || !isRecord(body)) throw errorFor(request, url, response);
  return readAnswer(answer, body, `The answer to ${request.method} ${url.pathname}`);
}

function errorFor({ method }: Request, url: URL, response: HttpResponse): SlipwayError {
  const { status } = response;
  const summary = `${method} ${url.pathname}`;
  const reason = reasonIn(response).replace(/\.?$/, '.');
  const refused = `${VENDOR} refused ${summary} (HTTP ${status})`;
  const message = [401, 403].includes(status)
    ? `${refused}. Check the connection's credentials and project_id, and their permissions. It said: ${reason}`
    : `${refused}: ${reason}`;
  if (status === 401) return unreadable(message, { hadNoEffect: true });

  const code = ownErrorSchema.safeParse(jsonOf(response)).data?.code;
  if (status < 400 || code === undefined || (status === 404 && code !== GRPC_NOT_FOUND)) {
    return unreadable(
      `${url.origin} did not answer ${summary} as ${VENDOR} does (HTTP ${status}). ` +
        `Check the connection's endpoint. It said: ${reason}`,
    );
  }
  if (status === 404) return new NotFound(message);
  return method === 'GET' ? new RefusedRead(message) : new Refusal(message, status);
}

function sendAs(caller: Caller, login: Login, url: URL, { method, body }: Request): Promise<HttpResponse> {
  const { project_id } = caller.connection;
  // The engine masks the connection's credentials, and does not know the tokens that they were exchanged for.
  for (const token of login.tokens) caller.redact(token);
  const headers = {
    ...login.headers,
    ...(project_id !== undefined && { 'x-project-id': project_id }),
    'content-type': 'application/json',
    'x-client-name': 'slipway',
    'x-client-platform': process.platform,
    'x-client-version': '1',
  };
  return send(caller, { vendor: VENDOR, method, url, headers, body: body && JSON.stringify(body) });
}
