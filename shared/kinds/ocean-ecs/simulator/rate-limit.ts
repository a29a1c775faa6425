import type { Clock } from '../../../sdk/core.ts';
import { Rejection, type Handler } from '../../../sdk/simulator/index.ts';
import { envelope } from './envelope.ts';
import type { Quirks } from './quirks.ts';

const WINDOW_SECONDS = 60;

/** A sliding window for one route. A call that is turned away counts too, and so prolongs the block. */
export function rateLimited(handle: Handler, quirks: Quirks, clock: Clock): Handler {
  let calls: number[] = [];
  return (request, ...placeholders) => {
    const limit = quirks.callsPerMinute;
    if (limit === undefined) return handle(request, ...placeholders);

    calls = [...calls.filter((at) => clock.secondsSince(at) < WINDOW_SECONDS), clock.now()];
    const nextToExpire = calls[Math.max(0, calls.length - limit)] ?? clock.now();
    const headers = {
      'x-ratelimit-limit': String(limit),
      'x-ratelimit-remaining': String(Math.max(0, limit - calls.length)),
      'x-ratelimit-reset': String(Math.ceil(WINDOW_SECONDS - clock.secondsSince(nextToExpire))),
    };
    if (calls.length > limit)
      throw new Rejection({ ...envelope(429, { data: 'Rate limit exceeded' }), headers });
    return { ...handle(request, ...placeholders), headers };
  };
}
