/** The last Task of an operation's machine. */
import { isoTime } from '../../model/clock.ts';
import type { Drift } from '../../model/drift.ts';
import { DAY_MS } from '../../model/milliseconds.ts';
import type { Operation } from '../../model/operation.ts';
import { isRunning, type ClusterRecord, type LockedRecord, type Origin } from '../../store/records.ts';
import { announceHealth } from '../checks/health.ts';
import { CONTINUED, type Result } from '../executions/control.ts';
import { startOrLeaveToTick } from '../executions/executions.ts';
import { flushCluster } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';
import { scheduleFor } from '../scheduler/schedule.ts';
import { appliedManifest, requestOf } from '../stored.ts';
import { transition } from '../workflow/transition.ts';
import { closed, reportOpen, requireOperation } from './report.ts';
import { executionOf, isCurrent, type Ticket } from './ticket.ts';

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

/** Returns undefined if someone else wrote the record in between. */
export async function recordAndUnlock(
  runtime: Runtime,
  record: LockedRecord,
): Promise<Operation | undefined> {
  const { outcome, unlocked } = await recordOutcome(runtime, record);
  const saved = await runtime.store.clusters.save(unlocked);
  if (!saved) return undefined;
  const { cluster, id, type, status } = outcome;
  runtime.log.info('Operation finished', { cluster, operation: id, type, status });
  await flushCluster(runtime, saved);
  // The change that was set aside has been approved or withdrawn meanwhile.
  if (isRunning(saved)) await startOrLeaveToTick(runtime, executionOf(saved));
  return outcome;
}

/** The outcome is written first, so that no crash leaves an unlocked operation without one. `unlocked` is not saved. */
export async function recordOutcome(
  runtime: Runtime,
  record: LockedRecord,
): Promise<{ outcome: Operation; unlocked: ClusterRecord }> {
  const { ending, id, phase } = record.open;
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
  await runtime.store.operations.putOutcome(outcome);
  return { outcome, unlocked: await withoutLock(runtime, record, request.origin) };
}

/** The record without its lock, and with what is next due. */
async function withoutLock(runtime: Runtime, record: LockedRecord, origin: Origin): Promise<ClusterRecord> {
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
  const isMissed = !isExpiring && !record.aside && (expiry?.at ?? Infinity) <= now;
  const agenda = {
    ...others,
    driftAt: isInSync ? undefined : driftAt,
    expiry: isMissed ? undefined : expiry,
  };
  return { ...after, drift, agenda: scheduleFor({ ...after, agenda }, manifest, clock) };
}
