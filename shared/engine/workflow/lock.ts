/** The transitions that take and give up the lock, and that pass it from one execution to the next. */
import { shorten } from '../../model/errors.ts';
import type { Finished, Planning } from '../../store/open-operation.ts';
import type { ClusterRecord, LockedRecord } from '../../store/records.ts';
import { withOperationEvent } from '../outbox.ts';
import { withMissedBackup } from '../scheduler/backups.ts';
import { stop } from './endings.ts';
import type { Resumption, Timed } from './events.ts';
import { halt, inNewExecution, rejectionOf, withDecision, withOpen, type Active } from './moves.ts';
import { OPERATION_TYPES } from './operation-types.ts';
import { bringBack } from './waiting.ts';

export function take(
  record: ClusterRecord,
  { request, operation: type, execution, at }: Timed<'submitted'>,
): ClusterRecord {
  const { id, createdAt, flags, manifest, origin, requestedBy } = request;
  // A new cluster is listed from the moment that it is asked for.
  const listed = { manifest, marker: id, since: createdAt, changedAt: createdAt, agenda: undefined };
  const open: Planning = {
    id,
    type,
    createdAt,
    flags,
    ...(origin.via === 'schedule' &&
      origin.policy === 'backup' && { isScheduledBackup: true, scheduledAt: record.agenda?.backup?.at }),
    machine: execution?.machine ?? OPERATION_TYPES[type].machine,
    execution: '',
    turn: 0,
    workedAt: at,
    power: record.power,
    stepsReported: 0,
    changed: false,
    phase: 'plan',
    phaseSince: at,
    resumes: 0,
    cursor: 0,
    batch: [],
  };
  const named = inNewExecution({ ...record, ...(record.manifest === undefined && listed), open });
  const locked = execution ? withOpen(named, { execution: execution.name }) : named;
  const summary = `${requestedBy} asked for the ${type} of ${record.name}.`;
  return withOperationEvent(
    locked,
    { type: 'operation.started', requestedBy, summary, needsPerson: false },
    at,
  );
}

/** It only raises a flag, which later transitions read. The first to cancel is the one on record. */
export function requestCancel(record: LockedRecord, event: Timed<'cancelRequested'>): LockedRecord {
  const { cancelledBy } = record.open;
  const noted = cancelledBy === undefined ? withDecision(record, 'cancel', event) : record;
  return withOpen(noted, { cancelledBy: cancelledBy ?? event.by, resumes: 0, resumeAt: undefined });
}

export function unlock(record: LockedRecord<Finished>, event: Timed<'unlocked'>): ClusterRecord {
  return bringBack(withoutLock(record, event), Math.max(event.at, record.open.createdAt + 1));
}

function withoutLock(record: LockedRecord<Finished>, { origin, at }: Timed<'unlocked'>): ClusterRecord {
  const { name, open, state } = record;
  const { status, error } = open.ending;
  // Left as ready, a cluster whose repair cannot work would get that repair again at every check.
  const isRepair = origin.via === 'schedule' && origin.policy === 'drift';
  const isUnrepaired =
    isRepair && status === 'failed' && open.failure?.cause !== 'unknown' && state === 'ready';
  const summary = `The ${open.type} of ${name} ended as ${status}.`;
  // The author of a rejected change has to hear of it.
  const wentWell =
    (status === 'cancelled' && !rejectionOf(open)) || (status === 'succeeded' && error === undefined);
  const needsPerson = !wentWell && !open.isScheduledBackup;
  const news = { status, error: error && shorten(error, 1000), summary, needsPerson };
  const unlocked = {
    ...withOperationEvent(record, { type: 'operation.finished', ...news }, at),
    open: undefined,
    state: isUnrepaired ? 'failed' : state,
    epoch: record.epoch + 1,
  };
  if (!open.isScheduledBackup)
    return { ...unlocked, lastOperation: open.id, drift: open.changed ? undefined : record.drift };
  // It is not the last operation, or each night's backup would take away the retry of a failed change.
  return status === 'succeeded'
    ? { ...unlocked, agenda: { ...record.agenda, pruneAt: at } }
    : withMissedBackup(unlocked, open.scheduledAt ?? open.createdAt, news.error ?? summary, at);
}

export function handOver(record: LockedRecord): LockedRecord {
  return inNewExecution(record);
}

export function resume(record: LockedRecord, { resumes, resumeAt }: Resumption): LockedRecord {
  const { workedAt = record.updatedAt } = record.open;
  return inNewExecution(withOpen(record, { workedAt, resumes, resumeAt }));
}

/** Nothing more is sent after a stop by hand, not even a rollback. */
export function abort(record: LockedRecord<Active>, event: Timed<'executionAborted'>): LockedRecord {
  const { phase, rollbackFailure, failure } = record.open;
  const earlier = phase === 'settle' ? `${(rollbackFailure ?? failure).message} ` : '';
  const message = `${earlier}Its execution was stopped in Step Functions.`;
  return resume(halt(record, { failure: { cause: 'abort', message }, at: event.at }), event);
}

export function abandon(record: LockedRecord<Active>, event: Timed<'abandoned'>): LockedRecord {
  const stopped = stop(halt(record, event), { situation: { rollback: 'unknown' }, at: event.at });
  return { ...stopped, epoch: record.epoch + 1 };
}

/** Slipway's own outage is never charged to a cluster: every deadline stands still while no Task runs. */
export function excuseDowntime(record: LockedRecord<Active>, event: Timed<'downtimeEnded'>): LockedRecord {
  const { open } = record;
  const later = (instant: number): number => Math.min(event.at, instant + event.milliseconds);
  const moved = withOpen(record, {
    phaseSince: later(open.phaseSince),
    troubleSince: open.troubleSince && later(open.troubleSince),
    missingSince: open.missingSince && later(open.missingSince),
    unhealthySince: open.unhealthySince && later(open.unhealthySince),
    // Nobody watched, so the outage earns no soak time.
    soak: open.soak && { earned: open.soak.earned },
  });
  if (moved.open.phase === 'plan') return moved;
  const batch = moved.open.batch.map((step) => ({
    ...step,
    downtime: (step.downtime ?? 0) + event.seconds,
    troubleSince: step.troubleSince && later(step.troubleSince),
    errorSince: step.errorSince && later(step.errorSince),
  }));
  return { ...moved, open: { ...moved.open, batch } };
}
