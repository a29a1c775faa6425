import * as z from 'zod';
import type { Key } from './layout.ts';
import type { Table } from './table.ts';

const NEWEST_WEIGHT = 0.25;
const itemSchema = z.object({ seconds: z.number().positive() });

/** How long each action of each kind usually takes. A lost update costs one sample, so nothing is locked. */
export class Durations {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  async expected(kind: string, action: string): Promise<number | undefined> {
    const item = await this.#table.get(keyOf(kind, action));
    return item && itemSchema.parse(item).seconds;
  }

  async learn(kind: string, action: string, measured: number, expected: number | undefined): Promise<void> {
    await this.#table.put({ ...keyOf(kind, action), seconds: blend(measured, expected) });
  }
}

/** A geometric mean, so that one run that took ten times as long moves the estimate little. */
export function blend(measured: number, expected: number = measured): number {
  return measured ** NEWEST_WEIGHT * expected ** (1 - NEWEST_WEIGHT);
}

function keyOf(kind: string, action: string): Key {
  return { pk: `durations#${kind}`, sk: action };
}
