/** The service's headers and envelope. Its verdict is the envelope's code, whatever the HTTP status says. */
import type * as z from 'zod';
import { shorten, SlipwayError, TransientError } from '../../../model/errors.ts';
import { excerpt, jsonOf, readAnswer, sendHttp, urlOf, type HttpResponse } from '../../support/http.ts';
import type { Connection } from '../connection.ts';
import { envelopeSchema } from './answers.ts';

export interface Caller {
  readonly connection: Connection;
  readonly signal: AbortSignal;
}

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** The segments after `/api`. */
  readonly path: readonly string[];
  readonly query?: Record<string, string>;
  readonly body?: object;
}

/** The service understood a request, and turned it down. */
export class Refusal extends SlipwayError {
  readonly status: number;
  readonly reason: string;

  constructor(call: string, status: number, reason: string) {
    super('vendor', `Hopsworks refused ${call} (code ${status}): ${reason}`);
    this.status = status;
    this.reason = reason;
  }
}

/** Sends a request and reads its payload. "Not found" is a `Refusal` like any other. */
export async function call<T>(caller: Caller, request: Request, payload: z.ZodType<T>): Promise<T> {
  const { method, path, query, body } = request;
  const url = urlOf(caller.connection.endpoint, ['api', ...path], query);
  const response = await sendHttp({
    vendor: 'Hopsworks',
    method,
    url,
    headers: {
      'x-api-key': caller.connection.api_key,
      'hopsai-api-version': 'v1',
      'content-type': 'application/json',
    },
    body: body && JSON.stringify(body),
    signal: caller.signal,
  });
  return readAnswer(payload, openEnvelope(method, url, response), `The answer to ${method} ${url.pathname}`);
}

function openEnvelope(method: Request['method'], url: URL, response: HttpResponse): unknown {
  const summary = `${method} ${url.pathname}`;
  if (response.status === 401 || response.status === 403) {
    throw new SlipwayError(
      'vendor',
      `Hopsworks at ${url.origin} did not accept the API key (HTTP ${response.status}). ` +
        'Store a valid api_key with `slipway connection set NAME -f FILE`.',
    );
  }

  const envelope = envelopeSchema.safeParse(jsonOf(response));
  if (!envelope.success) {
    const message =
      `${url.origin} did not answer ${summary} as the Hopsworks API does ` +
      `(HTTP ${response.status}: ${shorten(excerpt(response), 200)}). Check the connection's endpoint.`;
    const mayHaveActed = method !== 'GET' && response.status < 300;
    throw mayHaveActed ? new TransientError(message) : new SlipwayError('vendor', message);
  }

  const { code, message = 'it gave no reason', payload } = envelope.data;
  if (code >= 200 && code < 300) return payload;
  const reason = shorten(message, 2000);
  if (code === 429 || code >= 500) {
    throw new TransientError(`Hopsworks answered code ${code} to ${summary}: ${reason}`, {
      hadNoEffect: code === 429,
    });
  }
  throw new Refusal(summary, code, reason);
}
