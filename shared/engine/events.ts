/** An event is written with the change that it tells of, sent afterwards, and then struck off: at least once. */
import { isoTime } from '../model/clock.ts';
import { digestOf } from '../model/digest.ts';
import { messageOf } from '../model/errors.ts';
import type { SlipwayEvent } from '../model/events.ts';
import type { ClusterRecord, LockedRecord } from '../store/records.ts';
import type { Runtime } from './runtime.ts';

type Draft<Event = SlipwayEvent> = Event extends SlipwayEvent ? Omit<Event, 'id' | 'time'> : never;

interface Outbox {
  readonly revision: number;
  events?: SlipwayEvent[];
}

export function emit(record: Outbox, draft: Draft, now: number): void {
  const id = `ev-${digestOf([record.revision, draft, now]).slice(0, 20)}`;
  record.events = [...(record.events ?? []), { id, time: isoTime(now), ...draft }];
}

export function aboutOperation({
  name,
  open,
}: LockedRecord): Pick<
  SlipwayEvent & { type: 'operation.started' },
  'cluster' | 'operation' | 'operationType'
> {
  return { cluster: name, operation: open.id, operationType: open.type };
}

/** Never throws: what is not struck off stays due, and the tick sends it. Answers the record as it then is. */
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
