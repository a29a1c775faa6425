/** What every phase works with, and the moves that take an operation from one phase to the next. */
import { loadKindIfKnown } from '../model/kind.ts';
import type { Manifest } from '../model/manifest.ts';
import { FORWARD_PHASES, isStepPhase, ROLLBACK_PHASES, type Phase } from '../model/phases.ts';
import type { Step } from '../model/plan.ts';
import type { Ending, Failure, LockedRecord, OpenOperation } from '../store/records.ts';
import { DriverSession, type Observed } from './driver-session.ts';
import { alreadyManaged } from './guards.ts';
import type { Lease } from './lease.ts';
import type { Runtime } from './runtime.ts';
import { readManifest, readMapping, readOptionalManifest } from './stored.ts';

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
  // A rollback aims at the old spec, but under the policy that the upgrade came with.
  return {
    desired: open.rollingBack && previous ? { ...desired, lifecycle: previous.lifecycle } : desired,
    previous,
  };
}

export async function openSession(run: Run, manifests?: Manifests): Promise<DriverSession> {
  const { runtime, lease } = run;
  const { name, marker, memory, open } = lease.record;
  const { desired, previous } = manifests ?? (await manifestsOf(run));
  const isRemoving = open.type === 'delete' || open.phase === 'teardown';
  return DriverSession.open(runtime, {
    manifest: isRemoving ? (previous ?? desired) : desired,
    previous,
    marker,
    power: open.power,
    flags: open.flags,
    memory: await readMapping(runtime, name, memory),
    toleratesMissingSecrets: isRemoving,
    saveMemory: (remembered) =>
      lease.update(async (record) => {
        record.memory = await runtime.store.documents.put(name, remembered);
      }),
  });
}

/** Stores what a look found, and answers the edit that notes it on the record. */
export async function noteSighting(
  { runtime, lease }: Run,
  session: DriverSession,
  observed: Observed | undefined,
): Promise<(record: LockedRecord) => void> {
  const { name, vendorId } = lease.record;
  if (!observed) {
    return (record) => {
      if (record.vendorId !== undefined) record.state = 'gone';
    };
  }
  const rival =
    observed.id === vendorId
      ? undefined
      : await runtime.store.clusters.claim(session.kind.name, observed.id, name);
  if (rival !== undefined && lease.record.open.type === 'import') throw alreadyManaged(observed.id, rival);
  const outputs = await runtime.store.documents.put(name, session.masking.conceal(observed.outputs));
  return (record) => {
    record.vendorId = observed.id;
    record.outputs = outputs;
    if (record.state === 'gone') record.state = 'failed';
  };
}

export function trackOf({ rollingBack, machine }: OpenOperation): readonly Phase[] {
  return rollingBack ? ROLLBACK_PHASES : FORWARD_PHASES[machine];
}

export function enter({ open }: LockedRecord, phase: Phase, now: number): void {
  open.phase = phase;
  open.phaseSince = now;
  open.progress = undefined;
  open.healthySince = undefined;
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
    Object.assign(record, {
      vendorId: undefined,
      outputs: undefined,
      lastUpgrade: undefined,
      rejectedUpgrade: undefined,
    });
    if (record.state !== 'absent') record.state = 'failed';
  }
}

/** Leaves the way ahead. The settle phase decides what follows. */
export function halt(record: LockedRecord, failure: Failure, now: number): void {
  const { open } = record;
  if (open.rollingBack) open.rollbackFailure = failure;
  else open.failure = failure;
  enter(record, 'settle', now);
}

export function cancellation({ cancelledBy, rollingBack }: OpenOperation): Failure | undefined {
  if (cancelledBy === undefined || rollingBack) return undefined;
  return { cause: 'cancel', message: `Cancelled by ${cancelledBy}.` };
}

/** Fixes the outcome. All that is left is to record it and unlock. */
export function conclude(record: LockedRecord, ending: Omit<Ending, 'at'>, now: number): void {
  if (record.open.changed) record.generation += 1;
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

/** Goes before `letGo`, which drops what it takes to know that there is a vault. */
export async function emptyVault({ runtime, lease }: Run): Promise<void> {
  const { name, marker, manifest } = lease.record;
  const stored = await readOptionalManifest(runtime, name, manifest);
  if (stored && (await loadKindIfKnown(runtime.kinds, stored.kind))?.keepsSecrets)
    await runtime.store.vaults.delete(marker);
}

/** Drops all that was known of the cluster. Its history stays. */
export function letGo(record: LockedRecord): void {
  Object.assign(record, { manifest: undefined, memory: undefined, outputs: undefined, vendorId: undefined });
  Object.assign(record, {
    lastUpgrade: undefined,
    rejectedUpgrade: undefined,
    state: 'absent',
    power: 'running',
  });
}
