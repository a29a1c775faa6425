import path from 'node:path';
import * as z from 'zod';
import { isRecord, type Clock } from '../../../sdk/core.ts';
import type { Faults, SimulatorOptions } from '../../../sdk/simulator/contract.ts';
import { Records } from '../../../sdk/simulator/records.ts';
import { catchUp, fleetSchema, type Fleet } from './fleet.ts';

const recordSchema = z.object({
  id: z.string(),
  /** Absent once the cluster is deleted, while reads may still show it. */
  fleet: fleetSchema.optional(),
  listedFrom: z.number(),
  /** What reads show instead of the truth, for a while. With no fleet, they answer "not found". */
  stale: z.object({ until: z.number(), fleet: fleetSchema.optional() }).optional(),
});

/** One Spot account's clusters: both what is true, and what reads are allowed to see of it. */
export class Account {
  readonly #clock: Clock;
  readonly #faults: Faults;
  readonly #records: Records<z.infer<typeof recordSchema>>;

  constructor({ clock, folder }: SimulatorOptions, faults: Faults) {
    this.#clock = clock;
    this.#faults = faults;
    this.#records = new Records(recordSchema, folder && path.join(folder, 'clusters'));
  }

  /** A copy, so that a request that is refused halfway changes nothing. */
  actual(id: string): Fleet | undefined {
    const record = this.#records.get(id);
    if (!record?.fleet) return undefined;
    const { rolls } = record.fleet;
    const batchesDone = rolls.at(-1)?.batchesDone;
    catchUp(record.fleet, this.#clock);
    // Replacement instances have been given ids, which must outlive a restart.
    if (rolls.at(-1)?.batchesDone !== batchesDone) this.#records.save(record);
    return structuredClone(record.fleet);
  }

  all(): Fleet[] {
    return this.#records.all().flatMap(({ id }) => this.actual(id) ?? []);
  }

  visible(id: string): Fleet | undefined {
    const stale = this.#records.get(id)?.stale;
    return stale && this.#clock.now() < stale.until ? stale.fleet : this.actual(id);
  }

  listed(): Fleet[] {
    return this.#records
      .all()
      .filter(({ listedFrom }) => listedFrom <= this.#clock.now())
      .flatMap(({ id }) => this.visible(id) ?? []);
  }

  /** Stores what a request has made of a cluster, or that it has deleted it. Reads may lag behind. */
  accept(id: string, fleet: Fleet | undefined): void {
    const before = this.actual(id);
    const staleness = this.#faults.take('stale-reads');
    const lag = before ? undefined : this.#faults.take('lagging-list');
    if (!fleet && !staleness) return this.remove(id);
    this.#records.save({
      id,
      fleet,
      listedFrom: lag ? this.#clock.after(lag.seconds) : (this.#records.get(id)?.listedFrom ?? 0),
      stale: staleness && { until: this.#clock.after(staleness.seconds), fleet: before },
    });
  }

  /** Makes the cluster so at once. No fault applies. */
  put(fleet: Fleet): void {
    this.#records.save({ id: fleet.id, fleet, listedFrom: 0 });
  }

  remove(id: string): void {
    this.#records.remove(id);
  }
}

/** Objects merge, lists are replaced, what is left out stays, and null clears. */
export function merged(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const members = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) members.delete(key);
    else members.set(key, merged(members.get(key), value));
  }
  return Object.fromEntries(members);
}
