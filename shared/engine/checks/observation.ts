/** Turns a poll into health, outputs and a running version. Operations, plans and checks all use this. */
import type { Clock } from '../../model/clock.ts';
import { SlipwayError } from '../../model/errors.ts';
import { versionOf } from '../../model/kind.ts';
import type { ClusterRecord, StoredHealth } from '../../store/records.ts';
import type { DriverSession, Present } from '../drivers/session.ts';
import { orError } from '../errors.ts';
import { SETTLE_SECONDS } from '../polling.ts';
import type { Runtime } from '../runtime.ts';
import type { Event } from '../workflow/events.ts';

/** The spec and power state that health is checked against. */
export type Standard = Pick<DriverSession['context'], 'spec' | 'power'>;

export interface Verdict extends Pick<StoredHealth, 'status' | 'reason'> {
  /** The driver reports that the cluster will not recover by itself. */
  readonly hasFailed?: boolean;
}

/** Checks health against the stored spec, in a session that was opened with a new one. */
export function asStored({ context }: DriverSession, { power }: ClusterRecord): Standard {
  return { spec: context.previous ?? context.spec, power };
}

export async function checkHealth({ session, observed }: Present, standard?: Standard): Promise<Verdict> {
  const { spec, power } = standard ?? session.context;
  const input = { ...session.context, spec, power, observed };
  const health = await orError(session.call(() => session.driver.health(input)));
  if (health instanceof SlipwayError) return { status: 'unknown', reason: health.message };
  if (health.status === 'done') return { status: 'healthy' };
  if (health.status === 'failed')
    return { status: 'unhealthy', reason: session.message(health.reason), hasFailed: true };
  return { status: health.isBusy ? 'unknown' : 'unhealthy', reason: session.message(health.progress) };
}

/** Stores the outputs. Returns the event that puts outputs, health and running version on the record. */
export async function observationOf(
  { store }: Runtime,
  { name, outputs: stored }: ClusterRecord,
  poll: Present,
  standard?: Standard,
): Promise<Event<'observed'>> {
  const { session, observed } = poll;
  const { masking, kind } = session;
  return {
    type: 'observed',
    health: await checkHealth(poll, standard),
    outputs: await store.documents.put(name, masking.forDisplay(observed.outputs), stored),
    runningVersion: masking.conceal(observed.version ?? versionOf(kind, observed.spec)),
    supportEndsAt: observed.supportEndsAt,
    rollbackUntil: observed.rollbackUntil,
  };
}

/**
 * A single not-found may be wrong. It is confirmed if it repeats after the settling time, with the cluster not seen
 * between.
 */
export function isConfirmed(missingSince: number | undefined, clock: Clock): boolean {
  return missingSince !== undefined && clock.secondsSince(missingSince) >= SETTLE_SECONDS;
}
