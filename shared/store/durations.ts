import * as z from 'zod';
import type { Key } from './layout.ts';
import { Repository } from './repository.ts';

const NEWEST_WEIGHT = 0.25;
const itemSchema = z.object({ seconds: z.number().positive() });

const CACHE_MS = 10 * 60_000;
/** An estimate that would change by less than this fraction is not written. */
const LEAST_CHANGE = 0.02;

/** How long each action of each kind usually takes. A lost update costs one sample, so nothing is locked. */
export class Durations extends Repository {
  readonly #cache = new Map<string, { seconds: number; at: number }>();

  async expected(kind: string, action: string): Promise<number | undefined> {
    const cached = this.#cache.get(`${kind} ${action}`);
    if (cached && this.clock.now() - cached.at < CACHE_MS) return cached.seconds;
    const item = await this.table.get(keyOf(kind, action));
    return item && this.#keep(kind, action, itemSchema.parse(item).seconds);
  }

  async learn(kind: string, action: string, measured: number, expected: number | undefined): Promise<void> {
    const seconds = blend(measured, expected);
    if (expected !== undefined && Math.abs(seconds / expected - 1) < LEAST_CHANGE) return;
    await this.table.put({ ...keyOf(kind, action), seconds: this.#keep(kind, action, seconds) });
  }

  #keep(kind: string, action: string, seconds: number): number {
    this.#cache.set(`${kind} ${action}`, { seconds, at: this.clock.now() });
    return seconds;
  }
}

/** A geometric mean, so that one run that took ten times as long moves the estimate little. */
export function blend(measured: number, expected: number = measured): number {
  return measured ** NEWEST_WEIGHT * expected ** (1 - NEWEST_WEIGHT);
}

function keyOf(kind: string, action: string): Key {
  return { pk: `durations#${kind}`, sk: action };
}
