/** What every phase works with, and the moves that take an operation from one phase to the next. */
import { findKind } from '../../model/kind.ts';
import { FORWARD_PHASES, isStepPhase, ROLLBACK_PHASES, type Phase } from '../../model/phases.ts';
import type { Step } from '../../model/plan.ts';
import type { Ending, Failure, LockedRecord, OpenOperation } from '../../store/records.ts';
import type { Lease } from '../operations/lease.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest } from '../stored.ts';

export interface Run {
  readonly runtime: Runtime;
  readonly lease: Lease;
}

/** One turn of a phase. It either moves the record to another phase, or answers how many seconds to wait. */
export type PhaseWork = (run: Run) => Promise<number | undefined>;

export function trackOf(open: OpenOperation): readonly Phase[] {
  return open.rollingBack ? ROLLBACK_PHASES : FORWARD_PHASES[open.machine];
}

export function enter({ open }: LockedRecord, phase: Phase, now: number): void {
  Object.assign(open, {
    phase,
    phaseSince: now,
    progress: undefined,
    soak: undefined,
    pausedUntil: undefined,
  });
  Object.assign(open, { troubleSince: undefined, missingSince: undefined, unhealthySince: undefined });
  Object.assign(open, { resumes: 0, resumeAt: undefined });
}

/** Moves on, past phases that have no steps. */
export function enterNextPhase(record: LockedRecord, steps: readonly Step[], now: number): void {
  const { open } = record;
  const track = trackOf(open);
  const next = track
    .slice(track.indexOf(open.phase) + 1)
    .find((phase) => !isStepPhase(phase) || steps[open.cursor]?.phase === phase);
  if (next === undefined) throw new Error(`Nothing follows the ${open.phase} phase.`);
  enter(record, next, now);

  if (next !== 'provision') return;
  if (open.type === 'replace') {
    record.memory = undefined;
    open.previous = undefined;
  }
  if (open.previous === undefined) {
    // A new cluster begins here. If it is left half made, this is the spec that a delete needs.
    Object.assign(record, { manifest: open.desired, power: 'running' });
    clearCluster(record);
    if (record.state !== 'absent') record.state = 'failed';
  }
}

/** From here on the upgrade may have had an effect, and `slipway rollback` knows what to take back. */
export function beginUpgrade(record: LockedRecord): void {
  const { upgrade, previous, desired } = record.open;
  if (upgrade?.stage !== 'planned' || previous === undefined || desired === undefined) return;
  upgrade.stage = 'begun';
  record.lastUpgrade = { from: upgrade.from ?? previous, to: desired };
}

/** Leaves the way ahead. The settle phase decides what follows. */
export function halt(record: LockedRecord, failure: Failure, now: number): void {
  const { open } = record;
  if (open.rollingBack) open.rollbackFailure = failure;
  else open.failure = failure;
  enter(record, 'settle', now);
}

export function cancellation(open: OpenOperation): Failure | undefined {
  if (open.cancelledBy === undefined || open.rollingBack) return undefined;
  return { cause: 'cancel', message: `Cancelled by ${open.cancelledBy}.` };
}

/** Fixes the outcome. All that is left is to record it and unlock. */
export function conclude(record: LockedRecord, ending: Omit<Ending, 'at'>, now: number): void {
  if (record.open.changed || record.open.hasPostponedExpiry) {
    record.generation += 1;
    record.changedAt = now;
  }
  record.open.ending = { ...ending, at: now };
  enter(record, 'finish', now);
}

/** Stores what the operation aimed at. */
export function storeDesired(record: LockedRecord): void {
  const { open } = record;
  open.changed ||=
    record.state === 'absent' || record.manifest !== open.desired || record.power !== open.power;
  record.manifest = open.desired;
  record.power = open.power;
}

/** A vault from before the record named one is known only by its kind. */
export async function hasVault({ runtime, lease }: Run): Promise<boolean> {
  const { name, manifest, vault } = lease.record;
  const stored = await readOptionalManifest(runtime, name, manifest);
  const kind = stored && findKind(runtime.kinds, stored.kind);
  return vault !== undefined || kind?.requires?.vault === true;
}

/** Drops all that was known of the cluster. Its history stays. */
export function letGo(record: LockedRecord, deletesVault: boolean = record.vault !== undefined): void {
  clearCluster(record);
  Object.assign(record, { manifest: undefined, memory: undefined, vault: undefined });
  Object.assign(record, { announcedHealth: undefined, state: 'absent', power: 'running' });
  record.open.deletesVault = deletesVault;
}

/** What was true of one cluster at the vendor, and says nothing of the next. */
function clearCluster(record: LockedRecord): void {
  Object.assign(record, { vendorId: undefined, lastUpgrade: undefined, rejectedUpgrade: undefined });
  Object.assign(record, { outputs: undefined, runningVersion: undefined, observedAt: undefined });
  Object.assign(record, { health: undefined, missingSince: undefined, stateBeforeGone: undefined });
}
