import { randomUUID } from 'node:crypto';
import type { Clock } from '../model/clock.ts';
import type { Page } from '../model/routes.ts';
import { clusterPartition, INDEXES, type Key } from './layout.ts';
import { clusterRecordSchema, type ClusterRecord } from './records.ts';
import type { Item, Table } from './table.ts';

const ALL = 'cluster';

export class Clusters {
  readonly #table: Table;
  readonly #clock: Clock;

  constructor(table: Table, clock: Clock) {
    this.#table = table;
    this.#clock = clock;
  }

  async get(name: string): Promise<ClusterRecord | undefined> {
    const item = await this.#table.get(keyOf(name));
    return item && clusterRecordSchema.parse(item);
  }

  /** Writes a changed copy of a record, unless the stored one has moved past its revision. */
  async save<Saved extends ClusterRecord>(changed: Saved): Promise<Saved | undefined> {
    const record = { ...changed, revision: changed.revision + 1, updatedAt: this.#clock.now() };
    const writeId = randomUUID();
    const item = {
      ...record,
      ...keyOf(record.name),
      writeId,
      ...(record.manifest !== undefined && { fleet: ALL }),
      ...(record.open && { due: ALL, dueAt: record.open.createdAt }),
    };
    if (await this.#table.putIfAt(changed.revision === 0 ? undefined : changed.revision, item)) return record;
    // The SDK repeats a write whose answer was lost, and the repeat then fails against the first attempt.
    const stored = await this.#table.get(keyOf(record.name));
    return stored?.writeId === writeId ? record : undefined;
  }

  /** Managed clusters, by name. */
  async list(limit: number, afterName?: string): Promise<Page<ClusterRecord>> {
    const after = afterName === undefined ? undefined : { ...keyOf(afterName), fleet: ALL, name: afterName };
    const keys = await this.#table.query({ index: INDEXES.fleet, partition: ALL, after, limit: limit + 1 });
    const page = keys.slice(0, limit);
    const items = (await this.#fetch(page)).filter(({ manifest }) => manifest !== undefined);
    return { items, next: keys.length > limit ? String(page.at(-1)?.name) : undefined };
  }

  /** The clusters that need the tick, longest waiting first. */
  async due(): Promise<ClusterRecord[]> {
    const where = { atMost: this.#clock.now() };
    return this.#fetch(await this.#table.query({ index: INDEXES.due, partition: ALL, where }));
  }

  /** Notes who manages a vendor's id. A note that has gone stale does no harm: `ownerOf` checks it. */
  async claim(kind: string, vendorId: string, name: string): Promise<void> {
    await this.#table.put({ ...claimKey(kind, vendorId), cluster: name });
  }

  async ownerOf(kind: string, vendorId: string): Promise<string | undefined> {
    const claim = await this.#table.get(claimKey(kind, vendorId));
    const owner = claim && (await this.get(String(claim.cluster)));
    return owner?.vendorId === vendorId ? owner.name : undefined;
  }

  async #fetch(keys: Item[]): Promise<ClusterRecord[]> {
    const items = new Map((await this.#table.getMany(keys)).map((item) => [item.pk, item]));
    return [...new Set(keys.map(({ pk }) => items.get(pk)))].flatMap((item) =>
      item ? [clusterRecordSchema.parse(item)] : [],
    );
  }
}

function keyOf(name: string): Key {
  return { pk: clusterPartition(name), sk: 'state' };
}

function claimKey(kind: string, vendorId: string): Key {
  return { pk: `claim#${kind}#${vendorId}`, sk: 'claim' };
}
