import pLimit from 'p-limit';
import type { Clock } from '../../model/clock.ts';
import { sameJson } from '../../model/json.ts';
import type { Clusters } from '../../store/clusters.ts';
import { isLocked, type ClusterRecord, type LockedRecord } from '../../store/records.ts';
import type { Ticket } from './control.ts';

/** Someone else has moved the operation on: another execution, or a repeat of this very invocation. */
export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

export function honours(record: ClusterRecord | undefined, ticket: Ticket): record is LockedRecord {
  return isLocked(record) && record.open.id === ticket.operation && record.epoch === ticket.epoch;
}

type Change = (record: LockedRecord) => void | Promise<void>;

/** One invocation's hold on a cluster's record. Each update is one conditional write. */
export class Lease {
  readonly #clusters: Clusters;
  readonly #clock: Clock;
  readonly #oneAtATime = pLimit(1);
  #record: LockedRecord;
  #broken: Error | undefined;

  constructor(clusters: Clusters, record: LockedRecord, clock: Clock) {
    this.#clusters = clusters;
    this.#clock = clock;
    this.#record = record;
  }

  get record(): Readonly<LockedRecord> {
    return this.#record;
  }

  /** `change` edits a copy, and may be called again on a newer one. A change of nothing writes nothing. */
  update(change: Change): Promise<void> {
    return this.#oneAtATime(async () => {
      // The first failure may have been thrown into a driver. It must not come back as the driver's own.
      if (this.#broken) throw this.#broken;
      try {
        await this.#write(change);
      } catch (error) {
        this.#broken = error instanceof Error ? error : new Error(String(error));
        throw error;
      }
    });
  }

  async #write(change: Change): Promise<void> {
    const draft = structuredClone(this.#record);
    await change(draft);
    if (sameJson(draft, this.#record)) return;
    draft.open.turn += 1;
    draft.open.workedAt = this.#clock.now();
    const saved = await this.#clusters.save(draft);
    if (saved) {
      this.#record = saved;
      return;
    }

    const { name, epoch, open } = this.#record;
    const stored = await this.#clusters.get(name);
    if (!honours(stored, { cluster: name, operation: open.id, epoch }) || stored.open.turn !== open.turn) {
      throw new LeaseLostError(`Operation ${open.id} was advanced by another invocation.`);
    }
    // Only a cancel or a check came in between, and what this invocation saw still holds.
    this.#record = stored;
    await this.#write(change);
  }
}
