/** When scheduled backups are due, and what is said when one is missed. */
import { isoTime } from '../../model/clock.ts';
import { nextFires } from '../../model/cron.ts';
import { canonicalJson } from '../../model/json.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { ClusterRecord, Schedule } from '../../store/records.ts';
import { withEvent } from '../outbox.ts';

type Policy = NonNullable<Lifecycle['backup']>;

/** A backup that has not begun this long after its time, or by the next time, is missed. */
const GRACE_MS = 3_600_000;

/** One that is overdue stays overdue, as long as the schedule has not changed. */
export function backupFor({ agenda }: ClusterRecord, { backup }: Lifecycle, now: number): Schedule['backup'] {
  if (!backup) return undefined;
  const next = nextBackup(backup, now);
  return agenda?.backup?.policy === next.policy ? agenda.backup : next;
}

export function nextBackup({ schedule, time_zone }: Policy, now: number): NonNullable<Schedule['backup']> {
  const [at = Infinity, following = Infinity] = nextFires(schedule, time_zone, now, 2);
  return { policy: canonicalJson([schedule, time_zone]), at, missedAt: Math.min(at + GRACE_MS, following) };
}

/** Returns undefined unless a backup has just become missed. It stays due, and is reported once. */
export function withOverdueBackup(record: ClusterRecord, now: number): ClusterRecord | undefined {
  const { agenda, open } = record;
  if (agenda?.backup?.missedAt === undefined || agenda.backup.missedAt > now) return undefined;
  const reason =
    open && !open.waiting
      ? `Operation ${open.id} holds the lock. None is taken until it ends.`
      : 'Slipway could not start it in time, and takes one as soon as it can.';
  const reported = { ...record, agenda: { ...agenda, backup: { ...agenda.backup, missedAt: undefined } } };
  return withMissedBackup(reported, agenda.backup.at, reason, now);
}

export function withMissedBackup(
  record: ClusterRecord,
  dueAt: number,
  reason: string,
  now: number,
): ClusterRecord {
  const [cluster, scheduledAt] = [record.name, isoTime(dueAt)];
  const summary = `${cluster} missed its scheduled backup of ${scheduledAt}.`;
  const event = { type: 'backup.missed', cluster, scheduledAt, reason, summary, needsPerson: true } as const;
  return withEvent(record, event, now);
}
