/** Runs what is due for one cluster now. Runs that were missed are not replayed. */
import { isoTime } from '../../model/clock.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import { HOUR_MS } from '../../model/milliseconds.ts';
import {
  expiryDueAt,
  isRunning,
  waitingChangeOf,
  type ClusterRecord,
  type Policy,
  type Request,
  type Schedule,
  type WaitingRecord,
} from '../../store/records.ts';
import { checkCluster, saveFindings } from '../checks/check.ts';
import { submit } from '../operations/submit.ts';
import { flushCluster, withEvent } from '../outbox.ts';
import { describeWaiting } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest } from '../stored.ts';
import { nextBackup, withMissedBackup } from './backups.ts';
import { pruneBackups } from './retention.ts';
import { expiryFor } from './schedule.ts';
import { latestEdge, millisecondsOf, nextEdge } from './times.ts';

interface Due {
  readonly runtime: Runtime;
  readonly record: ClusterRecord;
  readonly schedule: Schedule;
  readonly manifest: Manifest;
  readonly now: number;
}

export async function runDue(runtime: Runtime, cluster: string): Promise<void> {
  const record = await runtime.store.clusters.get(cluster);
  // A running operation sets a new schedule when it ends, and keeps whatever is overdue.
  if (!record?.agenda || isRunning(record)) return;
  const schedule = record.agenda;
  const now = runtime.clock.now();
  const isDue = (at: number | undefined): boolean => at !== undefined && at <= now;

  const manifest = await appliedManifest(runtime, record);
  if (!manifest) {
    if (isDue(schedule.purgeAt)) await purge(runtime, record);
    return;
  }
  // One policy at a time, as most start an operation. Later ticks run the rest.
  const due = { runtime, record, schedule, manifest, now };
  const change = waitingChangeOf(record);
  if (isDue(expiryDueAt(record))) await (change ? holdExpiry(due, change) : expire(due));
  else if (isDue(schedule.backup?.at) && !isAboutToStart(schedule, now)) await backUp(due);
  else if (isDue(schedule.sleep?.at)) await sleep(due);
  else if (isDue(schedule.pruneAt)) await prune(due);
  else if (isDue(schedule.driftAt)) await checkDrift(due);
}

async function expire(due: Due): Promise<void> {
  const { record, schedule, manifest, now } = due;
  const { expiry } = schedule;
  if (!expiry || !manifest.lifecycle.expiry) return;
  if (expiry.warnAt === undefined) {
    await request(due, 'expiry', expiry.at, { verb: 'delete' });
    // If the delete fails, it is tried again in an hour.
    return amend(
      due,
      (stored) => stored.expiry?.at === expiry.at && Object.assign(stored.expiry, { at: now + HOUR_MS }),
    );
  }
  // The notice period starts at the warning, even if the warning is late.
  const at = Math.max(expiry.at, now + millisecondsOf(manifest.lifecycle.expiry.warn_before));
  const agenda = { ...schedule, claimedUntil: undefined, expiry: { policy: expiry.policy, at } };
  const [cluster, expiresAt] = [record.name, isoTime(at)];
  const summary = `${cluster} expires, and will be deleted, at ${expiresAt}.`;
  const event = { type: 'expiry.near', cluster, expiresAt, summary, needsPerson: true } as const;
  await saveAndPublish(due, withEvent({ ...record, agenda }, event, now));
}

/** The change may be what puts the expiry off, so the expiry waits for it. That is said once. */
async function holdExpiry(due: Due, change: WaitingRecord): Promise<void> {
  const { record, schedule, manifest, now } = due;
  // The change may have stored a later expiry already.
  const expiry = expiryFor(record, manifest.lifecycle, now);
  const agenda = { ...schedule, claimedUntil: undefined, expiry };
  if (!expiry || (expiry.warnAt ?? expiry.at) > now) return saveAndPublish(due, { ...record, agenda });

  const [cluster, expiresAt, waitsFor] = [record.name, isoTime(expiry.at), change.open.id];
  const summary = `${cluster} is due to expire at ${expiresAt}, but is kept until the end of ${describeWaiting(change)}.`;
  const event = { type: 'expiry.held', cluster, expiresAt, waitsFor, summary, needsPerson: true } as const;
  const held = { ...record, agenda: { ...agenda, expiry: { ...expiry, heldBy: waitsFor } } };
  await saveAndPublish(due, withEvent(held, event, now));
}

