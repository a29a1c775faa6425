/** Spot's headers, envelope and rate limit. */
import { SlipwayError, TransientError, unreadable, type Context } from '../../../sdk/core.ts';
import { excerpt, jsonOf, sendHttp, urlOf, type HttpResponse } from '../../../sdk/http.ts';
import type { Ocean } from '../types.ts';
import { envelopeSchema } from './answers.ts';
import { Refusal, withoutUserData } from './refusal.ts';

export type Caller = Pick<Context<Ocean>, 'connection' | 'signal' | 'clock' | 'state' | 'saveState'>;

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** The segments after `/ocean/aws/ecs/cluster`. Ids and fixed words take turns. */
  readonly path: readonly string[];
  readonly query?: Record<string, string | undefined>;
  readonly body?: object;
}

/** Sends a request, and answers its items. "Not found" is a `Refusal` like any other. */
export async function call(context: Caller, request: Request): Promise<unknown[]> {
  const { method, path, query, body } = request;
  const { endpoint, token, account } = context.connection;
  const url = urlOf(endpoint, ['ocean', 'aws', 'ecs', 'cluster', ...path], { ...query, accountId: account });
  const route = `${method} /${path.map((segment, index) => (index % 2 === 0 ? '{id}' : segment)).join('/')}`;

  assertAllowanceLeft(context, route);
  const response = await sendHttp({
    vendor: 'Spot',
    method,
    url,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: body && JSON.stringify(body),
    signal: context.signal,
  }).catch((error: unknown) => {
    throw error instanceof TransientError
      ? new TransientError(withoutUserData(error.message, body), error)
      : error;
  });
  await noteAllowance(context, route, response);
  return openEnvelope(request, url, response);
}

/** A call beyond the limit prolongs the block, for the whole organisation. */
function assertAllowanceLeft({ state, clock }: Caller, route: string): void {
  const retryAfterSeconds = Math.ceil(clock.secondsUntil(state.spentUntil?.[route] ?? 0));
  if (retryAfterSeconds <= 0) return;
  throw new TransientError(`Spot's rate limit allows no more such calls for ${retryAfterSeconds} s.`, {
    retryAfterSeconds,
    hadNoEffect: true,
  });
}

async function noteAllowance(context: Caller, route: string, { headers }: HttpResponse): Promise<void> {
  const seconds = Number(headers['x-ratelimit-reset']);
  if (headers['x-ratelimit-remaining'] !== '0' || !(seconds > 0)) return;
  // The window is a minute long, so no true answer is longer.
  const until = context.clock.after(Math.min(seconds, 60));
  await context.saveState({ spentUntil: { ...context.state.spentUntil, [route]: until } });
}

function openEnvelope({ method, body }: Request, url: URL, response: HttpResponse): unknown[] {
  const { status } = response;
  const summary = `${method} ${url.pathname}`;
  const envelope = envelopeSchema.safeParse(jsonOf(response)).data;
  if (status === 401 || status === 403) {
    const message =
      `Spot at ${url.origin} did not accept the token for account ${url.searchParams.get('accountId')} ` +
      `(HTTP ${status} to ${summary}). Store a valid token and account with \`slipway connection set\`.`;
    const isRefusedChange = status === 403 && envelope !== undefined && method !== 'GET';
    throw isRefusedChange
      ? new SlipwayError('vendor', message)
      : unreadable(message, { hadNoEffect: status === 401 });
  }

  if (envelope && status >= 400) throw new Refusal(summary, status, envelope, body);
  if (envelope && status === 200) {
    const { items, count } = envelope.response;
    if (items || count === 0 || method !== 'GET') return items ?? [];
  }
  // A successful answer may hold any cluster's user data, so it is not quoted.
  const quote = status < 300 ? '.' : `: ${withoutUserData(excerpt(response), body)}`;
  throw unreadable(
    `${url.origin} did not answer ${summary} as the Spot API does. Check the connection's endpoint. ` +
      `It answered HTTP ${status}${quote}`,
  );
}
