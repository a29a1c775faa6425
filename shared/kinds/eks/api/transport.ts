/** The AWS SDK signs and encodes. Slipway's own HTTP sends, and decides what each response proves. */
import type * as z from 'zod';
import { messageOf, SlipwayError, TransientError, unreadable } from '../../../sdk/core.ts';
import { excerpt, parseResponse, sendHttp, type HttpResponse } from '../../../sdk/http.ts';
import { NotFound, Refusal, RefusedRead, Unauthorized } from '../../../sdk/rejections.ts';
import type { Connection } from '../connection.ts';

interface SignedRequest {
  readonly method: string;
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly query?: Record<string, string | string[] | null>;
  readonly headers: Record<string, string>;
  readonly body?: string | Uint8Array;
}

interface ClientSettings extends Pick<Connection, 'region' | 'endpoint'> {
  readonly maxAttempts: number;
  readonly requestHandler: { handle(request: SignedRequest): Promise<{ response: object }> };
}

export interface Service {
  readonly vendor: string;
  /** Whether the service itself wrote the response, and not a proxy in front of it. */
  readonly isOwn: (response: HttpResponse) => boolean;
}

export interface AwsCall<Result> {
  /** Such as `DescribeCluster`. */
  readonly action: string;
  readonly isRead: boolean;
  readonly schema: z.ZodType<Result>;
}

const BAD_CREDENTIALS = /Unrecognized|InvalidClientTokenId|Signature|ExpiredToken|Unauthorized/;

export function clientSettings(
  { region, endpoint }: Connection,
  signal: AbortSignal,
  { vendor, isOwn }: Service,
): ClientSettings {
  async function handle(request: SignedRequest): Promise<{ response: object }> {
    const { method, headers } = request;
    const url = urlOf(request);
    const body = request.body instanceof Uint8Array ? new TextDecoder().decode(request.body) : request.body;
    const response = await sendHttp({ vendor, method, url, headers, body, signal });
    const { status, text } = response;
    if (isOwn(response))
      return { response: { statusCode: status, headers: response.headers, body: Buffer.from(text) } };
    // A successful response is never quoted: it may hold a credential that masking does not know about.
    const said = status < 300 ? '.' : `: ${excerpt(response)}`;
    throw unreadable(
      `The HTTP ${status} to ${method} ${url.pathname} is not ${vendor}'s own response${said}`,
    );
  }
  // The engine decides when a call is repeated.
  return { region, endpoint, maxAttempts: 1, requestHandler: { handle } };
}

function urlOf({ protocol, hostname, port, path, query = {} }: SignedRequest): URL {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(value ?? '')}`),
  );
  return new URL(
    `${protocol}//${hostname}${port ? `:${port}` : ''}${path}?${pairs.join('&')}`.replace(/\?$/, ''),
  );
}

/** Parses what the SDK returns, and turns what it throws into the errors that the engine knows. */
export async function resultOf<Result>(
  { vendor }: Service,
  call: AwsCall<Result>,
  sent: Promise<unknown>,
): Promise<Result> {
  const output = await sent.catch((error: unknown) => {
    throw error instanceof SlipwayError ? error : classify(vendor, call, error);
  });
  return parseResponse(call.schema, output, `The response of ${vendor} to ${call.action}`);
}

function classify(vendor: string, { action, isRead }: AwsCall<unknown>, error: unknown): SlipwayError {
  const reason = messageOf(error);
  const { name = '', $metadata } = error as { name?: string; $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  if (status < 400) return unreadable(`${action} at ${vendor} gave no result that can be read: ${reason}`);

  const message = `${vendor} refused ${action} (${name}): ${reason}`;
  const details = { status, reason, codes: [name] };
  if (/Throttl|TooManyRequests/.test(name)) return new TransientError(message, { hadNoEffect: true });
  if (status === 401 || BAD_CREDENTIALS.test(name))
    return new Unauthorized(`${vendor} does not accept the connection's credentials (${name}): ${reason}`);
  if (
    name === 'ResourceNotFoundException' ||
    (name === 'ClientException' && reason.includes('No cluster found'))
  )
    return new NotFound(message, details);
  return isRead ? new RefusedRead(message) : new Refusal(message, details);
}
