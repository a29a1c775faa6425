import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { duration, relative } from '../words.ts';

const IN_FULL = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const PARTS = {
  weekday: 'short',
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
  timeZoneName: 'short',
} as const;
const THIS_YEAR = new Intl.DateTimeFormat(undefined, PARTS);
const ANOTHER_YEAR = new Intl.DateTimeFormat(undefined, { ...PARTS, year: 'numeric' });

/** The time, and a redraw every so often. */
export function useNow(everyMs: number | undefined): number {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = everyMs === undefined ? undefined : setInterval(() => redraw(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Relative({ at }: { at: string }): VNode {
  const instant = Date.parse(at);
  return <>{relative(instant - useNow(Math.abs(instant - Date.now()) < 90_000 ? 1000 : 30_000))}</>;
}

/** The date and time in the browser's time zone, which it names. */
export function DateTime({ at }: { at: string }): VNode {
  const date = new Date(at);
  const format = date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : ANOTHER_YEAR;
  return <time dateTime={at}>{format.format(date)}</time>;
}

/** "Wed, Jan 9, 01:00 UTC (in 1 d 13 h)". */
export function When({ at }: { at: string }): VNode {
  return (
    <span class="when">
      <DateTime at={at} />{' '}
      <span>
        (<Relative at={at} />)
      </span>
    </span>
  );
}

interface ExactProps {
  readonly at: string;
  /** The end, if it is a period. */
  readonly to?: string;
  /** The date is left out if it is that of this time. */
  readonly since?: string;
}

/** In UTC, as the engine's messages give their times. */
export function Exact({ at, to, since }: ExactProps): VNode {
  const spelled = (time: string, known?: string): string =>
    time.slice(known?.startsWith(time.slice(0, 10)) ? 11 : 0, 19).replace('T', ' ');
  return (
    <time dateTime={at}>
      {spelled(at, since)}
      {to && ` to ${spelled(to, at)}`} UTC
    </time>
  );
}

interface AgeProps {
  readonly at: string | undefined;
  readonly verb?: string;
  readonly as?: 'span' | 'small';
  readonly class?: string;
}

/** "checked 5 min ago", or nothing if it never was. */
export function Age({ at, verb, as: Tag = 'span', ...attributes }: AgeProps): VNode | null {
  return at === undefined ? null : (
    <Tag {...attributes}>
      {verb && `${verb} `}
      <time dateTime={at} title={IN_FULL.format(Date.parse(at))}>
        <Relative at={at} />
      </time>
    </Tag>
  );
}

/** From one instant to another, or until now. */
export function Elapsed({ from, to }: { from: string; to?: string }): VNode {
  const now = useNow(to ? undefined : 1000);
  return <>{duration((to ? Date.parse(to) : now) - Date.parse(from))}</>;
}
