/** When a lifecycle's policies fire. These are calendar times, so the time scale does not affect them. */
import { firesAfter, nextFires } from '../../model/cron.ts';
import { secondsOf } from '../../model/fields.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Schedule } from '../../store/records.ts';

type Sleep = NonNullable<Lifecycle['sleep']>;
type Window = NonNullable<Lifecycle['maintenance_window']>;
type Edge = Omit<NonNullable<Schedule['sleep']>, 'policy'>;

export function millisecondsOf(duration: string): number {
  return secondsOf(duration) * 1000;
}

/** Where a stop and a start fall on the same minute, the start wins. */
export function nextEdge({ stop, start, time_zone }: Sleep, after: number): Edge {
  const [stopAt = Infinity] = nextFires(stop, time_zone, after, 1);
  const [startAt = Infinity] = nextFires(start, time_zone, after, 1);
  return stopAt < startAt ? { at: stopAt, power: 'stopped' } : { at: startAt, power: 'running' };
}

/** The latest scheduled stop or start between `first` and now. It supersedes the earlier ones. */
export function latestEdge({ stop, start, time_zone }: Sleep, first: Edge, now: number): Edge {
  const last = (expression: string): number => {
    let latest = -Infinity;
    for (const at of firesAfter(expression, time_zone, first.at - 1000)) {
      if (at > now) break;
      latest = at;
    }
    return latest;
  };
  const [stopAt, startAt] = [last(stop), last(start)];
  if (Math.max(stopAt, startAt) < first.at) return first;
  return stopAt > startAt ? { at: stopAt, power: 'stopped' } : { at: startAt, power: 'running' };
}

/** The window that is open now or, if none is, the next. */
export function windowAt(
  { start, duration, time_zone }: Window,
  now: number,
): { opensAt: number; closesAt: number } {
  const [opensAt = now] = nextFires(start, time_zone, now - millisecondsOf(duration), 1);
  return { opensAt, closesAt: opensAt + millisecondsOf(duration) };
}
