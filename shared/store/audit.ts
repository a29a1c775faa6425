/**
 * The audit's index by time. It holds operations' requests, so that an operation costs no extra write and leaves the
 * audit with its history, and entries of its own for what is no operation.
 */
import * as z from 'zod';
import { auditEntrySchema, type AuditEntry } from '../model/audit.ts';
import { auditIndexKey, INDEXES, sortable } from './layout.ts';
import { pack, unpackAs } from './packing.ts';
import { operationRecordSchema, type OperationRecord } from './records.ts';
import { Repository } from './repository.ts';

const ENTRY = 'entry';
const BACKFILL = { pk: 'audit', sk: 'backfill' };

const backfillSchema = z.object({
  isDone: z.boolean().optional(),
  /** The last cluster that was reached and, unless it is complete, the last of its operations. */
  cluster: z.string().optional(),
  operation: z.string().optional(),
});
export type Backfill = z.infer<typeof backfillSchema>;

export type Audited = { readonly position: string } & (
  { readonly request: OperationRecord } | { readonly entry: AuditEntry }
);

export interface Period {
  readonly since: number;
  readonly until: number;
}

export class Audit extends Repository {
  async put(entry: AuditEntry, keptUntil: number): Promise<void> {
    const { id, time } = entry;
    const key = { pk: `audit#${id}`, sk: ENTRY, ...auditIndexKey(Date.parse(time), id) };
    await this.table.put({ ...key, body: pack(entry), expiresAt: Math.ceil(keptUntil / 1000) });
  }

  /** Newest first, below the position `after`. It reads nothing outside the period. */
  async list(
    { since, until }: Period,
    limit: number,
    after?: string,
  ): Promise<{ items: Audited[]; next?: string }> {
    // A position is a time and an id, so it sorts after its time alone.
    const [from, end] = [sortable(since), sortable(until)];
    const to = after !== undefined && after < end ? after : end;
    if (to < from) return { items: [] };
    const range = {
      index: INDEXES.fleet,
      partition: auditIndexKey(0, '').fleet,
      between: [from, to] as const,
    };
    const found = await this.table.query({ ...range, descending: true, limit: limit + 2 });
    const keys = found.filter(({ name }) => name !== after);
    const page = keys.slice(0, limit);
    const items = await this.table.readMany(page, (item): Audited => {
      const position = String(item.name);
      return item.sk === ENTRY
        ? { position, entry: unpackAs(auditEntrySchema, item.body) }
        : { position, request: operationRecordSchema.parse(item) };
    });
    // The index may lag behind a request that was redated, and hold it at both times.
    const positions = new Set(page.map(({ name }) => name));
    return {
      items: items.filter(({ position }) => positions.has(position)),
      next: keys.length > limit ? String(page.at(-1)?.name) : undefined,
    };
  }

  async backfill(): Promise<Backfill> {
    return backfillSchema.parse((await this.table.get(BACKFILL)) ?? {});
  }

  async saveBackfill(progress: Backfill): Promise<void> {
    await this.table.put({ ...BACKFILL, ...progress });
  }
}
