import type { Clock } from '../model/clock.ts';
import type { Page } from '../model/routes.ts';
import { clusterPartition, INDEXES, type Key } from './layout.ts';
import { agendaDueAt, clusterRecordSchema, type ClusterRecord } from './records.ts';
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
    const dueAt = dueAtOf(record);
    const item = {
      ...record,
      ...keyOf(record.name),
      ...(record.manifest !== undefined && { fleet: ALL }),
      ...(dueAt !== undefined && { due: ALL, dueAt }),
    };
    return (await this.#table.replace(changed.revision, item)) ? record : undefined;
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
    return (await this.#table.getMany(keys)).map((item) => clusterRecordSchema.parse(item));
  }
}

function dueAtOf({ open, agenda, events }: ClusterRecord): number | undefined {
  if (open && !open.waiting) return open.createdAt;
  if (events?.length) return 0;
  return open ? open.waiting?.until : agendaDueAt(agenda);
}

function keyOf(name: string): Key {
  return { pk: clusterPartition(name), sk: 'state' };
}

function claimKey(kind: string, vendorId: string): Key {
  return { pk: `claim#${kind}#${vendorId}`, sk: 'claim' };
}
