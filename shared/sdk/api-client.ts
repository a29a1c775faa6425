/**
 * A client for a vendor's JSON API. A kind describes what is particular to the vendor, and the client decides what
 * each response proves:
 *
 * | Response                                        | Result                                  |
 * | ----------------------------------------------- | --------------------------------------- |
 * | 2xx with JSON that fits the schema              | The parsed body                         |
 * | The vendor's own not-found                      | `NotFound`                              |
 * | The vendor's own 4xx to a change                | `Refusal`: definite                     |
 * | The vendor's own 4xx to a read                  | `RefusedRead`: unknown                  |
 * | 401                                             | `Unauthorized`: unknown, with no effect |
 * | 408, 429, 5xx, or a network failure             | `TransientError`: unknown               |
 * | Any other: a proxy's page, no body, a redirect  | `unreadable`: unknown                   |
 *
 * examples/custom-kind/api.ts shows one in use.
 */
import * as z from 'zod';
import { TransientError, unreadable, type SlipwayError } from '../model/errors.ts';
import {
  excerpt,
  jsonOf,
  parseResponse,
  sendHttp,
  urlOf,
  type HttpRequest,
  type HttpResponse,
} from './http.ts';
import { ifFound, NotFound, Refusal, RefusedRead, Unauthorized } from './rejections.ts';

export interface ApiOptions extends Pick<HttpRequest, 'vendor' | 'signal' | 'tls' | 'mask'> {
  /** The base URL. It may include a path. */
  readonly endpoint: string;
  /** The segments that every request's path starts with. */
  readonly basePath?: readonly string[];
  /** Sent with every request. This is where credentials go. */
  readonly headers?: Record<string, string>;
  /**
   * What to check after a 401 or a 403. It completes "Check the connection's …".
   * @default 'credentials'
   */
  readonly credentials?: string;
  /**
   * Reads the body of a 4xx. Returns undefined unless it has the form of the vendor's own errors: any other comes
   * from something in front of the vendor, and proves nothing.
   */
  readError(body: unknown, status: number): VendorError | undefined;
  /** For an API that wraps every body. A `status` in the envelope overrides the HTTP status. */
  readonly envelope?: z.ZodType<{ readonly status?: number; readonly payload?: unknown }>;
  /** The default for each request's `isRefusalDefinite`. */
  readonly isRefusalDefinite?: boolean;
  /** Called with each response before it is classified, except a 408, 429 or 5xx. */
  onResponse?(response: HttpResponse): Promise<void>;
}

export interface VendorError {
  /** The vendor's message, not truncated. */
  readonly message: string;
  readonly codes?: readonly string[];
  /** The id to give the vendor's support. */
  readonly requestId?: string;
  /** It says that the object is missing, as opposed to the route or the account. */
  readonly isNotFound?: boolean;
  /** The error suggests a wrong connection, so it is not a definite refusal even of a change. */
  readonly isInconclusive?: boolean;
}

export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Each segment is escaped. */
  readonly path: readonly string[];
  /** Added to the path unescaped: a custom method such as `:restart`, or OData's `/$ref`. */
  readonly suffix?: string;
  readonly query?: Record<string, string | undefined>;
  readonly headers?: Record<string, string>;
  /** Sent as JSON, or as a form if it is a `URLSearchParams`. */
  readonly body?: object;
  /**
   * Set it for a POST that changes nothing.
   * @default method === 'GET'
   */
  readonly isRead?: boolean;
  /** Makes a refused read a `Refusal`, as for a change. A 403 stays a `RefusedRead`. */
  readonly isRefusalDefinite?: boolean;
  /** Passes a 2xx with no JSON to the schema as undefined. A proxy may have sent it, so confirm the effect. */
  readonly isBodyOptional?: boolean;
}

/** For a response whose contents do not matter: a JSON object, or a 204 to a change. */
export const accepted = z.object({}).optional();

export class ApiClient {
  readonly #options: ApiOptions;

  constructor(options: ApiOptions) {
    this.#options = options;
  }

  get<T>(path: readonly string[], schema: z.ZodType<T>, query?: ApiRequest['query']): Promise<T> {
    return this.call({ method: 'GET', path, query }, schema);
  }

  /** Like `get`, but returns undefined on the vendor's own not-found. */
  find<T>(
    path: readonly string[],
    schema: z.ZodType<T>,
    query?: ApiRequest['query'],
  ): Promise<T | undefined> {
    return ifFound(this.get(path, schema, query));
  }

