/** What a poll leaves on the cluster's record, whether an operation, a plan or a check made it. */
import type { Clock } from '../../model/clock.ts';
import type { Power, Progress } from '../../model/driver.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { HealthStatus } from '../../model/health.ts';
import { versionOf, type Spec } from '../../model/kind.ts';
import type { ClusterRecord } from '../../store/records.ts';
import type { DriverSession, Observed } from '../drivers/session.ts';
import { noteHealth } from './health.ts';
import { SETTLE_SECONDS } from '../phases/polling.ts';
import type { Runtime } from '../runtime.ts';

export type Edit = (record: ClusterRecord) => void;

/** What health is judged by. */
export interface Standard {
  readonly spec: Spec;
  readonly power: Power;
}

export interface Verdict {
  readonly status: HealthStatus;
  readonly reason?: string;
  /** The driver says that it will not recover by itself. */
  readonly hasFailed?: boolean;
}

/** For a session that was opened for a change: the cluster is judged as it is stored. */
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

/** Stores the outputs, and returns the edit that puts them, the health and the version on the record. */
export async function noteFound(
  { store, clock }: Runtime,
  { name, outputs: stored }: ClusterRecord,
  session: DriverSession,
  observed: Observed,
  standard?: Standard,
): Promise<Edit> {
  const now = clock.now();
  const { masking, kind } = session;
  const { status, reason } = await checkHealth(session, observed, standard);
  const outputs = await store.documents.put(name, masking.conceal(observed.outputs), stored);
  const runningVersion = masking.conceal(observed.version ?? versionOf(kind, observed.spec));
  return (record) => {
    Object.assign(record, { outputs, runningVersion, observedAt: now, missingSince: undefined });
    noteHealth(record, status, reason, now);
    if (record.state === 'gone') record.state = record.stateBeforeGone ?? 'failed';
    record.stateBeforeGone = undefined;
  };
}

/** One not-found is a claim. It is believed when it is repeated after the settling time, with no sighting between. */
export function isConfirmed(missingSince: number | undefined, clock: Clock): boolean {
  return missingSince !== undefined && clock.secondsSince(missingSince) >= SETTLE_SECONDS;
}

export function noteNotFound(record: ClusterRecord, vendor: string, isGone: boolean, now: number): void {
  record.missingSince ??= now;
  if (!isGone && record.state !== 'gone') {
    const reason = `${vendor} reports that the cluster does not exist. That is not confirmed yet.`;
    return noteHealth(record, 'unknown', reason, now);
  }
  noteHealth(record, 'unhealthy', `${vendor} does not have the cluster.`, now);
  record.runningVersion = undefined;
  // One that was never seen cannot have been deleted.
  if (record.vendorId === undefined) return;
  if (record.state === 'ready' || record.state === 'needs-attention') record.stateBeforeGone = record.state;
  record.state = 'gone';
}
