/** The transitions of an operation that is running its plan, or its rollback. */
import {
  workSchema,
  type Hops,
  type RollingBack,
  type Running,
  type Settling,
} from '../../store/open-operation.ts';
import type { LockedRecord } from '../../store/records.ts';
import { rolledBack, succeeded } from './endings.ts';
import type { Timed } from './events.ts';
import { afresh, enter, enterNextPhase, isCancelling, withOpen, type AtWork } from './moves.ts';
import { OPERATION_TYPES } from './operation-types.ts';
import { release } from './planning.ts';

/** Whoever has just cancelled was told what that would do, given what had been sent. So nothing new is sent. */
export function recordIntent(record: AtWork, { intent, isFirst }: Timed<'sending'>): LockedRecord {
  if (isFirst && isCancelling(record.open)) return record;
  return withOpen(record, { intent, changed: true });
}

export function recordSteps(record: AtWork, event: Timed<'stepsPolled'>): LockedRecord {
  const { batch, changed, intent, quietAt, pausedUntil } = event;
  return withOpen(record, { batch, changed, intent, quietAt, pausedUntil, progress: undefined });
}

export function nextBatch(record: AtWork, { steps, at }: Timed<'batchDone'>): LockedRecord {
  const { type, phase, batch, stepsReported } = record.open;
  const cursor = record.open.cursor + batch.length;
  const moved = withOpen(record, { cursor, stepsReported: stepsReported + batch.length, batch: [] });
  if (steps[cursor]?.phase === phase) return moved;
  // A replace forgets the old cluster when it moves on, so it first stays to confirm that it is gone.
  if (phase === 'teardown' && OPERATION_TYPES[type].creates) return enter(moved, phase, at);
  return enterNextPhase(moved, steps, at);
}

/** From here on the upgrade may have had an effect, and `slipway rollback` knows what to take back. */
export function beginUpgrade(record: LockedRecord<Running | Settling>): LockedRecord {
  const { open } = record;
  const { upgrade, previous, desired } = open;
  if (upgrade?.stage !== 'planned' || previous === undefined || desired === undefined) return record;
  const lastUpgrade = { from: upgrade.from ?? previous, to: desired };
  const begun = { ...upgrade, stage: 'begun' } as const;
  return { ...record, lastUpgrade, open: { ...open, upgrade: begun } };
}

export function replacePlan(record: AtWork, event: Timed<'replanned'>): LockedRecord {
  const { plan, steps, batch, reported, at } = event;
  const position = { cursor: 0, batch, stepsReported: record.open.stepsReported + reported };
  const replanned = withOpen(record, { plan, ...position, intent: undefined, missingSince: undefined });
  return steps[0]?.phase === record.open.phase ? replanned : enterNextPhase(replanned, steps, at);
}

export function setCheckpoint(
  record: LockedRecord<Running>,
  { checkpoint, at }: Timed<'checkpointSet'>,
): LockedRecord {
  const unsoaked = { soak: undefined, soakSeconds: undefined, unhealthySince: undefined };
  return withOpen(record, { checkpoint, phaseSince: at, tally: undefined, progress: undefined, ...unsoaked });
}

export function recordScan(record: LockedRecord<Running>, { readiness }: Timed<'scanned'>): LockedRecord {
  return withOpen(record, { readiness });
}

export function recordChecks(record: AtWork, { tally, checks }: Timed<'checksRun'>): LockedRecord {
  return withOpen(record, { tally, checks });
}

export function passGate(record: AtWork, event: Timed<'gatePassed'>): LockedRecord {
  const { open } = record;
  if (open.rollingBack) return rolledBack({ ...record, open }, event);
  if (open.phase === 'verify') return succeeded({ ...record, open }, event);
  return enterNextPhase(record, event.steps, event.at);
}

/** From here on the upgrade stands, whatever becomes of the apply's other edits. */
export function commit(
  record: LockedRecord<Running>,
  { manifest, steps, at }: Timed<'committed'>,
): LockedRecord {
  const upgrade = record.open.upgrade && ({ ...record.open.upgrade, stage: 'committed' } as const);
  const committed = withOpen(record, { upgrade, changed: true, hops: withHopCommitted(record.open.hops) });
  return enterNextPhase({ ...committed, manifest, rejectedUpgrade: undefined }, steps, at);
}

/**
 * The cluster is now as its stored manifest says, so the next hop begins as an operation does: with nothing changed,
 * and by waiting for the window.
 */
export function commitHop(
  record: LockedRecord<Running>,
  { manifest, rest, at }: Timed<'hopCommitted'>,
): LockedRecord {
  const { open, state, generation } = record;
  const committed = {
    ...withOpen(record, { plan: rest, changed: false, hops: withHopCommitted(open.hops) }),
    manifest,
    state: state === 'needs-attention' ? 'ready' : state,
    generation: generation + 1,
    changedAt: at,
    rejectedUpgrade: undefined,
    drift: undefined,
  } as const;
  return release(committed, { at });
}

function withHopCommitted(hops: Hops | undefined): Hops | undefined {
  if (!hops) return undefined;
  const { versions, current, committed } = hops;
  return {
    ...hops,
    committed: [...committed, current],
    current: versions[versions.indexOf(current) + 1] ?? current,
  };
}

/** A poll that could read the cluster ends the doubt about the last call. */
export function closePlan(record: LockedRecord<Settling>, event: Timed<'settled'>): LockedRecord {
  const { open } = record;
  const closed = { cursor: event.stepCount, batch: [], stepsReported: open.stepsReported + event.skipped };
  return withOpen(record, { ...closed, intent: event.wasRead ? undefined : open.intent, quietAt: undefined });
}

export function turnBack(record: LockedRecord<Settling>, { at }: Timed<'rollbackChosen'>): LockedRecord {
  const { desired, previous, upgrade, failure } = record.open;
  const swapped = workSchema.parse({ ...record.open, desired: upgrade?.from ?? previous, previous: desired });
  const lock = { ...afresh(record.open, at), power: record.power };
  return { ...record, open: { ...lock, ...swapped, failure, rollingBack: true, phase: 'plan-rollback' } };
}

export function beginRollbackSteps(
  record: LockedRecord<RollingBack>,
  { plan, steps, at }: Timed<'rollbackPlanned'>,
): LockedRecord {
  return enterNextPhase(withOpen(record, { plan, cursor: 0 }), steps, at);
}
