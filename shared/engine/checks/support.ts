/** Announces the end of a vendor's standard support for the version that runs. */
import { isoDay, isoTime } from '../../model/clock.ts';
import { DAY_MS } from '../../model/milliseconds.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { withEvent } from '../outbox.ts';

/** The latest notice first. */
const DAYS_AHEAD = [0, 30, 90];

/** Adds a `support.ending` event if a notice is due. Those that fell due together are sent as one. */
export function announceSupport(record: ClusterRecord, now: number): ClusterRecord {
  const { name, runningVersion: version, supportEndsAt: endsAt, announcedSupport: before } = record;
  if (version === undefined || endsAt === undefined) return record;
  const daysAhead = DAYS_AHEAD.find((days) => now >= endsAt - days * DAY_MS);
  if (daysAhead === undefined || (before?.endsAt === endsAt && before.daysAhead <= daysAhead)) return record;

  const day = isoDay(endsAt);
  const summary = `${name} runs ${version}, whose standard support ${daysAhead > 0 ? 'ends' : 'ended'} on ${day}.`;
  const event = { cluster: name, version, endsAt: isoTime(endsAt), summary, needsPerson: true };
  const announced = { ...record, announcedSupport: { endsAt, daysAhead } };
  return withEvent(announced, { type: 'support.ending', ...event }, now);
}
