/** Checks the health and drift of a cluster that no operation has locked, with one poll. */
import type { Drift } from '../../model/drift.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { openSession, type DriverSession, type Observed } from '../drivers/session.ts';
import { flushCluster } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';
import { nextCheckAt } from '../scheduler/schedule.ts';
import type { Event } from '../workflow/events.ts';
import { transition } from '../workflow/transition.ts';
import { findDrift, reportDrift, willRepair, type Finding } from './drift.ts';
import { announceHealth } from './health.ts';
import { asStored, isConfirmed, observationOf } from './observation.ts';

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
  const { record: polled, finding } = await inspect(runtime, stored, manifest);
  const isBack = stored.state === 'gone' && polled.state === 'failed' && finding.status === 'in-sync';
  const found = isBack ? transition(polled, { type: 'reappeared', at: runtime.clock.now() }) : polled;
  return {
    ...(await reportDrift(runtime, found, manifest, finding)),
    needsRepair: willRepair(found, manifest, finding),
  };
}

async function inspect(
  runtime: Runtime,
  stored: ClusterRecord,
  manifest: Manifest,
): Promise<{ record: ClusterRecord; finding: Finding }> {
  let record: ClusterRecord | undefined;
  try {
    const session = await openSession(runtime, stored, manifest);
    const observed = await session.observeOwn();
    record = await withPoll(runtime, stored, { session, observed });
    if (observed) return { record, finding: await findDrift(session, observed, manifest) };
    const { status, reason } = record.health ?? {};
    return {
      record,
      finding:
        status === 'unknown' ? { status, fields: [], message: reason } : { status: 'gone', fields: [] },
    };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    record ??= await withPoll(runtime, stored, { error });
    return { record, finding: { status: 'unknown', fields: [], message: error.message } };
  }
}

/** The record after a poll that was made outside any operation. It is not saved yet. */
export async function withPoll(
  runtime: Runtime,
  record: ClusterRecord,
  poll: { session: DriverSession; observed: Observed | undefined } | { error: Error },
): Promise<ClusterRecord> {
  const { clock } = runtime;
  let event: Event;
  if ('error' in poll) event = { type: 'pollFailed', reason: poll.error.message };
  else if (poll.observed)
    event = await observationOf(runtime, record, poll.session, poll.observed, asStored(poll.session, record));
  else
    event = {
      type: 'notFound',
      vendor: poll.session.kind.title,
      isConfirmed: isConfirmed(record.missingSince, clock),
    };
  return transition(record, { ...event, at: clock.now() });
}

/** Returns false, and discards the findings, if an operation has begun meanwhile. */
export async function saveFindings(
  runtime: Runtime,
  record: ClusterRecord,
  { lifecycle }: Manifest,
): Promise<boolean> {
  const { clock, store } = runtime;
  const driftAt = nextCheckAt(record, lifecycle, clock, record.agenda?.driftAt);
  const changed = { ...record, agenda: { ...record.agenda, driftAt } };
  const saved = await store.clusters.save(announceHealth(changed, clock.now()));
  if (saved) await flushCluster(runtime, saved);
  return saved !== undefined;
}
