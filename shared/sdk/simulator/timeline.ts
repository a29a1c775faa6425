/** Simulated work needs no timers: its whole future is written down when it is accepted. */
import * as z from 'zod';
import type { Clock } from '../../model/clock.ts';

/** What something looks like from each instant on, earliest first. `null` is "does not exist". */
export type Timeline<T> = { readonly from: number; readonly value: T | null }[];

/** So many seconds from now, these members change; or, with `null`, the thing is gone. */
export type Script<T> = readonly (readonly [seconds: number, change: Partial<T> | null])[];

export function timelineSchema<T>(value: z.ZodType<T>): z.ZodType<Timeline<T>> {
  return z.array(z.object({ from: z.number(), value: value.nullable() }));
}

/** The future of `initial` under a script whose changes add up. */
export function play<T extends object>(initial: T, script: Script<T>, clock: Clock): Timeline<T> {
  const start = clock.now();
  const timeline: Timeline<T> = [{ from: 0, value: initial }];
  let value = initial;
  for (const [seconds, change] of script) {
    value = { ...value, ...change };
    timeline.push({ from: seconds === 0 ? 0 : clock.after(seconds, start), value: change && value });
  }
  return timeline;
}

export function present<T>(timeline: Timeline<T>, clock: Clock): T | undefined {
  const now = clock.now();
  return timeline.findLast(({ from }) => from <= now)?.value ?? undefined;
}
