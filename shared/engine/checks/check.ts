/** Checks the health and drift of a cluster that no operation is working on, with one poll. */
import { SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { openSession, type Poll, type Present } from '../drivers/session.ts';
import { flushCluster } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';
import { nextCheckAt } from '../scheduler/schedule.ts';
import type { PollEvent } from '../workflow/events.ts';
import { transition } from '../workflow/transition.ts';
import { findDrift, reportDrift, type Checked, type Finding } from './drift.ts';
import { announceHealth } from './health.ts';
import { asStored, isConfirmed, observationOf } from './observation.ts';
import { announceSupport } from './support.ts';

export async function checkCluster(
  runtime: Runtime,
  stored: ClusterRecord,
  manifest: Manifest,
): Promise<Checked> {
  const { record: polled, result, error } = await inspect(runtime, stored, manifest, findDrift);
  const finding = result ?? unseenFinding(polled, error);
  const isBack = stored.state === 'gone' && polled.state === 'failed' && finding.status === 'in-sync';
  const found = isBack ? transition(polled, { type: 'reappeared', at: runtime.clock.now() }) : polled;
  return reportDrift(runtime, found, manifest, finding);
}

function unseenFinding({ health }: ClusterRecord, error: Error | undefined): Finding {
  if (!error && health?.status !== 'unknown') return { status: 'gone', fields: [] };
  return { status: 'unknown', fields: [], message: error?.message ?? health?.reason };
}

/** Polls the cluster, and examines it if it is there. Returns the record after the poll, which is not saved yet. */
export async function inspect<Result>(
  runtime: Runtime,
  stored: ClusterRecord,
  manifest: Manifest,
  examine: (poll: Present, manifest: Manifest) => Promise<Result>,
  seconds?: number,
): Promise<{ record: ClusterRecord; result?: Result; error?: SlipwayError }> {
  let record: ClusterRecord | undefined;
  try {
    const poll = await (await openSession(runtime, stored, manifest, { seconds })).poll();
    record = await withPoll(runtime, stored, poll);
    return { record, result: poll.observed && (await examine(poll, manifest)) };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { record: record ?? (await withPoll(runtime, stored, error)), error };
  }
}

/** The record after a poll that was made outside any operation. It is not saved yet. */
export async function withPoll(
  runtime: Runtime,
  record: ClusterRecord,
  poll: Poll | Error,
): Promise<ClusterRecord> {
  const { clock } = runtime;
  const after = (event: PollEvent): ClusterRecord => transition(record, { ...event, at: clock.now() });
  if (poll instanceof Error) return after({ type: 'pollFailed', reason: poll.message });
  if (poll.observed) return after(await observationOf(runtime, record, poll, asStored(poll.session, record)));
  const vendor = poll.session.kind.title;
  return after({ type: 'notFound', vendor, isConfirmed: isConfirmed(record.missingSince, clock) });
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
  const saved = await store.clusters.save(announceSupport(announceHealth(changed, clock.now()), clock.now()));
  if (saved) await flushCluster(runtime, saved);
  return saved !== undefined;
}
