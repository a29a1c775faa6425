/** Turns a poll into health, outputs and a running version. Operations, plans and checks all use this. */
import type { Clock } from '../../model/clock.ts';
import type { Power, Progress } from '../../model/driver.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { HealthStatus } from '../../model/health.ts';
import { versionOf, type Spec } from '../../model/kind.ts';
import type { ClusterRecord } from '../../store/records.ts';
import type { DriverSession, Observed } from '../drivers/session.ts';
import { SETTLE_SECONDS } from '../polling.ts';
import type { Runtime } from '../runtime.ts';
import type { Event } from '../workflow/events.ts';

/** The spec and power state that health is checked against. */
export interface Standard {
  readonly spec: Spec;
  readonly power: Power;
}

export interface Verdict {
  readonly status: HealthStatus;
  readonly reason?: string;
  /** The driver reports that the cluster will not recover by itself. */
  readonly hasFailed?: boolean;
}

/** Checks health against the stored spec, in a session that was opened with a new one. */
export function asStored({ context }: DriverSession, { power }: ClusterRecord): Standard {
  return { spec: context.previous ?? context.spec, power };
}

export async function checkHealth(
  session: DriverSession,
  observed: Observed,
  { spec, power }: Standard = session.context,
): Promise<Verdict> {
  let health: Progress;
  try {
    health = await session.call(() => session.driver.health({ ...session.context, spec, power, observed }));
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { status: 'unknown', reason: error.message };
  }
  if (health.status === 'done') return { status: 'healthy' };
  if (health.status === 'failed')
    return { status: 'unhealthy', reason: session.message(health.reason), hasFailed: true };
  return { status: health.isBusy ? 'unknown' : 'unhealthy', reason: session.message(health.progress) };
}

/** Stores the outputs. Returns the event that puts outputs, health and running version on the record. */
export async function observationOf(
  { store }: Runtime,
  { name, outputs: stored }: ClusterRecord,
  session: DriverSession,
  observed: Observed,
  standard?: Standard,
): Promise<Event<'observed'>> {
  const { masking, kind } = session;
  return {
    type: 'observed',
    health: await checkHealth(session, observed, standard),
    outputs: await store.documents.put(name, masking.conceal(observed.outputs), stored),
    runningVersion: masking.conceal(observed.version ?? versionOf(kind, observed.spec)),
  };
}

/**
 * A single not-found may be wrong. It is confirmed if it repeats after the settling time, with the cluster not seen
 * between.
 */
export function isConfirmed(missingSince: number | undefined, clock: Clock): boolean {
  return missingSince !== undefined && clock.secondsSince(missingSince) >= SETTLE_SECONDS;
}
