import * as z from 'zod';
import { logEntrySchema, type LogEntry } from '../model/logs.ts';
import { operationSchema, stepReportSchema, type Operation, type StepReport } from '../model/operation.ts';
import { clusterPartition, sortable, type Key } from './layout.ts';
import { pack, unpackAs } from './packing.ts';
import { operationRecordSchema, type OperationRecord } from './records.ts';
import { Repository } from './repository.ts';

const OUTCOME = 'outcome#';
const STEPS = 'steps#';
const LOGS = 'logs#';
const logsSchema = z.array(logEntrySchema);
const reportsSchema = z.array(stepReportSchema);

/** Requests, finished steps, logs and outcomes. None of them changes once its operation has begun. */
export class Operations extends Repository {
  /** Stores the record, and returns the one that is stored: an earlier one, if the id was taken. */
  async create(record: OperationRecord): Promise<OperationRecord> {
    const isNew = await this.table.putIfAt(undefined, { ...requestKey(record.id), ...record });
    return isNew ? record : ((await this.get(record.id)) ?? record);
  }

  /** For a request that has yet to get the lock. Returns undefined if someone else has redated it. */
  async redate(record: OperationRecord, createdAt: number): Promise<OperationRecord | undefined> {
    const redated = { ...record, createdAt };
    const isStored = await this.table.putIfCreatedAt(record.createdAt, {
      ...requestKey(record.id),
      ...redated,
    });
    return isStored ? redated : undefined;
  }

  async get(id: string): Promise<OperationRecord | undefined> {
    const item = await this.table.get(requestKey(id));
    return item && operationRecordSchema.parse(item);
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
    const key = outcomeKey({ ...outcome, createdAt: Date.parse(outcome.createdAt) });
    await this.table.putIfAt(undefined, { ...key, body: pack(outcome) });
  }

  async outcomeOf(record: OperationRecord): Promise<Operation | undefined> {
    const item = await this.table.get(outcomeKey(record));
    return item && unpackAs(operationSchema, item.body);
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
    const after = before && outcomeKey(before);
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

function outcomeKey({ cluster, createdAt, id }: Pick<OperationRecord, 'cluster' | 'createdAt' | 'id'>): Key {
  return { pk: clusterPartition(cluster), sk: `${OUTCOME}${sortable(createdAt)}#${id}` };
}
