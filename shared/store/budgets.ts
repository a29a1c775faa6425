import * as z from 'zod';
import { Repository } from './repository.ts';

/** A little under the minute between ticks, as they do not arrive exactly on time. */
const WINDOW_MS = 55_000;
const itemSchema = z.object({ revision: z.int(), since: z.number(), used: z.int() });

/** How much of each connection's rate limit this minute has spent. Two ticks in a minute share one budget. */
export class Budgets extends Repository {
  /** Returns how many of `wanted` may go ahead. */
  async take(connection: string, wanted: number, perMinute: number): Promise<number> {
    const key = { pk: `budget#${connection}`, sk: 'budget' };
    const stored = itemSchema.optional().parse(await this.table.get(key));
    const now = this.clock.now();
    const { since, used } = stored && now - stored.since < WINDOW_MS ? stored : { since: now, used: 0 };
    const granted = Math.min(wanted, perMinute - used);
    if (granted <= 0) return 0;
    const item = { ...key, revision: (stored?.revision ?? 0) + 1, since, used: used + granted };
    return (await this.table.putIfAt(stored?.revision, item)) ? granted : 0;
  }
}
