/** Between planning and running, an operation may wait for approval or for its window. It holds no execution. */
import { isoTime } from '../../model/clock.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { OperationType } from '../../model/operation.ts';
import type {
  LockedRecord,
  OpenOperation,
  OperationRecord,
  StoredPlan,
  Waiting,
} from '../../store/records.ts';
import { startOrLeaveToTick } from '../operations/submit.ts';
import { aboutOperation, emit } from '../events.ts';
import { passToNewExecution } from '../operations/executions.ts';
import { enter, type Run } from './run.ts';
import { windowClosesAt, windowOpensAt } from '../scheduler/times.ts';
import { appliedManifest } from '../stored.ts';
import { requestOf } from '../queries/views.ts';

export interface Proposed {
  readonly type: OperationType;
  readonly plan: StoredPlan;
  readonly digest: string;
  /** It stops a cluster that is running. */
  readonly stops?: boolean;
  /** What to store at once if all that it waits for is the window. */
  readonly beforeWindow?: (record: LockedRecord) => Promise<void>;
}

/** Parks the operation if the stored lifecycle says so. Once released, it is planned again and comes back here. */
export async function mustWait({ runtime, lease }: Run, proposed: Proposed): Promise<boolean> {
  const { clock, store } = runtime;
  const { name, open } = lease.record;
  const lifecycle = (await appliedManifest(runtime, lease.record))?.lifecycle;
  if (!lifecycle?.approval && !lifecycle?.maintenance_window) return false;

  const request = await requestOf(runtime, open.id);
  const { type, digest } = proposed;
  const isUnapproved = needsApproval(lifecycle, request, type) && open.approval?.digest !== digest;
  const window = needsWindow(request, proposed) ? lifecycle.maintenance_window : undefined;
  const now = clock.now();
  const until = window && windowOpensAt(window, now);
  if (!isUnapproved && until === undefined) {
    await lease.update((record) => void (record.open.windowClosesAt = window && windowClosesAt(window, now)));
    return false;
  }

  const waiting: Waiting = isUnapproved ? { for: 'approval', digest } : { for: 'window', digest, until };
  const plan = await store.documents.put(name, proposed.plan);
  await lease.update(async (record) => {
    // A cancel that came in meanwhile needs this execution to carry it out.
    if (record.open.cancelledBy !== undefined) return;
    Object.assign(record.open, { type, plan, waiting, progress: undefined });
    if (isUnapproved) record.open.approval = undefined;
    else await proposed.beforeWindow?.(record);
    record.epoch += 1;
    const summary = `The ${type} of ${name} is waiting for ${isUnapproved ? 'approval' : `its window, at ${isoTime(until ?? 0)}`}.`;
    const event = { ...aboutOperation(record), waitingFor: waiting.for, summary, needsPerson: isUnapproved };
    emit(record, { type: 'operation.waiting', ...event }, clock.now());
  });
  return true;
}

/** An outage, Slipway's or the vendor's, can keep an operation from its first change until the window is over. */
export function hasMissedWindow(
  { windowClosesAt: closesAt = Infinity, changed, upgrade }: OpenOperation,
  now: number,
): boolean {
  return now >= closesAt && !changed && (upgrade?.stage ?? 'planned') === 'planned';
}

/** Planning comes before every other phase, so it takes a new execution to get back there. */
export async function planAgain({ runtime, lease }: Run): Promise<undefined> {
  await lease.update((record) => {
    Object.assign(record.open, { cursor: 0, batch: [], upgrade: undefined, windowClosesAt: undefined });
    enter(record, 'plan', runtime.clock.now());
    passToNewExecution(record);
  });
  await startOrLeaveToTick(runtime, lease.record);
}

/** Ends the wait. The caller saves the record, and starts the execution that it names. */
export function release(record: LockedRecord, now: number): LockedRecord {
  const released = {
    ...record,
    open: {
      ...record.open,
      waiting: undefined,
      missingSince: undefined,
      troubleSince: undefined,
      phaseSince: now,
      workedAt: now,
    },
  };
  passToNewExecution(released);
  return released;
}

/** What a schedule asks for was approved along with the manifest that holds the schedule. */
function needsApproval(
  { approval }: Lifecycle,
  { requestedBy }: OperationRecord,
  type: OperationType,
): boolean {
  return approval && type !== 'backup' && !requestedBy.startsWith('schedule:');
}

/** Sleep and expiry have times of their own. A start, a backup or a rollback is never made to wait. */
function needsWindow({ requestedBy, flags }: OperationRecord, { type, plan, stops }: Proposed): boolean {
  if (
    flags?.now ||
    plan.steps.length === 0 ||
    requestedBy === 'schedule:sleep' ||
    requestedBy === 'schedule:expiry'
  )
    return false;
  if (type === 'start' || type === 'backup') return false;
  if (stops || ['upgrade', 'replace', 'delete', 'stop', 'restore', 'rotate'].includes(type)) return true;
  return (
    plan.steps.some(({ destructive, disruptive }) => destructive || disruptive) ||
    plan.changes.some(({ effect }) => effect !== 'in-place')
  );
}
