/** Interprets a cluster's stored health: whether it needs attention, when to check again, and when to send an event. */
import { isoTime } from '../../model/clock.ts';
import { MINUTE_MS } from '../../model/milliseconds.ts';
import type { ClusterRecord, StoredHealth } from '../../store/records.ts';
import { withEvent } from '../outbox.ts';

/** Health that has been unknown for this long needs a person. */
const LONG_UNKNOWN_MS = 30 * MINUTE_MS;

/** A cluster that was last seen unhealthy still needs attention after a failed check. */
export function needsAttention(health: StoredHealth | undefined): boolean {
  if (health?.status !== 'unknown') return health?.status === 'unhealthy';
  return health.wasUnhealthy === true || health.checkedAt - health.since >= LONG_UNKNOWN_MS;
}

/** A cluster that is not known to be healthy is checked sooner than its drift interval says. */
export function recheckAt({ health, state }: ClusterRecord): number {
  if (!health || health.status === 'healthy' || state === 'gone') return Infinity;
  const isRecent = health.checkedAt - health.since < LONG_UNKNOWN_MS;
  return health.checkedAt + (isRecent ? 5 : 60) * MINUTE_MS;
}

/** Adds a `health.changed` event if health has changed. Changes during an operation are reported once, when it ends. */
export function announceHealth(record: ClusterRecord, now: number): ClusterRecord {
  const { name, health, announcedHealth: before = { status: 'healthy', needsAttention: false } } = record;
  if (!health) return record;
  const { status, reason } = health;
  const after = { status, needsAttention: needsAttention(health) };
  if (status === before.status && after.needsAttention === before.needsAttention) return record;
  const summary =
    status === 'unknown'
      ? `The health of ${name} has been unknown since ${isoTime(health.since)}.`
      : `${name} is ${status}.`;
  // A cluster that is gone is reported by a separate event.
  const needsPerson = after.needsAttention && !before.needsAttention && record.state !== 'gone';
  const event = { cluster: name, status, previous: before.status, reason, summary, needsPerson };
  return withEvent({ ...record, announcedHealth: after }, { type: 'health.changed', ...event }, now);
}
