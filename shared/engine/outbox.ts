/** At-least-once delivery: an event is stored with the change that it reports, then published, then removed. */
import { isoTime } from '../model/clock.ts';
import { digestOf } from '../model/digest.ts';
import { messageOf } from '../model/errors.ts';
import type { SlipwayEvent } from '../model/events.ts';
import type { OperationType } from '../model/operation.ts';
import type { ClusterRecord, LockedRecord } from '../store/records.ts';
import type { Runtime } from './runtime.ts';

type Draft<Event = SlipwayEvent> = Event extends SlipwayEvent ? Omit<Event, 'id' | 'time'> : never;

interface Outbox {
  readonly revision: number;
  readonly events?: SlipwayEvent[];
}

export function withEvent<Holder extends Outbox>(record: Holder, draft: Draft, now: number): Holder {
  const id = `ev-${digestOf([record.revision, draft, now]).slice(0, 20)}`;
  return { ...record, events: [...(record.events ?? []), { id, time: isoTime(now), ...draft }] };
}

export function aboutOperation({ name, open }: LockedRecord): {
  cluster: string;
  operation: string;
  operationType: OperationType;
} {
  return { cluster: name, operation: open.id, operationType: open.type };
}

/**
 * Publishes the record's events, and returns the updated record. Never throws: the tick publishes any that are left.
 */
export async function flush<Holder extends Outbox>(
  runtime: Runtime,
  record: Holder,
  save: (record: Holder) => Promise<Holder | undefined>,
): Promise<Holder> {
  if (!record.events?.length) return record;
  try {
    await runtime.publish(record.events);
    return (await save({ ...record, events: undefined })) ?? record;
  } catch (error) {
    runtime.log.warn('Events were not sent; the tick will send them', { error: messageOf(error) });
    return record;
  }
}

export function flushCluster(runtime: Runtime, record: ClusterRecord): Promise<ClusterRecord> {
  return flush(runtime, record, (changed) => runtime.store.clusters.save(changed));
}
