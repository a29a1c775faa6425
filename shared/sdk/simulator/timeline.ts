/** Simulated work needs no timers: all of its future states are recorded when it is accepted. */
import * as z from 'zod';
import type { Clock } from '../../model/clock.ts';

/** An object's state from each instant on, earliest first. `null` means that it does not exist. */
export type Timeline<T> = { readonly from: number; readonly value: T | null }[];

/** Each entry changes some members after `seconds` from now, or deletes the object if the change is `null`. */
export type Script<T> = readonly (readonly [seconds: number, change: Partial<T> | null])[];

export function timelineSchema<T>(value: z.ZodType<T>): z.ZodType<Timeline<T>> {
  return z.array(z.object({ from: z.number(), value: value.nullable() }));
}

/** The timeline that results from applying a script's changes to `initial`, one after another. */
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
