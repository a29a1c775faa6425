import type * as z from 'zod';
import { SlipwayError } from '../../../model/errors.ts';
import { isRecord } from '../../../model/json.ts';
import { jsonOf, readAnswer, urlOf, type HttpResponse } from '../../support/http.ts';
import { reasonIn, send, VENDOR, type Caller } from './http.ts';
import { currentLogin, type Login } from './login.ts';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** The segments after `/v1alpha1`. */
  readonly path: readonly string[];
  readonly query?: Record<string, string | undefined>;
  readonly body?: object;
}

/** The API understood a request, and turned it down. */
export class Refusal extends SlipwayError {
  readonly status: number;

  constructor(summary: string, response: HttpResponse) {
    const advice = [401, 403].includes(response.status)
      ? " Check the connection's credentials and project_id, and their permissions."
      : '';
    const reason = reasonIn(response).replace(/\.?$/, '.');
    super('vendor', `${VENDOR} refused ${summary} (HTTP ${response.status}): ${reason}${advice}`);
    this.status = response.status;
  }
}

export function isRefusal(error: unknown, status: number): error is Refusal {
  return error instanceof Refusal && error.status === status;
}

export async function call<T>(caller: Caller, request: Request, answer: z.ZodType<T>): Promise<T> {
  const url = urlOf(caller.connection.endpoint, ['v1alpha1', ...request.path], request.query);
  const summary = `${request.method} ${url.pathname}`;
  const login = await currentLogin(caller);
  let response = await sendAs(caller, login, url, request);
  // A token can be revoked before its time. A request that was not let in had no effect, and can be repeated.
  if (response.status === 401)
    response = await sendAs(caller, await currentLogin(caller, login), url, request);

  const body = jsonOf(response);
  if (response.status === 200) return readAnswer(answer, body, `The answer to ${summary}`);
  if (isRecord(body) || [401, 403].includes(response.status)) throw new Refusal(summary, response);
  // Some other server's "not found" must not be taken to mean that a cluster is gone.
  throw new SlipwayError(
    'vendor',
    `${url.origin} did not answer ${summary} as ${VENDOR} does (HTTP ${response.status}: ${reasonIn(response)}). ` +
      "Check the connection's endpoint.",
  );
}

/** The engine masks the connection's credentials. Only this module knows the tokens that they were exchanged for. */
async function sendAs(
  caller: Caller,
  login: Login,
  url: URL,
  { method, body }: Request,
): Promise<HttpResponse> {
  const { project_id } = caller.connection;
  const redact = (text: string): string =>
    login.tokens.reduce((rest, token) => rest.replaceAll(token, '[redacted]'), text);
  const headers = {
    ...login.headers,
    ...(project_id !== undefined && { 'x-project-id': project_id }),
    'content-type': 'application/json',
    'x-client-name': 'slipway',
    'x-client-platform': process.platform,
    'x-client-version': '1',
  };
  try {
    const response = await send(caller, {
      vendor: VENDOR,
      method,
      url,
      headers,
      body: body && JSON.stringify(body),
    });
    return response.status === 200 ? response : { ...response, text: redact(response.text) };
  } catch (error) {
    if (error instanceof Error) error.message = redact(error.message);
    throw error;
  }
}
