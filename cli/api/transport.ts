import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body?: string;
}

export interface HttpResponse {
  readonly status: number;
  /** Undefined when the body is not JSON. */
  readonly body: unknown;
}

/** A little longer than API Gateway waits for its Lambda. */
const TIMEOUT_SECONDS = 35;

/**
 * Sends one request, with `content` in place of its body, and leaves the response unread. Not with `fetch`,
 * whose first use costs more than the rest of a `slipway get`.
 */
export async function open(
  { method, url, headers, body }: HttpRequest,
  content?: Readable,
): Promise<IncomingMessage> {
  const { default: http } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method, headers, timeout: TIMEOUT_SECONDS * 1000 }, resolve);
    request.on('timeout', () => request.destroy(new Error(`no response within ${TIMEOUT_SECONDS} s`)));
    request.on('error', reject);
    request.on('close', () => content?.destroy());
    if (content) content.on('error', (error) => request.destroy(error)).pipe(request);
    else request.end(body);
  });
}

export async function readResponse(response: IncomingMessage): Promise<HttpResponse> {
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) text += String(chunk);
  return { status: response.statusCode ?? 0, body: parseJson(text) };
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