  post<T>(path: readonly string[], schema: z.ZodType<T>, body?: object): Promise<T> {
    return this.call({ method: 'POST', path, body }, schema);
  }

  /** Sends a change whose response holds nothing of interest. */
  async write(method: ApiRequest['method'], path: readonly string[], body?: object): Promise<void> {
    await this.call({ method, path, body }, accepted);
  }

  /** Sends a request once. `schema` parses the response's body, or the payload of its envelope. */
  async call<T>(request: ApiRequest, schema: z.ZodType<T>): Promise<T> {
    const options = this.#options;
    const sent = httpRequestFor(options, request);
    const response = await sendHttp(sent);
    await options.onResponse?.(response);

    const body = jsonOf(response);
    const opened = options.envelope ? options.envelope.safeParse(body).data : { payload: body };
    const status = opened?.status ?? response.status;
    const exchange = { request, url: sent.url, status, body, text: response.text };
    if (status < 200 || status >= 300) throw errorFor(options, exchange);
    const mayBeEmpty = request.isBodyOptional || (status === 204 && request.method !== 'GET');
    // A successful response is never quoted: it may hold a credential that masking does not know about.
    if (!opened || (body === undefined && !mayBeEmpty)) throw unreadable(describeForeign(options, exchange));
    const subject = `The response of ${options.vendor} to ${request.method} ${sent.url.pathname}`;
    return parseResponse(schema, opened.payload, subject);
  }
}

interface Exchange extends Pick<HttpResponse, 'status' | 'text'> {
  readonly request: ApiRequest;
  readonly url: URL;
  readonly body: unknown;
}

function httpRequestFor(options: ApiOptions, request: ApiRequest): HttpRequest {
  const { vendor, signal, tls, mask, endpoint, basePath = [] } = options;
  const { method, path, suffix = '', query, body } = request;
  const url = urlOf(endpoint, [...basePath, ...path], query);
  url.pathname += suffix;
  const isForm = body instanceof URLSearchParams;
  const headers = {
    accept: 'application/json',
    'content-type': isForm ? 'application/x-www-form-urlencoded' : 'application/json',
    ...options.headers,
    ...request.headers,
  };
  const text = isForm ? body.toString() : body && JSON.stringify(body);
  return { vendor, method, url, headers, body: text, signal, tls, mask };
}

/** Messages end with the vendor's text, because the engine cuts a long message at its end. */
function errorFor(options: ApiOptions, exchange: Exchange): SlipwayError {
  const { vendor, credentials = 'credentials' } = options;
  const { request, url, status } = exchange;
  const own = status >= 400 ? options.readError(exchange.body, status) : undefined;
  const reason = excerpt({ text: own?.message || exchange.text }, options.mask);
  const quote = /[.!?]$/.test(reason) ? reason : `${reason}.`;
  const reference = own?.requestId ? `, request ${own.requestId}` : '';
  const call = `${request.method} ${url.pathname} (HTTP ${status}${reference})`;
  const advice = `Check the connection's ${credentials} and permissions; \`slipway connection set\` changes it.`;
  const denied = `${vendor} at ${url.origin} refused ${call}. ${advice} It said: ${quote}`;

  if (status === 401) return new Unauthorized(denied);
  if (!own) {
    const foreign = describeForeign(options, exchange);
    return unreadable(`${foreign}${status === 403 ? ` ${advice}` : ''} It said: ${quote}`);
  }
  // Only an envelope's status can be one of these: `sendHttp` has already thrown for such an HTTP status.
  if (status >= 500 || status === 408 || status === 429) {
    return new TransientError(`${vendor} could not serve ${call}: ${quote}`, { hadNoEffect: status === 429 });
  }

  const isRead = request.isRead ?? request.method === 'GET';
  const details = { status, reason, codes: own.codes };
  if (status === 403) return isRead ? new RefusedRead(denied) : new Refusal(denied, details);
  const refused = `${vendor} refused ${call}: ${quote}`;
  if (own.isNotFound) return new NotFound(refused, details);
  if (own.isInconclusive) return unreadable(refused, { hadNoEffect: true });
  const isDefinite = !isRead || (request.isRefusalDefinite ?? options.isRefusalDefinite);
  return isDefinite ? new Refusal(refused, details) : new RefusedRead(refused);
}

function describeForeign({ vendor }: ApiOptions, { request, url, status }: Exchange): string {
  return (
    `${url.origin} did not respond to ${request.method} ${url.pathname} as ${vendor} does (HTTP ${status}). ` +
    "Check the connection's endpoint."
  );
}
