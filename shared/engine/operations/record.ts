/** Changes to a cluster's record by whoever holds no lease: the API, the tick and the last Task. */
import { sameJson } from '../../model/json.ts';
import type { ClusterRecord, LockedRecord, SavedState } from '../../store/records.ts';
import { startOrLeaveToTick } from '../executions/executions.ts';
import type { Runtime } from '../runtime.ts';
import type { Event, OptionalEvent } from '../workflow/events.ts';
import { transitionAll } from '../workflow/transition.ts';
import { executionOf } from './ticket.ts';

/** For events that leave the cluster locked. Returns undefined if someone else wrote the record first. */
export function saveEvents(
  { store, clock }: Runtime,
  record: ClusterRecord,
  ...events: OptionalEvent[]
): Promise<LockedRecord | undefined> {
  return store.clusters.save(transitionAll(record, events, clock.now()) as LockedRecord);
}

/** Like `saveEvents`. If the event hands the operation to a new execution, it starts that one. */
export async function saveAndStart(
  runtime: Runtime,
  record: ClusterRecord,
  event: Event,
): Promise<LockedRecord | undefined> {
  const saved = await saveEvents(runtime, record, event);
  if (saved && saved.epoch !== record.epoch) await startOrLeaveToTick(runtime, executionOf(saved));
  return saved;
}

/** Returns false if the driver's state has changed since `read` was read. */
export async function saveDriverState(
  { store: { clusters } }: Runtime,
  read: ClusterRecord,
  saved: SavedState,
): Promise<boolean> {
  const now = await clusters.get(read.name);
  if (now?.marker !== read.marker || !sameJson([now.memory, now.vault], [read.memory, read.vault]))
    return false;
  // A step that has read the old state must lose its next write, and read again.
  const open = now.open && { ...now.open, turn: now.open.turn + 1 };
  return (await clusters.save({ ...now, ...saved, open })) !== undefined;
}
