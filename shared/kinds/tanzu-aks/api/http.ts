/** What calls to the API and to its two login services share. */
import { rootCertificates } from 'node:tls';
import * as z from 'zod';
import type { Clock } from '../../../sdk/core.ts';
import { excerpt, jsonOf, sendHttp, type HttpRequest, type HttpResponse } from '../../../sdk/http.ts';
import type { Connection } from '../connection.ts';

export const VENDOR = 'Tanzu Mission Control';

export interface Caller {
  readonly connection: Connection;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  redact(credential: string): void;
}

const errorSchema = z.object({
  message: z.string().optional(),
  error_description: z.string().optional(),
  error: z.string().optional(),
});

export function send(
  { connection, signal }: Caller,
  request: Omit<HttpRequest, 'signal' | 'tls'>,
): Promise<HttpResponse> {
  const { ca, client_certificate: cert, client_key: key } = connection;
  // Node's `ca` replaces the public authorities, and one of the two endpoints may still need them.
  const tls = { ca: ca === undefined ? undefined : [...rootCertificates, ca], cert, key };
  return sendHttp({ ...request, signal, tls });
}

/** Why a request was turned down, in the server's words. */
export function reasonIn(response: HttpResponse): string {
  const { message, error_description, error } = errorSchema.safeParse(jsonOf(response)).data ?? {};
  return excerpt({ ...response, text: message || error_description || error || response.text });
}
