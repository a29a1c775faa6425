/** What every phase works with, and the moves that take an operation from one phase to the next. */
import { loadKindIfKnown } from '../model/kind.ts';
import type { Manifest } from '../model/manifest.ts';
import { FORWARD_PHASES, isStepPhase, ROLLBACK_PHASES, type Phase } from '../model/phases.ts';
import type { Step } from '../model/plan.ts';
import type { Ending, Failure, LockedRecord, OpenOperation } from '../store/records.ts';
import { DriverSession, type Observed } from './driver-session.ts';
import { alreadyManaged } from './guards.ts';
import type { Lease } from './lease.ts';
import { isConfirmed, noteFound, noteNotFound, type Standard } from './observation.ts';
import { CONFIRM_SECONDS } from './polling.ts';
import type { Runtime } from './runtime.ts';
import { readManifest, readOptionalManifest } from './stored.ts';

/** Polls that fail in between let the settling time pass, and must not confirm a not-found by themselves. */
const LEAST_NOT_FOUNDS = 4;

export interface Run {
  readonly runtime: Runtime;
  readonly lease: Lease;
}

/** One turn of a phase. It either moves the record to another phase, or answers how many seconds to wait. */
export type PhaseWork = (run: Run) => Promise<number | undefined>;

export interface Manifests {
  readonly desired: Manifest;
  readonly previous: Manifest | undefined;
}

export async function manifestsOf({ runtime, lease }: Run): Promise<Manifests> {
  const { name, open } = lease.record;
  if (open.desired === undefined) throw new Error(`Operation ${open.id} has not been planned.`);
  const desired = await readManifest(runtime, name, open.desired);
  const previous = await readOptionalManifest(runtime, name, open.previous);
  return open.rollingBack && previous ? rollingBack(desired, previous) : { desired, previous };
}

/** A rollback aims at the old spec, under the policy that the upgrade came with. Protection on either side holds. */
export function rollingBack(old: Manifest, upgraded: Manifest): Manifests {
  const isProtected = old.lifecycle.deletion_protection || upgraded.lifecycle.deletion_protection;
  const lifecycle = { ...upgraded.lifecycle, deletion_protection: isProtected };
  return { desired: { ...old, lifecycle }, previous: upgraded };
}

export async function openSession(run: Run, manifests?: Manifests): Promise<DriverSession> {
  const { runtime, lease } = run;
  const { desired, previous } = manifests ?? (await manifestsOf(run));
  const { open } = lease.record;
  const isRemoving = open.type === 'delete' || open.phase === 'teardown';
  return DriverSession.open(runtime, {
    manifest: isRemoving ? (previous ?? desired) : desired,
    previous,
    record: lease.record,
    power: open.power,
    flags: open.flags,
    toleratesMissingSecrets: isRemoving,
    save: (state) => lease.update((record) => void Object.assign(record, state)),
  });
}

/**
 * Call it with every observation that an operation acts on. While the vendor's not-found is unconfirmed it
 * returns the seconds to wait, and the caller must do nothing else.
 */
export async function confirmAbsence(
  { runtime: { clock }, lease }: Run,
  { kind }: DriverSession,
  observed: Observed | undefined,
): Promise<number | undefined> {
  const { state, open } = lease.record;
  if (observed) await lease.update((record) => void (record.open.missingSince = undefined));
  const couldExist = state !== 'absent' || open.changed;
  const notFounds = Math.min(
    open.missingSince === undefined ? 1 : (open.notFounds ?? 0) + 1,
    LEAST_NOT_FOUNDS,
  );
  if (observed || !couldExist || (isConfirmed(open.missingSince, clock) && notFounds === LEAST_NOT_FOUNDS))
    return undefined;
  await lease.update((record) => {
    if (notFounds === 1) noteNotFound(record, kind.title, false, clock.now());
    record.open.missingSince ??= clock.now();
    record.open.notFounds = notFounds;
    record.open.progress = `Confirming that ${kind.title} no longer has the cluster.`;
    if (record.open.soak) record.open.soak.healthyAt = undefined;
  });
  return CONFIRM_SECONDS;
}

/** Returns the edit that notes an observation, or a confirmed absence, on the record. */
export async function noteObservation(
  { runtime, lease }: Run,
  session: DriverSession,
  observed: Observed | undefined,
  standard?: Standard,
): Promise<(record: LockedRecord) => void> {
  const { name, vendorId } = lease.record;
  if (!observed) return (record) => noteNotFound(record, session.kind.title, true, runtime.clock.now());
  const rival =
    observed.id === vendorId
      ? undefined
      : await runtime.store.clusters.claim(session.kind.name, observed.id, name);
  if (rival !== undefined && lease.record.open.type === 'import') throw alreadyManaged(observed.id, rival);
  const note = await noteFound(runtime, lease.record, session, observed, standard);
  return (record) => {
    note(record);
    record.vendorId = observed.id;
  };
}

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
  const kind = stored && (await loadKindIfKnown(runtime.kinds, stored.kind));
  return vault !== undefined || kind?.keepsSecrets === true;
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
