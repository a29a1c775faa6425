/** The service's headers and envelope. Its verdict is the envelope's code, whatever the HTTP status says. */
import type * as z from 'zod';
import { SlipwayError, TransientError, unreadable } from '../../../sdk/core.ts';
import { excerpt, jsonOf, readAnswer, sendHttp, urlOf, type HttpResponse } from '../../../sdk/http.ts';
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
  const envelope = envelopeSchema.safeParse(jsonOf(response)).data;
  const status = envelope?.code ?? response.status;
  const isRefusedChange = envelope !== undefined && method !== 'GET';
  if (status === 401 || (status === 403 && !isRefusedChange)) {
    throw unreadable(
      `Hopsworks at ${url.origin} did not accept the API key (HTTP ${status}). ` +
        'Store a valid api_key with `slipway connection set`.',
      { hadNoEffect: status === 401 },
    );
  }
  if (!envelope) {
    throw unreadable(
      `${url.origin} did not answer ${summary} as the Hopsworks API does. Check the connection's endpoint. ` +
        `It answered HTTP ${status}: ${excerpt(response)}`,
    );
  }

  const { code, message = 'it gave no reason', payload } = envelope;
  if (code >= 200 && code < 300) return payload;
  if (code >= 400 && code < 500 && code !== 408 && code !== 429) throw new Refusal(summary, code, message);
  throw new TransientError(`Hopsworks answered code ${code} to ${summary}: ${message}`, {
    hadNoEffect: code === 429,
  });
}
