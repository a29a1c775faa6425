/** What is next due for a cluster. It is kept on the record, so that the tick reads no idle cluster. */
import type { Clock } from '../../model/clock.ts';
import { formatInZone, nextFires } from '../../model/cron.ts';
import { canonicalJson } from '../../model/json.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Step } from '../../model/plan.ts';
import type { ClusterRecord, Schedule } from '../../store/records.ts';
import { recheckAt } from '../checks/health.ts';
import { SETTLE_SECONDS } from '../polling.ts';
import { backupFor } from './backups.ts';
import { millisecondsOf, nextEdge } from './times.ts';

const TIMES_SHOWN = 3;

/** What is overdue stays overdue, as long as its policy has not changed. */
export function scheduleFor(
  record: ClusterRecord,
  { connection, lifecycle }: Manifest,
  clock: Clock,
): Schedule {
  const now = clock.now();
  const { sleep, read_only: isReadOnly } = lifecycle;
  const before = record.agenda;
  const policy = canonicalJson(sleep);
  const isSameSleep = before?.sleep?.policy === policy;
  return {
    connection,
    driftAt: nextCheckAt(record, lifecycle, clock, before?.driftAt),
    sleep:
      sleep && !isReadOnly ? (isSameSleep ? before.sleep : { policy, ...nextEdge(sleep, now) }) : undefined,
    expiry: expiryFor(record, lifecycle, now),
    backup: backupFor(record, lifecycle, now),
    pruneAt: before?.pruneAt,
  };
}

/** With drift checks off, the only check is the one that confirms whether a cluster is gone. */
export function nextCheckAt(
  record: ClusterRecord,
  { drift }: Lifecycle,
  clock: Clock,
  atTheLatest: number = Infinity,
): number | undefined {
  const { missingSince, state, health } = record;
  const isInDoubt = missingSince !== undefined && state !== 'gone' && health?.status === 'unknown';
  // After a failed check the usual interval applies, or an unreachable vendor would be polled every minute.
  const confirmAt = isInDoubt ? clock.after(SETTLE_SECONDS, missingSince) : Infinity;
  const soonest = confirmAt > (health?.checkedAt ?? 0) ? confirmAt : Infinity;
  if (drift.mode === 'off' && !isInDoubt) return undefined;
  return Math.min(atTheLatest, soonest, recheckAt(record), clock.now() + millisecondsOf(drift.interval));
}

/** The stored manifest, with whatever in the wanted one puts off the cluster's expiry. */
export function withExpiryPostponed(
  applied: Manifest,
  { lifecycle: wanted }: Manifest,
  steps: Step[],
): Manifest {
  const { lifecycle } = applied;
  if (!lifecycle.expiry) return applied;
  const isLater = !wanted.expiry || millisecondsOf(wanted.expiry.ttl) > millisecondsOf(lifecycle.expiry.ttl);
  const { expiry } = isLater ? wanted : lifecycle;
  // New protection puts it off too, but must not refuse the retry of this very plan.
  const protects = wanted.deletion_protection && !steps.some(({ destructive }) => destructive);
  const isProtected = lifecycle.deletion_protection || protects;
  return { ...applied, lifecycle: { ...lifecycle, expiry, deletion_protection: isProtected } };
}

export function expiryFor(
  { agenda, since }: ClusterRecord,
  lifecycle: Lifecycle,
  now: number,
): Schedule['expiry'] {
  const { expiry } = lifecycle;
  if (!expiry || lifecycle.deletion_protection || lifecycle.read_only) return undefined;
  const policy = canonicalJson(expiry);
  if (agenda?.expiry?.policy === policy) return agenda.expiry;
  const notice = millisecondsOf(expiry.warn_before);
  // A time to live that is already over still gets its full warning.
  const warnAt = Math.max(now, (since ?? now) + millisecondsOf(expiry.ttl) - notice);
  return { policy, warnAt, at: warnAt + notice };
}

/** Notes for a plan, on what the manifest's schedules will do. */
export function scheduleNotes(record: ClusterRecord, { lifecycle }: Manifest, now: number): string[] {
  const { sleep, backup, maintenance_window: window } = lifecycle;
  const line = (what: string, expression: string, zone: string): string => {
    const times = nextFires(expression, zone, now, TIMES_SHOWN).map((at) => formatInZone(at, zone));
    return `${what} (${zone}): ${times.join(', ')}.`;
  };
  const notes = sleep
    ? [line('Next stops', sleep.stop, sleep.time_zone), line('Next starts', sleep.start, sleep.time_zone)]
    : [];
  if (backup) notes.push(line('Next backups', backup.schedule, backup.time_zone));
  if (window)
    notes.push(line(`Next maintenance windows, of ${window.duration}`, window.start, window.time_zone));
  if (!lifecycle.expiry) return notes;
  const expiry = expiryFor(record, lifecycle, now);
  const when =
    expiry && `The cluster expires, and is deleted, at about ${formatInZone(expiry.at, 'UTC')} UTC.`;
  return [...notes, when ?? 'The cluster does not expire while it is protected or read-only.'];
}
