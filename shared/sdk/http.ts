/** One HTTP exchange, with limits on its time and size. For a JSON API, use `ApiClient`, which builds on this. */
import http from 'node:http';
import https from 'node:https';
import { createGunzip } from 'node:zlib';
import * as z from 'zod';
import { isErrorNamed, messageOf, SlipwayError, TransientError, unreadable } from '../model/errors.ts';
import { formatPath, type Path } from '../model/json.ts';

export interface HttpRequest {
  /** Who is being called, for messages: "Hopsworks". */
  readonly vendor: string;
  readonly method: string;
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body?: string;
  readonly signal: AbortSignal;
  readonly tls?: Pick<https.RequestOptions, 'ca' | 'cert' | 'key'>;
  /** Removes secrets that the engine cannot recognise, such as encoded ones, from a quoted response. */
  readonly mask?: (text: string) => string;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly text: string;
  /** The body was longer than the limit, and `text` is its beginning. */
  readonly isCut?: boolean;
}

export interface HttpLimits {
  readonly seconds: number;
  /** Of the body, after any decompression. */
  readonly bytes: number;
}

/** Shorter than the default settling time, so that a request is over before it can be sent again. */
const VENDOR_LIMITS: HttpLimits = { seconds: 30, bytes: 64 * 1024 * 1024 };
const MAX_QUOTED_CHARACTERS = 256 * 1024;
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH'];

/** Appends `path` to an endpoint, which may have a path of its own. Each segment is escaped. */
export function urlOf(
  endpoint: string,
  segments: readonly string[],
  query: Record<string, string | undefined> = {},
): URL {
  if (segments.some((segment) => /^\.{0,2}$/.test(segment))) {
    throw new SlipwayError('invalid', 'An id or a name cannot be empty, "." or "..".');
  }
  const url = new URL(`${endpoint.replace(/\/+$/, '')}/${segments.map(encodeURIComponent).join('/')}`);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) url.searchParams.set(name, value);
  }
  return url;
}

/**
 * Sends one request, once. Network failures, 408, 429 and 5xx become `TransientError`; every other response is the
 * caller's to read. Redirects are not followed, as they could carry a credential elsewhere.
 */
export async function sendHttp(request: HttpRequest): Promise<HttpResponse> {
  const response = await exchangeHttp(request, VENDOR_LIMITS).catch((error: unknown) => {
    throw networkFailure(request, error);
  });
  if (response.isCut) throw networkFailure(request, new Error('the response is larger than 64 MB'));
  const call = `${request.method} ${request.url.pathname}`;
  if (response.status === 429) {
    throw new TransientError(`${request.vendor} is throttling requests (HTTP 429 to ${call}).`, {
      retryAfterSeconds: retryAfter(response.headers),
      hadNoEffect: true,
    });
  }
  if (response.status >= 500 || response.status === 408) {
    throw new TransientError(
      `${request.vendor} responded with HTTP ${response.status} to ${call}: ${excerpt(response, request.mask)}`,
      { retryAfterSeconds: retryAfter(response.headers) },
    );
  }
  return response;
}

/** The body as JSON, or undefined when it is not JSON. */
export function jsonOf(response: Pick<HttpResponse, 'text'>): unknown {
  try {
    return JSON.parse(response.text);
  } catch {
    return undefined;
  }
}

/** A body to quote in a message. It is not truncated or rewrapped, as masking could miss an altered secret. */
export function excerpt({ text }: Pick<HttpResponse, 'text'>, mask?: HttpRequest['mask']): string {
  if (text.length > MAX_QUOTED_CHARACTERS) return `(a body of ${text.length} characters)`;
  return text.trim() === '' ? '(no body)' : (mask?.(text) ?? text);
}

/** Parses a successful response. One that cannot be read leaves the call's effect unknown, so it is transient. */
export function parseResponse<T>(schema: z.ZodType<T>, body: unknown, subject: string): T {
  const result = z.safeParse(schema, body);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 3)
    .map((issue) => `${formatPath(issue.path as Path)}: ${issue.message}`);
  throw unreadable(`${subject} is not in the form that Slipway knows (${faults.join('; ')}).`);
}

/** Like `sendHttp`, but it returns a response of any status, and throws Node's own errors. */
export function exchangeHttp(
  { method, url, headers, body, signal, tls }: Omit<HttpRequest, 'vendor'>,
  limits: HttpLimits,
): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    // Node sends no length with a DELETE body unless it is told to.
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    const options = { method, headers: { 'user-agent': 'slipway', ...headers, ...length }, signal, ...tls };
    const outgoing = (url.protocol === 'https:' ? https : http).request(url, options, (incoming) => {
      const isPacked = incoming.headers['content-encoding'] === 'gzip';
      const content = isPacked ? incoming.pipe(createGunzip()) : incoming;
      const chunks: Buffer[] = [];
      let size = 0;
      function end(isCut: boolean): void {
        const text = Buffer.concat(chunks, Math.min(size, limits.bytes)).toString();
        resolve({
          status: incoming.statusCode ?? 0,
          headers: incoming.headers,
          text,
          ...(isCut && { isCut }),
        });
      }
      content.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= limits.bytes) return;
        end(true);
        content.destroy();
        incoming.destroy();
      });
      incoming.on('error', reject);
      // A 204 may be labelled as gzip, and gunzip refuses an empty input.
      content.on('error', (error) => (incoming.readableDidRead ? reject(error) : end(false)));
      content.on('end', () => end(false));
    });
    const timer = setTimeout(
      () => outgoing.destroy(new Error(`no response in ${limits.seconds} s`)),
      limits.seconds * 1000,
    );
    outgoing.on('close', () => clearTimeout(timer));
    outgoing.on('error', reject);
    outgoing.end(body);
  });
}

function networkFailure({ vendor, url, tls }: HttpRequest, error: unknown): TransientError {
  const code = error instanceof Error && 'code' in error ? String(error.code) : '';
  const cause = messageOf(error) || code;
  const server = `${vendor} at ${url.origin}`;
  const unsent = (message: string): TransientError => unreadable(message, { hadNoEffect: true });
  if (code.endsWith('ALERT_CERTIFICATE_REQUIRED'))
    return unsent(`A client certificate is required by ${server}. Add one to the connection.`);
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const advice = `Check the connection's endpoint${tls ? ' and ca' : ''}.`;
    return unsent(`The certificate of ${server} is not trusted (${cause}). ${advice}`);
  }
  return new TransientError(
    `Could not reach ${server} (${cause}). Check the connection's endpoint and the network.`,
    { hadNoEffect: isErrorNamed(error, ...NEVER_CONNECTED) },
  );
}

/** Vendors send it as seconds, as a date, or as a Unix time in seconds or milliseconds. */
function retryAfter(headers: http.IncomingHttpHeaders): number | undefined {
  const value = String(headers['retry-after'] ?? headers['x-ratelimit-reset'] ?? '').trim();
  if (!/^\d+(\.\d+)?$/.test(value)) return (Date.parse(value) - Date.now()) / 1000;
  const number = Number(value);
  if (number < 1e9) return number;
  return (number < 1e12 ? number : number / 1000) - Date.now() / 1000;
}
