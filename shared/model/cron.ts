/** Five-field cron in a named time zone. A time that a clock change skips fires late, and a repeated one once. */
import { Cron } from 'croner';
import { tryOrUndefined } from './errors.ts';

export function isCron(expression: string): boolean {
  if (expression.trim().split(/\s+/).length !== 5 || /[:?]/.test(expression)) return false;
  return Boolean(tryOrUndefined(() => new Cron(expression, { utcOffset: 0 }).nextRun(new Date(0))));
}

export function isTimeZone(name: string): boolean {
  // Refuses offsets such as `+01:00`: only newer runtimes accept them, and they ignore daylight saving.
  if (!/^[A-Za-z]/.test(name)) return false;
  return Boolean(tryOrUndefined(() => new Intl.DateTimeFormat('en', { timeZone: name })));
}

export function* firesAfter(expression: string, timeZone: string, instant: number): Generator<number> {
  const cron = new Cron(expression, { timezone: timeZone });
  for (let from = instant, latest = instant; ;) {
    const next = cron.nextRun(new Date(from))?.getTime();
    if (next === undefined) return;
    // Inside an hour that a clock change repeats, croner may return a time from its first pass, which is in the past.
    from = next > from ? next : from + 60_000;
    if (next > latest) yield (latest = next);
  }
}

export function nextFires(expression: string, timeZone: string, instant: number, count: number): number[] {
  const times: number[] = [];
  for (const time of firesAfter(expression, timeZone, instant)) {
    if (times.push(time) === count) break;
  }
  return times;
}

/** Such as `Mon 2030-01-07 19:00`. */
export function formatInZone(instant: number, timeZone: string): string {
  const weekday = new Intl.DateTimeFormat('en', { timeZone, weekday: 'short' }).format(instant);
  const time = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' }).format(
    instant,
  );
  return `${weekday} ${time}`;
}
