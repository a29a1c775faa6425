import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { duration } from '../words.ts';

const IN_FULL = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** The time, and a redraw every so often. */
export function useNow(everyMs: number | undefined): number {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = everyMs === undefined ? undefined : setInterval(() => redraw(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

/** "in 5 min" or "2 h ago", with the exact time on hover. */
export function When({ at }: { at: string }): VNode {
  const instant = Date.parse(at);
  const ahead = instant - useNow(Math.abs(instant - Date.now()) < 90_000 ? 1000 : 30_000);
  const distance = duration(Math.abs(ahead), 1);
  const relative = ahead > 0 ? `in ${distance}` : `${distance} ago`;
  return (
    <time dateTime={at} title={IN_FULL.format(instant)}>
      {Math.abs(ahead) < 1000 ? 'just now' : relative}
    </time>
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
      <When at={at} />
    </Tag>
  );
}

/** From one instant to another, or until now. */
export function Elapsed({ from, to }: { from: string; to?: string }): VNode {
  const now = useNow(to ? undefined : 1000);
  return <>{duration((to ? Date.parse(to) : now) - Date.parse(from))}</>;
}
