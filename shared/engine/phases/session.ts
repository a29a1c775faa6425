/** An operation's driver session, and what its polls leave on the record. */
import type { Power } from '../../model/driver.ts';
import { findKind } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import { isLastHop } from '../../store/open-operation.ts';
import { isConfirmed, observationOf, type Standard } from '../checks/observation.ts';
import { openSession, type DriverSession, type Poll } from '../drivers/session.ts';
import type { Lease } from '../operations/lease.ts';
import { alreadyManaged } from '../policy/guards.ts';
import { CONFIRM_SECONDS } from '../polling.ts';
import type { Runtime } from '../runtime.ts';
import { readManifest, readOptionalManifest } from '../stored.ts';
import type { PollEvent } from '../workflow/events.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';

/** Polls that fail in between let the settling time pass, and must not confirm a not-found by themselves. */
const LEAST_NOT_FOUNDS = 4;

export interface Run {
  readonly runtime: Runtime;
  readonly lease: Lease;
}

interface Manifests {
  readonly desired: Manifest;
  readonly previous: Manifest | undefined;
}

export async function manifestsOf({ runtime, lease }: Run): Promise<Manifests> {
  const { name, open } = lease.record;
  if (open.desired === undefined) throw new Error(`Operation ${open.id} has not been planned.`);
  const desired = await readManifest(runtime, name, open.desired);
  const previous = await readOptionalManifest(runtime, name, open.previous);
  return open.rollingBack && previous ? forRollback(desired, previous) : { desired, previous };
}

/** A rollback aims at the old spec, under the policy that the upgrade came with. Protection on either side holds. */
export function forRollback(old: Manifest, upgraded: Manifest): Manifests {
  const isProtected = old.lifecycle.deletion_protection || upgraded.lifecycle.deletion_protection;
  const lifecycle = { ...upgraded.lifecycle, deletion_protection: isProtected };
  return { desired: { ...old, lifecycle }, previous: upgraded };
}

/** Whether the cluster at the vendor is the one that the operation is taking away. */
export function isRemoving({ lease }: Run): boolean {
  const { type, phase } = lease.record.open;
  return phase === 'teardown' || OPERATION_TYPES[type].verifies === 'gone';
}

export async function sessionOf(run: Run, manifests?: Manifests, power?: Power): Promise<DriverSession> {
  const { runtime, lease } = run;
  const { desired, previous } = manifests ?? (await manifestsOf(run));
  const { open } = lease.record;
  return openSession(runtime, lease.record, isRemoving(run) ? (previous ?? desired) : desired, {
    previous,
    power: power ?? open.power,
    flags: open.flags,
    isMidway: !isLastHop(open.hops),
    toleratesMissingSecrets: isRemoving(run),
    save: (saved) => lease.apply({ type: 'driverStateSaved', saved }),
  });
}

/** While a not-found is unconfirmed it returns the seconds to wait, and the caller must do nothing else. */
export async function pollCluster(run: Run, session: DriverSession): Promise<Poll | number> {
  const poll = await session.poll();
  return (await confirmAbsence(run, poll)) ?? poll;
}

/** Every observation that an operation acts on goes through this. It returns the seconds to wait, if any. */
export async function confirmAbsence(run: Run, poll: Poll): Promise<number | undefined> {
  const { lease } = run;
  const { clock } = run.runtime;
  const { state, open } = lease.record;
  const { kind, driver, context } = poll.session;
  if (poll.observed) return lease.apply({ type: 'progressed', progress: { missingSince: undefined } });
  if (isRemoving(run) && (await poll.session.call(() => driver.sawRemoval?.(context))) === true)
    return undefined;
  const couldExist = state !== 'absent' || open.changed;
  const earlier = open.missingSince === undefined ? 0 : (open.notFounds ?? 0);
  const notFounds = Math.min(earlier + 1, LEAST_NOT_FOUNDS);
  if (!couldExist || (isConfirmed(open.missingSince, clock) && notFounds === LEAST_NOT_FOUNDS))
    return undefined;

  await lease.apply(notFounds === 1 && { type: 'notFound', vendor: kind.title, isConfirmed: false }, {
    type: 'progressed',
    progress: {
      missingSince: open.missingSince ?? clock.now(),
      notFounds,
      progress: `Confirming that ${kind.title} no longer has the cluster.`,
      soak: open.soak && { earned: open.soak.earned },
    },
  });
  return CONFIRM_SECONDS;
}

/** The event for an observation, or for a confirmed absence. It claims a vendor's id that is new to the record. */
export async function eventOfPoll(
  { runtime, lease }: Run,
  poll: Poll,
  standard?: Standard,
): Promise<PollEvent> {
  const { name, vendorId, open } = lease.record;
  const { kind } = poll.session;
  if (!poll.observed) return { type: 'notFound', vendor: kind.title, isConfirmed: true };
  const { id } = poll.observed;
  const rival = id === vendorId ? undefined : await runtime.store.clusters.claim(kind.name, id, name);
  if (rival !== undefined && open.type === 'import')
    throw await alreadyManaged(runtime, poll.session.manifest, id, rival);
  return { ...(await observationOf(runtime, lease.record, poll, standard)), vendorId: id };
}

/** A vault from before the record named one is known only by its kind. */
export async function hasVault({ runtime, lease }: Run): Promise<boolean> {
  const { name, manifest, vault } = lease.record;
  const stored = await readOptionalManifest(runtime, name, manifest);
  return vault !== undefined || findKind(runtime.kinds, stored?.kind)?.requires?.vault === true;
}
