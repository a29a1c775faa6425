import pLimit from 'p-limit';
import { sameJson } from '../../model/json.ts';
import type { LockedRecord } from '../../store/records.ts';
import { flush } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';
import type { OptionalEvent } from '../workflow/events.ts';
import { transitionAll } from '../workflow/transition.ts';
import { isCurrent, ticketOf } from './ticket.ts';

/** Someone else has moved the operation on: another execution, or a repeat of this very invocation. */
export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/** One invocation's hold on a cluster's record. */
export class Lease {
  readonly #runtime: Runtime;
  readonly #oneAtATime = pLimit(1);
  readonly #published = new Set<string>();
  #record: LockedRecord;
  #broken: Error | undefined;

  constructor(runtime: Runtime, record: LockedRecord) {
    this.#runtime = runtime;
    this.#record = record;
  }

  get record(): LockedRecord {
    return this.#record;
  }

  /** Publishes the outbox. The next write empties it, which spares a write of its own. */
  async publishOutbox(): Promise<void> {
    await flush(this.#runtime, this.#record, async () => {
      for (const { id } of this.#record.events ?? []) this.#published.add(id);
      return undefined;
    });
  }

  /** Applies the events in one conditional write, or in none if they change nothing. */
  apply(...events: OptionalEvent[]): Promise<undefined> {
    return this.#oneAtATime(async (): Promise<undefined> => {
      // The first failure may have been thrown into a driver. It must not come back as the driver's own.
      if (this.#broken) throw this.#broken;
      try {
        await this.#write(events);
      } catch (error) {
        this.#broken = error instanceof Error ? error : new Error(String(error));
        throw error;
      }
    });
  }

  async #write(events: OptionalEvent[]): Promise<void> {
    const { store, clock } = this.#runtime;
    const before = this.#record;
    const now = clock.now();
    const after = transitionAll(before, events, now) as LockedRecord;
    if (after === before) return;
    const unsent = after.events?.filter(({ id }) => !this.#published.has(id));
    const changed = { ...after, events: unsent?.length ? unsent : undefined };
    if (sameJson(changed, before)) return;

    const open = { ...changed.open, turn: before.open.turn + 1, workedAt: now };
    const saved = await store.clusters.save({ ...changed, open });
    if (saved) return void (this.#record = saved);

    const stored = await store.clusters.get(before.name);
    if (!isCurrent(stored, ticketOf(before)) || stored.open.turn !== before.open.turn)
      throw new LeaseLostError(`Operation ${before.open.id} was advanced by another invocation.`);
    // Only a cancel or a check came in between, and what this invocation saw still holds.
    this.#record = stored;
    await this.#write(events);
  }
}
