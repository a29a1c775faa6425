/** The transitions of a change that waits for approval or for its window, and of the work that may pass it. */
import { isoTime } from '../../model/clock.ts';
import type { Decision, Planning } from '../../store/open-operation.ts';
import type { ClusterRecord, LockedRecord } from '../../store/records.ts';
import { withOperationEvent } from '../outbox.ts';
import type { Timed } from './events.ts';
import { inNewExecution, withDecision, withOpen } from './moves.ts';
import { release, withLaterExpiry } from './planning.ts';

type Waiting = LockedRecord<Planning>;

/** A waiting operation holds the lock, and no execution. */
export function hold(record: Waiting, { proposal, waiting, laterExpiry, at }: Timed<'held'>): LockedRecord {
  const needsPerson = waiting.for === 'approval';
  const approval = needsPerson ? undefined : record.open.approval;
  const open = { ...record.open, ...proposal, waiting, approval, progress: undefined };
  const held = withLaterExpiry({ ...record, open, epoch: record.epoch + 1 }, laterExpiry);
  const what = needsPerson ? 'approval' : `its window, at ${isoTime(waiting.until ?? 0)}`;
  const summary = `The ${open.type} of ${record.name} is waiting for ${what}.`;
  const news = { type: 'operation.waiting', waitingFor: waiting.for, summary, needsPerson } as const;
  return withOperationEvent(held, news, at);
}

export function approve(record: Waiting, event: Timed<'approved'>): LockedRecord {
  const { by, digest } = event;
  return release(withOpen(withDecision(record, 'approve', event), { approval: { by, digest } }), event);
}

/** A waiting operation has no execution, and needs one to read the flag. */
export function withdraw(record: Waiting, event: Timed<'withdrawn' | 'rejected'>): LockedRecord {
  const action: Decision['action'] = event.type === 'rejected' ? 'reject' : 'cancel';
  return release(withOpen(withDecision(record, action, event), { cancelledBy: event.by }), event);
}

/** It waits for no window from now on. It keeps an approval, and still needs one that it lacks. */
export function hurry(record: Waiting, event: Timed<'hurried'>): LockedRecord {
  const { flags, waiting } = record.open;
  const hurried = withOpen(withDecision(record, 'hurry', event), { flags: { ...flags, now: true } });
  return waiting?.for === 'window' ? release(hurried, event) : hurried;
}

/** Frees the lock for a backup, a stop or a start. */
export function setAside({ open, ...record }: Waiting): ClusterRecord {
  const { waiting, plan, reviewed } = open;
  const isNew = waiting !== undefined && plan !== undefined && reviewed?.digest !== waiting.digest;
  const now = isNew ? { digest: waiting.digest, plan, power: record.power } : reviewed;
  return { ...record, aside: { ...open, reviewed: now } };
}

/** Gives the lock back to the change that was set aside. If that was approved or withdrawn meanwhile, it goes on. */
export function bringBack({ aside, ...record }: ClusterRecord, resumedAt: number): ClusterRecord {
  if (!aside) return record;
  const back = { ...record, open: { ...aside, power: record.power, resumedAt, workedAt: resumedAt } };
  return aside.waiting ? back : inNewExecution(back);
}
