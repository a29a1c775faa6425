/** One poll of a cluster that no operation holds, for its health and its drift. */
import type { Drift } from '../../model/drift.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { openStored, type DriverSession, type Observed } from '../drivers/session.ts';
import { flushCluster } from '../events.ts';
import { announceHealth, noteHealth } from './health.ts';
import { asStored, isConfirmed, noteFound, noteNotFound } from './observation.ts';
import type { Runtime } from '../runtime.ts';
import { nextCheckAt } from '../scheduler/schedule.ts';
import { findDrift, reportDrift, willRepair, type Finding } from './drift.ts';

export interface Checked {
  /** A copy of the record with the findings on it. It is not saved yet. */
  readonly record: ClusterRecord;
  readonly drift: Drift;
  readonly needsRepair: boolean;
}

export async function checkCluster(
  runtime: Runtime,
  stored: ClusterRecord,
  manifest: Manifest,
): Promise<Checked> {
  const record = { ...stored };
  const finding = await inspect(runtime, record, manifest);
  if (stored.state === 'gone' && record.state === 'failed' && finding.status === 'in-sync')
    record.state = 'ready';
  const drift = await reportDrift(runtime, record, manifest, finding);
  return { record, drift, needsRepair: willRepair(record, manifest, finding) };
}

async function inspect(runtime: Runtime, record: ClusterRecord, manifest: Manifest): Promise<Finding> {
  let isObserved = false;
  try {
    const session = await openStored(runtime, record, manifest);
    const observed = await session.observeOwn();
    await notePoll(runtime, record, session, observed);
    isObserved = true;
    if (observed) return await findDrift(session, observed, manifest);
    const { status, reason } = record.health ?? {};
    return status === 'unknown' ? { status, fields: [], message: reason } : { status: 'gone', fields: [] };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    if (!isObserved) noteHealth(record, 'unknown', error.message, runtime.clock.now());
    return { status: 'unknown', fields: [], message: error.message };
  }
}

/** Edits `record`, for a poll that was made outside any operation. */
export async function notePoll(
  runtime: Runtime,
  record: ClusterRecord,
  session: DriverSession,
  observed: Observed | undefined,
): Promise<void> {
  const { clock } = runtime;
  if (!observed)
    return noteNotFound(record, session.kind.title, isConfirmed(record.missingSince, clock), clock.now());
  (await noteFound(runtime, record, session, observed, asStored(session, record)))(record);
}

/** Returns false if an operation has begun meanwhile. The findings are then rightly thrown away. */
export async function saveFindings(
  runtime: Runtime,
  record: ClusterRecord,
  { lifecycle }: Manifest,
): Promise<boolean> {
  const { clock, store } = runtime;
  const driftAt = nextCheckAt(record, lifecycle, clock, record.agenda?.driftAt);
  const changed = { ...record, agenda: { ...record.agenda, driftAt } };
  announceHealth(changed, clock.now());
  const saved = await store.clusters.save(changed);
  if (saved) await flushCluster(runtime, saved);
  return saved !== undefined;
}
