/** An operation's driver session, and what its polls leave on the record. */
import type { Manifest } from '../../model/manifest.ts';
import type { LockedRecord } from '../../store/records.ts';
import { DriverSession, type Observed } from '../drivers/session.ts';
import { alreadyManaged } from '../policy/guards.ts';
import { isConfirmed, noteFound, noteNotFound, type Standard } from '../checks/observation.ts';
import { CONFIRM_SECONDS } from './polling.ts';
import type { Run } from './run.ts';
import { readManifest, readOptionalManifest } from '../stored.ts';

/** Polls that fail in between let the settling time pass, and must not confirm a not-found by themselves. */
const LEAST_NOT_FOUNDS = 4;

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
