/** The transitions of what is known about the cluster, whether an operation, a plan or a check polled it. */
import { shorten } from '../../model/errors.ts';
import type { HealthStatus } from '../../model/health.ts';
import type { ClusterRecord, StoredHealth } from '../../store/records.ts';
import type { PollEvent, Timed } from './events.ts';

const REASON_LIMIT = 1000;
const ENDINGS_KEPT = 20;

export function notePoll<Subject extends ClusterRecord>(
  record: Subject,
  event: PollEvent & { at: number },
): Subject {
  switch (event.type) {
    case 'observed':
      return noteObserved(record, event);
    case 'notFound':
      return noteNotFound(record, event);
    case 'pollFailed':
      return { ...record, health: healthAfter(record, 'unknown', event.reason, event.at) };
  }
}

function noteObserved<Subject extends ClusterRecord>(record: Subject, event: Timed<'observed'>): Subject {
  const {
    outputs,
    runningVersion,
    supportEndsAt,
    rollbackUntil,
    health,
    vendorId = record.vendorId,
    at,
  } = event;
  return {
    ...record,
    state: record.state === 'gone' ? (record.stateBeforeGone ?? 'failed') : record.state,
    stateBeforeGone: undefined,
    missingSince: undefined,
    health: healthAfter(record, health.status, health.reason, at),
    observedAt: at,
    outputs,
    runningVersion,
    supportEndsAt,
    rollbackUntil,
    vendorId,
  };
}

function noteNotFound<Subject extends ClusterRecord>(record: Subject, event: Timed<'notFound'>): Subject {
  const { vendor, isConfirmed, at } = event;
  const { state, missingSince = at } = record;
  if (!isConfirmed && state !== 'gone') {
    const reason = `${vendor} reports that the cluster does not exist. That is not confirmed yet.`;
    return { ...record, missingSince, health: healthAfter(record, 'unknown', reason, at) };
  }
  const health = healthAfter(record, 'unhealthy', `${vendor} does not have the cluster.`, at);
  const missing = { ...record, missingSince, health, runningVersion: undefined };
  // One that was never seen cannot have been deleted.
  if (record.vendorId === undefined) return missing;
  const stateBeforeGone = state === 'ready' || state === 'needs-attention' ? state : record.stateBeforeGone;
  return { ...missing, state: 'gone', stateBeforeGone };
}

function healthAfter(
  { health: before }: ClusterRecord,
  status: HealthStatus,
  reason: string | undefined,
  at: number,
): StoredHealth {
  return {
    status,
    reason: reason && shorten(reason, REASON_LIMIT),
    checkedAt: at,
    since: before?.status === status ? before.since : at,
    wasUnhealthy: status === 'unknown' ? before?.status === 'unhealthy' || before?.wasUnhealthy : undefined,
  };
}

export function markReady(record: ClusterRecord): ClusterRecord {
  return { ...record, state: 'ready' };
}

export function saveDriverState(record: ClusterRecord, { saved }: Timed<'driverStateSaved'>): ClusterRecord {
  return { ...record, ...saved };
}

/** Without what was true of one cluster at the vendor, and says nothing about the next. */
export function withoutFindings<Subject extends ClusterRecord>(record: Subject): Subject {
  const { vendorId, endings = [], updatedAt } = record;
  return {
    ...record,
    ...(vendorId !== undefined && { endings: [...endings, updatedAt].slice(-ENDINGS_KEPT) }),
    vendorId: undefined,
    lastUpgrade: undefined,
    rejectedUpgrade: undefined,
    outputs: undefined,
    runningVersion: undefined,
    announcedSupport: undefined,
    observedAt: undefined,
    health: undefined,
    missingSince: undefined,
    stateBeforeGone: undefined,
  };
}

/** Without all that was known of the cluster. Its history stays. */
export function cleared<Subject extends ClusterRecord>(record: Subject): Subject {
  return {
    ...withoutFindings(record),
    state: 'absent',
    power: 'running',
    manifest: undefined,
    formerManifest: record.manifest ?? record.formerManifest,
    memory: undefined,
    vault: undefined,
    announcedHealth: undefined,
  };
}