async function saveAndPublish({ runtime }: Due, record: ClusterRecord): Promise<void> {
  const saved = await runtime.store.clusters.save(record);
  if (saved) await flushCluster(runtime, saved);
}

async function sleep(due: Due): Promise<void> {
  const { record, schedule, manifest, now } = due;
  const [edge, policy] = [schedule.sleep, manifest.lifecycle.sleep];
  if (!edge || !policy) return;
  const { at, power } = latestEdge(policy, edge, now);
  // After a failure, such as a stop that got halfway, the stored power state may be wrong.
  const isNeeded = record.state === 'failed' || (record.state === 'ready' && power !== record.power);
  if (isNeeded) await request(due, 'sleep', at, { verb: power === 'stopped' ? 'stop' : 'start' });
  await amend(
    due,
    (stored) => stored.sleep?.policy === edge.policy && Object.assign(stored.sleep, nextEdge(policy, now)),
  );
}

/** A backup needs a running cluster, so it goes before a stop and after a start. */
function isAboutToStart({ sleep: edge }: Schedule, now: number): boolean {
  return edge?.power === 'running' && edge.at <= now;
}

async function backUp(due: Due): Promise<void> {
  const { schedule, manifest, now } = due;
  const [backup, policy] = [schedule.backup, manifest.lifecycle.backup];
  if (!backup || !policy) return;
  const refusal = await request(due, 'backup', backup.at, { verb: 'backup' });
  await amend(
    due,
    (stored) =>
      stored.backup?.policy === backup.policy && Object.assign(stored.backup, nextBackup(policy, now)),
    (record) => (refusal === undefined ? record : withMissedBackup(record, backup.at, refusal, now)),
  );
}

async function prune(due: Due): Promise<void> {
  // The daily sweep makes up for a failure, which must not keep the cluster from its checks.
  await amend(due, (stored) => (stored.pruneAt = undefined));
  await pruneBackups(due.runtime, due.record.name);
}

async function checkDrift(due: Due): Promise<void> {
  const { runtime, record, schedule, manifest, now } = due;
  const checked = await checkCluster(runtime, record, manifest);
  const found = { ...checked.record, agenda: { ...schedule, claimedUntil: undefined, driftAt: undefined } };
  if ((await saveFindings(runtime, found, manifest)) && checked.needsRepair)
    await request(due, 'drift', now, { verb: 'apply', repair: true });
}

/**
 * Returns why the request was refused, if it was. The idempotency key makes a repeat harmless, and the generation
 * stops the request if the policy has just changed.
 */
async function request(due: Due, policy: Policy, at: number, asked: Request): Promise<string | undefined> {
  const { runtime, record, manifest } = due;
  const cluster = record.name;
  try {
    await submit(runtime, {
      cluster,
      request: asked,
      manifest: asked.verb === 'apply' ? manifest : undefined,
      origin: { via: 'schedule', policy },
      requestedBy: `schedule:${policy}`,
      idempotencyKey: [record.marker, policy, at].join(),
      planned: { generation: record.generation },
    });
    return undefined;
  } catch (error) {
    // Rethrow a conflict, so that the policy stays due. Only log a refusal, as a retry would be refused too.
    if (!(error instanceof SlipwayError) || error.code === 'locked' || error.code === 'stale-plan')
      throw error;
    runtime.log.warn('A scheduled operation was refused', { cluster, policy, error: error.message });
    return error.message;
  }
}

async function amend(
  { runtime, record }: Due,
  change: (schedule: Schedule) => unknown,
  withNews: (record: ClusterRecord) => ClusterRecord = (same) => same,
): Promise<void> {
  const { clusters } = runtime.store;
  for (;;) {
    const stored = await clusters.get(record.name);
    if (!stored?.agenda) return;
    change(stored.agenda);
    stored.agenda.claimedUntil = undefined;
    if (await clusters.save(withNews(stored))) return;
  }
}

/** Removes a deleted cluster's history. The record stays, so that an old plan or ticket can never be accepted. */
async function purge({ store, log }: Runtime, record: ClusterRecord): Promise<void> {
  await store.operations.purge(record.name, record.agenda?.purgeUpTo ?? 0);
  await store.documents.purge(record.name, record.agenda?.purgeUpTo ?? 0);
  await store.clusters.save({
    ...record,
    agenda: undefined,
    lastOperation: undefined,
    formerManifest: undefined,
  });
  log.info("A deleted cluster's history has passed its retention, and was removed", { cluster: record.name });
}
