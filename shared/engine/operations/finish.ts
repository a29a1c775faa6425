import { isoTime } from '../../model/clock.ts';
import type { Drift } from '../../model/drift.ts';
import { shorten } from '../../model/errors.ts';
import type { Operation } from '../../model/operation.ts';
import type { ClusterRecord, Ending, LockedRecord } from '../../store/records.ts';
import { CONTINUED, type Result, type Ticket } from './control.ts';
import { aboutOperation, emit, flushCluster } from '../events.ts';
import { announceHealth } from '../checks/health.ts';
import { honours } from './lease.ts';
import type { Runtime } from '../runtime.ts';
import { agendaFor } from '../scheduler/schedule.ts';
import { appliedManifest } from '../stored.ts';
import { closed, getOperation, viewOpenOperation } from '../queries/views.ts';

const DAY_MS = 86_400_000;

/** The last task of every machine. */
export async function finish(runtime: Runtime, ticket: Ticket): Promise<Result> {
  for (;;) {
    const record = await runtime.store.clusters.get(ticket.cluster);
    if (!honours(record, ticket) && record?.open?.waiting) await flushCluster(runtime, record);
    if (honours(record, ticket) && record.open.deletesVault) await runtime.store.vaults.delete(record.marker);
    const operation = honours(record, ticket)
      ? await recordAndUnlock(runtime, record)
      : await getOperation(runtime, ticket.operation);
    if (!operation) continue;
    const { cluster, id, status, error } = operation;
    return status === 'running'
      ? { cluster, operation: id, status: CONTINUED }
      : { cluster, operation: id, status, error };
  }
}

/** The outcome goes first, so that no crash leaves an unlocked operation without one. Undefined if outrun. */
export async function recordAndUnlock(
  runtime: Runtime,
  record: LockedRecord,
): Promise<Operation | undefined> {
  const { ending, id } = record.open;
  if (!ending) throw new Error(`Operation ${id} cannot finish from its ${record.open.phase} phase.`);
  const { steps, ...view } = await viewOpenOperation(runtime, record);
  const outcome: Operation = {
    ...view,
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
  const unlocked = await runtime.store.clusters.save(
    await afterOperation(runtime, record, ending, outcome.requestedBy),
  );
  if (!unlocked) return undefined;
  runtime.log.info('Operation finished', {
    cluster: record.name,
    operation: id,
    type: outcome.type,
    status: outcome.status,
  });
  await flushCluster(runtime, unlocked);
  return outcome;
}

/** The record without its lock, with what is next due and the news of the outcome. */
async function afterOperation(
  runtime: Runtime,
  record: LockedRecord,
  { status, error }: Ending,
  requestedBy: string,
): Promise<ClusterRecord> {
  const { name, open } = record;
  const now = runtime.clock.now();
  const after: ClusterRecord = {
    ...record,
    open: undefined,
    epoch: record.epoch + 1,
    lastOperation: open.id,
  };
  if (open.changed) after.drift = undefined;
  // Left as ready, a repair that cannot work would be tried again at every look.
  const hasFailed = status === 'failed' && open.failure?.cause !== 'unknown';
  if (requestedBy === 'schedule:drift' && hasFailed && after.state === 'ready') after.state = 'failed';
  if (open.isInSync) {
    // It has just been seen to match, which is as good as a look for drift.
    const drift: Drift = { status: 'in-sync', checkedAt: isoTime(now), fields: [] };
    after.drift = await runtime.store.documents.put(name, drift);
    after.agenda = { ...after.agenda, driftAt: undefined };
  }
  // While this held the lock nobody could put the expiry off, so one that came due meanwhile gives notice again.
  if (requestedBy !== 'schedule:expiry' && (after.agenda?.expiry?.at ?? Infinity) <= now)
    after.agenda = { ...after.agenda, expiry: undefined };
  const manifest = await appliedManifest(runtime, after);
  after.agenda = manifest
    ? agendaFor(after, manifest, runtime.clock)
    : { purgeAt: now + runtime.auditRetentionDays * DAY_MS, purgeUpTo: now };

  const summary = `The ${open.type} of ${name} ended as ${status}.`;
  const needsPerson = status !== 'succeeded' && status !== 'cancelled';
  const event = {
    ...aboutOperation(record),
    status,
    error: error && shorten(error, 1000),
    summary,
    needsPerson,
  };
  emit(after, { type: 'operation.finished', ...event }, now);
  announceHealth(after, now);
  return after;
}
