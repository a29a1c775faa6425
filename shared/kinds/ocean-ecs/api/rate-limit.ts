/** Spot limits the calls to each route. A call beyond the limit prolongs the block, for the whole organisation. */
import type { ApiRequest } from '../../../sdk/api-client.ts';
import { TransientError, type Context } from '../../../sdk/core.ts';
import type { HttpResponse } from '../../../sdk/http.ts';
import type { Ocean } from '../types.ts';

export type Caller = Pick<Context<Ocean>, 'connection' | 'signal' | 'clock' | 'state' | 'saveState'>;

const WINDOW_SECONDS = 60;

export function assertWithinLimit({ state, clock }: Caller, request: ApiRequest): void {
  const retryAfterSeconds = Math.ceil(clock.secondsUntil(state.spentUntil?.[routeOf(request)] ?? 0));
  if (retryAfterSeconds <= 0) return;
  throw new TransientError(`Spot's rate limit allows no more such calls for ${retryAfterSeconds} s.`, {
    retryAfterSeconds,
    hadNoEffect: true,
  });
}

export async function saveLimit(
  caller: Caller,
  request: ApiRequest,
  { headers }: HttpResponse,
): Promise<void> {
  const seconds = Number(headers['x-ratelimit-reset']);
  if (headers['x-ratelimit-remaining'] !== '0' || !(seconds > 0)) return;
  const until = caller.clock.after(Math.min(seconds, WINDOW_SECONDS));
  await caller.saveState({ spentUntil: { ...caller.state.spentUntil, [routeOf(request)]: until } });
}

/** In a path, ids alternate with fixed words. */
function routeOf({ method, path }: ApiRequest): string {
  return `${method} /${path.map((segment, index) => (index % 2 === 0 ? '{id}' : segment)).join('/')}`;
}
