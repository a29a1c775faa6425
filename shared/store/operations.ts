import pLimit from 'p-limit';
import * as z from 'zod';
import { logEntrySchema, type LogEntry } from '../model/logs.ts';
import { operationSchema, stepReportSchema, type Operation, type StepReport } from '../model/operation.ts';
import { turnOf } from '../model/turn.ts';
import { auditIndexKey, clusterPartition, sortable, type Key } from './layout.ts';
import { pack, unpackAs } from './packing.ts';
import { operationRecordSchema, type OperationRecord } from './records.ts';
import { Repository } from './repository.ts';
import type { Item } from './table.ts';

const AT_ONCE = 16;
const OUTCOME = 'outcome#';
const STEPS = 'steps#';
const LOGS = 'logs#';
const logsSchema = z.array(logEntrySchema);
const reportsSchema = z.array(stepReportSchema);

/** Requests, finished steps, logs and outcomes. None of them changes once its operation has begun. */
export class Operations extends Repository {
  /** Stores the record, and returns the one that is stored: an earlier one, if the id was taken. */
  async create(record: OperationRecord): Promise<OperationRecord> {
    const isNew = await this.table.putIfAt(undefined, itemOf(record));
    return isNew ? record : ((await this.get(record.id)) ?? record);
  }

  /** For a request that has yet to get the lock. Returns undefined if someone else has redated it. */
  async redate(record: OperationRecord, createdAt: number): Promise<OperationRecord | undefined> {
    const redated = { ...record, createdAt };
    const isStored = await this.table.putIfCreatedAt(record.createdAt, itemOf(redated));
    return isStored ? redated : undefined;
  }

  async get(id: string): Promise<OperationRecord | undefined> {
    const item = await this.table.get(requestKey(id));
    return item && operationRecordSchema.parse(item);
  }

  /** For requests that an earlier release stored. One that has been purged meanwhile stays so. */
  async addToAudit(ids: readonly string[]): Promise<void> {
    const lacking = (await this.table.getMany(ids.map(requestKey))).filter(
      ({ fleet }) => fleet === undefined,
    );
    await pLimit(AT_ONCE).map(lacking, (item) => {
      const { id, createdAt } = operationRecordSchema.parse(item);
      return this.table.putIfCreatedAt(createdAt, { ...item, ...auditIndexKey(createdAt, id) });
    });
  }

  /** `position` counts the steps reported before these, so a repeat overwrites rather than adds. */
  async reportSteps(id: string, position: number, reports: StepReport[]): Promise<void> {
    await this.table.put({ pk: partitionOf(id), sk: STEPS + sortable(position), body: pack(reports) });
  }

  async reportedSteps(id: string): Promise<StepReport[]> {
    const items = await this.table.query({ partition: partitionOf(id), prefix: STEPS });
    return items.flatMap(({ body }) => unpackAs(reportsSchema, body));
  }

  /** A repeat for the same `part` overwrites it. */
  async putLogs(id: string, part: string, entries: LogEntry[]): Promise<void> {
    await this.table.put({ pk: partitionOf(id), sk: LOGS + part, body: pack(entries) });
  }

  async logs(id: string): Promise<Record<string, LogEntry[]>> {
    const items = await this.table.query({ partition: partitionOf(id), prefix: LOGS });
    return Object.fromEntries(
      items.map(({ sk, body }) => [sk.slice(LOGS.length), unpackAs(logsSchema, body)]),
    );
  }

  async putOutcome(outcome: Operation): Promise<void> {
    const { id, resumedAt } = outcome;
    const at = Date.parse(turnOf(outcome));
    // It ran after the work that passed it, so it is filed later than its request says.
    if (resumedAt !== undefined) await this.table.putIfAt(undefined, { ...filedKey(id), at });
    await this.table.putIfAt(undefined, { ...outcomeKey(outcome, at), body: pack(outcome) });
  }

  async outcomeOf(record: OperationRecord): Promise<Operation | undefined> {
    const later = async (): Promise<Item | undefined> => {
      const key = await this.#laterKeyOf(record);
      return key && this.table.get(key);
    };
    const item = (await this.table.get(outcomeKey(record, record.createdAt))) ?? (await later());
    return item && unpackAs(operationSchema, item.body);
  }

  /** By id, in one call. An operation that other work has passed is found only by `outcomeOf`. */
  async outcomesOf(records: readonly OperationRecord[]): Promise<Map<string, Operation>> {
    const keys = records.map((record) => outcomeKey(record, record.createdAt));
    const outcomes = await this.table.readMany(keys, ({ body }) => unpackAs(operationSchema, body));
    return new Map(outcomes.map((outcome) => [outcome.id, outcome]));
  }

  async #laterKeyOf(record: OperationRecord): Promise<Key | undefined> {
    const filed = await this.table.get(filedKey(record.id));
    return filed && outcomeKey(record, Number(filed.at));
  }

  /** Removes the operations that began by then. Outcomes go last, as the rest is found through them. */
  async purge(cluster: string, upTo: number): Promise<void> {
    for (const item of await this.table.query({ partition: clusterPartition(cluster), prefix: OUTCOME })) {
      const { id, createdAt } = unpackAs(operationSchema, item.body);
      if (Date.parse(createdAt) > upTo) continue;
      for (const part of await this.table.query({ partition: partitionOf(id) }))
        await this.table.delete(part);
      await this.table.delete(item);
    }
  }

  /** A cluster's finished operations, newest first. */
  async history(cluster: string, limit: number, before?: OperationRecord): Promise<Operation[]> {
    const after = before && ((await this.#laterKeyOf(before)) ?? outcomeKey(before, before.createdAt));
    const outcomes = { partition: clusterPartition(cluster), prefix: OUTCOME };
    const items = await this.table.query({ ...outcomes, after, descending: true, limit });
    return items.map(({ body }) => unpackAs(operationSchema, body));
  }
}

function partitionOf(id: string): string {
  return `operation#${id}`;
}

export function requestKey(id: string): Key {
  return { pk: partitionOf(id), sk: 'request' };
}

/** A request that joins another is no operation of its own. */
function itemOf(record: OperationRecord): Item {
  const { id, createdAt, joins } = record;
  return { ...requestKey(id), ...record, ...(joins === undefined && auditIndexKey(createdAt, id)) };
}

function filedKey(id: string): Key {
  return { pk: partitionOf(id), sk: 'filed' };
}

function outcomeKey({ cluster, id }: Pick<OperationRecord, 'cluster' | 'id'>, at: number): Key {
  return { pk: clusterPartition(cluster), sk: `${OUTCOME}${sortable(at)}#${id}` };
}
