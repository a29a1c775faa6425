/** The transitions into and out of planning. */
import type { Planning, Running } from '../../store/open-operation.ts';
import type { LockedRecord } from '../../store/records.ts';
import { cleared, notePoll } from './cluster.ts';
import type { Timed } from './events.ts';
import { afresh, conclude, halt, inNewExecution, onArrival, store, withOpen } from './moves.ts';
import { OPERATION_TYPES } from './operation-types.ts';
import { phaseAfter } from './phases.ts';

type BeingPlanned = LockedRecord<Planning>;

export function refuse(record: BeingPlanned, event: Timed<'refused'>): LockedRecord {
  return halt(withOpen(record, event.proposal), event);
}

/** The operation is planned again, and may have to wait again. No machine goes back, so it takes a new execution. */
export function release(
  record: LockedRecord<Planning | Running>,
  { at }: { readonly at: number },
): LockedRecord {
  const open: Planning = { ...afresh(record.open, at), workedAt: at, phase: 'plan', cursor: 0, batch: [] };
  return inNewExecution({ ...record, open });
}

/** Moves to the first step, in another machine if the plan turned out to be that one's. */
export function begin(record: BeingPlanned, event: Timed<'planned'>): LockedRecord {
  const { proposal, steps, goal, checkpoint, power, saved, laterExpiry, at } = event;
  const { machine } = OPERATION_TYPES[proposal.type];
  const planned = withLaterExpiry({ ...record, ...saved }, laterExpiry);
  const carried = machine === record.open.machine ? planned : inNewExecution(planned, machine);
  const phase = phaseAfter('plan', machine, steps[0]?.phase) as Running['phase'];
  const lock = { ...afresh(carried.open, at), ...proposal, power };
  return onArrival({ ...carried, open: { ...lock, ...goal, cursor: 0, batch: [], phase, checkpoint } });
}

export function beginRollback(
  record: BeingPlanned,
  { proposal, goal, at }: Timed<'rollbackRequested'>,
): LockedRecord {
  const lock = { ...afresh(record.open, at), ...proposal };
  return {
    ...record,
    open: { ...lock, ...goal, cursor: 0, batch: [], rollingBack: true, phase: 'plan-rollback' },
  };
}

export function accept(
  record: BeingPlanned,
  { proposal, desired, power, saved, poll, at }: Timed<'accepted'>,
): LockedRecord {
  const polled = poll ? notePoll(record, { ...poll, at }) : record;
  const stored = store({ ...polled, ...saved, open: { ...record.open, ...proposal, power } }, desired);
  const isSound = poll !== undefined && stored.health?.status === 'healthy';
  const unsound = stored.state === 'absent' ? 'failed' : stored.state;
  // An import stores what it finds, and its manifest may ask for more.
  const isInSync = isSound && OPERATION_TYPES[proposal.type].verifies === 'spec';
  const state = isSound ? 'ready' : unsound;
  return conclude({ ...stored, state }, { status: 'succeeded', at }, { isInSync });
}

export function drop(record: BeingPlanned, { deletesVault, at }: Timed<'dropped'>): LockedRecord {
  const dropped = cleared(withOpen(record, { changed: record.manifest !== undefined }));
  return conclude(dropped, { status: 'succeeded', at }, { deletesVault });
}

/** Should the rest fail or be withdrawn, the cluster must not expire at a time that the manifest has put off. */
export function withLaterExpiry(record: BeingPlanned, manifest: string | undefined): BeingPlanned {
  return manifest === undefined ? record : withOpen({ ...record, manifest }, { hasPostponedExpiry: true });
}
