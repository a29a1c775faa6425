import type { Page } from '../model/routes.ts';
import { clusterPartition, INDEXES, type Key } from './layout.ts';
import { nextDueAt, clusterRecordSchema, type ClusterRecord } from './records.ts';
import { Repository } from './repository.ts';
import type { Item, OnUnreadable } from './table.ts';

const ALL = 'cluster';

export class Clusters extends Repository {
  async get(name: string): Promise<ClusterRecord | undefined> {
    const item = await this.table.get(clusterKey(name));
    return item && clusterRecordSchema.parse(item);
  }

  /** Writes a changed copy of a record, unless the stored one has moved past its revision. */
  async save<Saved extends ClusterRecord>(changed: Saved): Promise<Saved | undefined> {
    // History is ordered from this, so it never goes back, whatever the functions' clocks do.
    const { createdAt = 0, resumedAt = 0 } = changed.open ?? {};
    const updatedAt = Math.max(this.clock.now(), changed.updatedAt, createdAt, resumedAt);
    const changedAt = changed.changedAt ?? (changed.updatedAt || updatedAt);
    const record = { ...changed, revision: changed.revision + 1, updatedAt, changedAt };
    const dueAt = dueAtOf(record);
    const item = {
      ...record,
      ...clusterKey(record.name),
      ...(record.manifest !== undefined && { fleet: ALL }),
      ...(dueAt !== undefined && { due: ALL, dueAt }),
    };
    return (await this.table.replace(changed.revision, item)) ? record : undefined;
  }

  /** Managed clusters, by name. */
  async list(
    limit: number,
    afterName?: string,
    isWanted?: (name: string) => boolean,
  ): Promise<Page<ClusterRecord>> {
    const after =
      afterName === undefined ? undefined : { ...clusterKey(afterName), fleet: ALL, name: afterName };
    const filter = isWanted && (({ name }: Item): boolean => isWanted(String(name)));
    const keys = await this.table.query({
      index: INDEXES.fleet,
      partition: ALL,
      after,
      limit: limit + 1,
      filter,
    });
    const page = keys.slice(0, limit);
    const items = (await this.table.readMany(page, readRecord)).filter(
      ({ manifest }) => manifest !== undefined,
    );
    return { items, next: keys.length > limit ? String(page.at(-1)?.name) : undefined };
  }

  /** The clusters that need the tick, longest waiting first. */
  async due(onUnreadable: OnUnreadable): Promise<ClusterRecord[]> {
    const range = { index: INDEXES.due, partition: ALL, atMost: this.clock.now() };
    return this.table.readMany(await this.table.query(range), readRecord, onUnreadable);
  }

  /** Notes that `name` manages a vendor's id, unless another cluster does: then it returns that one's name. */
  async claim(kind: string, vendorId: string, name: string): Promise<string | undefined> {
    const key = claimKey(kind, vendorId);
    // Most ids have never been claimed, so the first write is tried without a read.
    for (let revision = 0; ;) {
      if (await this.table.replace(revision, { ...key, cluster: name, revision: revision + 1 }))
        return undefined;
      const claim = await this.table.get(key);
      const owner = await this.#holderOf(claim, vendorId);
      if (owner !== undefined) return owner === name ? undefined : owner;
      revision = Number(claim?.revision ?? 0);
    }
  }

  async ownerOf(kind: string, vendorId: string): Promise<string | undefined> {
    return this.#holderOf(await this.table.get(claimKey(kind, vendorId)), vendorId);
  }

  /** A claim is never removed, so it counts only while its cluster has that id, or is about to. */
  async #holderOf(claim: Item | undefined, vendorId: string): Promise<string | undefined> {
    const holder = claim && (await this.get(String(claim.cluster)));
    return holder?.vendorId === vendorId || holder?.open?.type === 'import' ? holder.name : undefined;
  }
}

function readRecord(item: Item): ClusterRecord {
  return clusterRecordSchema.parse(item);
}

function dueAtOf(record: ClusterRecord): number | undefined {
  const { open, events } = record;
  if (open && !open.waiting) return open.createdAt;
  if (events?.length) return 0;
  const times = [open?.waiting?.until, nextDueAt(record)].filter((at) => at !== undefined);
  return times.length > 0 ? Math.min(...times) : undefined;
}

export function clusterKey(name: string): Key {
  return { pk: clusterPartition(name), sk: 'state' };
}

function claimKey(kind: string, vendorId: string): Key {
  return { pk: `claim#${kind}#${vendorId}`, sk: 'claim' };
}
