/** Changes to a cluster's record by whoever holds no lease: the API, the tick and the last Task. */
import type { Attribution } from '../../model/attribution.ts';
import { sameJson } from '../../model/json.ts';
import type { ClusterRecord, LockedRecord, Origin, SavedState } from '../../store/records.ts';
import { startOrLeaveToTick } from '../executions/executions.ts';
import type { Runtime } from '../runtime.ts';
import type { Decider, DecisionEvent, OptionalEvent } from '../workflow/events.ts';
import { transitionAll } from '../workflow/transition.ts';
import { executionOf } from './ticket.ts';

export interface Caller extends Attribution {
  /** The name to show. */
  readonly requestedBy: string;
  /** @default a person */
  readonly origin?: Origin;
  /** Asking again with the same key returns the same operation. */
  readonly idempotencyKey?: string;
}

export function deciderOf({ requestedBy, onBehalfOf, message }: Caller): Decider {
  return { by: requestedBy, onBehalfOf, message };
}

/** For events that leave the cluster locked. Returns undefined if someone else wrote the record first. */
export function saveEvents(
  { store, clock }: Runtime,
  record: ClusterRecord,
  ...events: OptionalEvent[]
): Promise<LockedRecord | undefined> {
  return store.clusters.save(transitionAll(record, events, clock.now()) as LockedRecord);
}

/** Like `saveEvents`. If an event hands the operation to a new execution, it starts that one. */
export async function saveAndStart(
  runtime: Runtime,
  record: ClusterRecord,
  ...events: OptionalEvent[]
): Promise<LockedRecord | undefined> {
  const saved = await saveEvents(runtime, record, ...events);
  if (saved && saved.epoch !== record.epoch) await startOrLeaveToTick(runtime, executionOf(saved));
  return saved;
}

/** Like `saveAndStart`, for a decision about the cluster's change, whether or not that is set aside. */
export function decide(
  runtime: Runtime,
  record: ClusterRecord,
  decision: DecisionEvent,
): Promise<LockedRecord | undefined> {
  return saveAndStart(runtime, record, record.aside ? { type: 'decidedAside', decision } : decision);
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
