/** The last Task of an operation's machine. */
import { isoTime } from '../../model/clock.ts';
import type { Drift } from '../../model/drift.ts';
import type { Operation } from '../../model/operation.ts';
import type { ClusterRecord, LockedRecord, Origin } from '../../store/records.ts';
import { announceHealth } from '../checks/health.ts';
import { CONTINUED, type Result } from '../executions/control.ts';
import { flushCluster } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';
import { scheduleFor } from '../scheduler/schedule.ts';
import { appliedManifest, requestOf } from '../stored.ts';
import { transition } from '../workflow/transition.ts';
import { closed, reportOpen, requireOperation } from './report.ts';
import { isCurrent, type Ticket } from './ticket.ts';

const DAY_MS = 86_400_000;

export async function finish(base: Runtime, ticket: Ticket): Promise<Result & Omit<Ticket, 'epoch'>> {
  const { cluster, operation } = ticket;
  for (;;) {
    const runtime = { ...base, store: await base.store.readAhead({ cluster, operation }) };
    const record = await runtime.store.clusters.get(cluster);
    const isOurs = isCurrent(record, ticket);
    if (!isOurs && record?.open?.waiting) await flushCluster(runtime, record);
    if (isOurs && record.open.deletesVault) await runtime.store.vaults.delete(record.marker);
    const report = await (isOurs ? recordAndUnlock(runtime, record) : requireOperation(runtime, operation));
    if (!report) continue;
    const { status, error } = report;
    return status === 'running'
      ? { cluster, operation, status: CONTINUED }
      : { cluster, operation, status, error };
  }
}

/**
 * The outcome is written first, so that no crash leaves an unlocked operation without one. Returns undefined if
 * someone else wrote the record in between.
 */
export async function recordAndUnlock(
  runtime: Runtime,
  record: LockedRecord,
): Promise<Operation | undefined> {
  const { store, log } = runtime;
  const { ending, id, type, phase } = record.open;
  if (!ending) throw new Error(`Operation ${id} cannot finish from its ${phase} phase.`);
  const request = await requestOf(runtime, id);
  const { steps, ...report } = await reportOpen(runtime, record, request);
  const outcome: Operation = {
    ...report,
    status: ending.status,
    error: ending.error,
    errorCode: ending.errorCode,
    phase: undefined,
    progress: undefined,
    onCancel: undefined,
    finishedAt: isoTime(ending.at),
    steps: steps.map(closed),
  };
  await store.operations.putOutcome(outcome);
  const saved = await store.clusters.save(await unlocked(runtime, record, request.origin));
  if (!saved) return undefined;
  log.info('Operation finished', { cluster: record.name, operation: id, type, status: ending.status });
  await flushCluster(runtime, saved);
  return outcome;
}

/** The record without its lock, and with what is next due. */
async function unlocked(runtime: Runtime, record: LockedRecord, origin: Origin): Promise<ClusterRecord> {
  const { store, clock } = runtime;
  const now = clock.now();
  const after = announceHealth(transition(record, { type: 'unlocked', origin, at: now }), now);
  const { isInSync } = record.open;
  // It has just been seen to match, which is as good as a check for drift.
  const inSync: Drift = { status: 'in-sync', checkedAt: isoTime(now), fields: [] };
  const drift = isInSync ? await store.documents.put(record.name, inSync) : after.drift;
  const manifest = await appliedManifest(runtime, after);
  const purge = { purgeAt: now + runtime.auditRetentionDays * DAY_MS, purgeUpTo: now };
  if (!manifest) return { ...after, drift, agenda: purge };

  const { driftAt, expiry, ...others } = after.agenda ?? {};
  // While this held the lock nobody could put the expiry off, so one that came due meanwhile gives notice again.
  const isExpiring = origin.via === 'schedule' && origin.policy === 'expiry';
  const isMissed = !isExpiring && (expiry?.at ?? Infinity) <= now;
  const agenda = {
    ...others,
    driftAt: isInSync ? undefined : driftAt,
    expiry: isMissed ? undefined : expiry,
  };
  return { ...after, drift, agenda: scheduleFor({ ...after, agenda }, manifest, clock) };
}
