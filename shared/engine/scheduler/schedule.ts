/** What is next due for a cluster. It is kept on the record, so that the tick reads no idle cluster. */
import type { Clock } from '../../model/clock.ts';
import { formatInZone } from '../../model/cron.ts';
import { canonicalJson } from '../../model/json.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Schedule, ClusterRecord } from '../../store/records.ts';
import { recheckAt } from '../checks/health.ts';
import { SETTLE_SECONDS } from '../polling.ts';
import { describeSchedules, millisecondsOf, nextEdge } from './times.ts';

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

/** Returns `lifecycle`, with any setting from `wanted` that postpones the cluster's expiry. */
export function withLaterExpiry(lifecycle: Lifecycle, wanted: Lifecycle): Lifecycle {
  const { expiry } = lifecycle;
  if (!expiry) return lifecycle;
  const isLater = !wanted.expiry || millisecondsOf(wanted.expiry.ttl) > millisecondsOf(expiry.ttl);
  return {
    ...lifecycle,
    expiry: isLater ? wanted.expiry : expiry,
    deletion_protection: lifecycle.deletion_protection || wanted.deletion_protection,
  };
}

function expiryFor({ agenda, since }: ClusterRecord, lifecycle: Lifecycle, now: number): Schedule['expiry'] {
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
  const notes = describeSchedules(lifecycle, now);
  if (!lifecycle.expiry) return notes;
  const expiry = expiryFor(record, lifecycle, now);
  const when =
    expiry && `The cluster expires, and is deleted, at about ${formatInZone(expiry.at, 'UTC')} UTC.`;
  return [...notes, when ?? 'The cluster does not expire while it is protected or read-only.'];
}
