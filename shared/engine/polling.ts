/** When to poll next. Each poll costs three state transitions, but a longer wait notices the end later. */

/** How long a vendor's reads may lag: after a call, and after it has reported a cluster as not found. */
export const SETTLE_SECONDS = 90;
/** The time between the polls that confirm a not-found, an error or ill health. */
export const CONFIRM_SECONDS = 15;
/** A cluster counts as unhealthy once it has been so for this long. */
export const UNHEALTHY_SECONDS = 30;
/** The longest Wait state, so that a cancel is noticed this often even if a vendor asks for a longer pause. */
export const LONGEST_SECONDS = 60;
/** This long after its deadline, a wait ends at the first bad poll. */
const GRACE_SECONDS = 5 * 60;

const SHORTEST_SECONDS = 1;
const STEADY_SECONDS = 24;
/** Nearly all runs of an action end between these multiples of its usual duration. */
const LIKELY_END = { from: 0.78, to: 1.6 };

export function secondsToNextPoll(elapsed: number, expected: number | undefined): number {
  if (expected === undefined || elapsed > expected * LIKELY_END.to) {
    return clamp(elapsed / 4, SHORTEST_SECONDS, STEADY_SECONDS);
  }
  const nearTheEnd = clamp(0.35 * Math.sqrt(expected), SHORTEST_SECONDS, STEADY_SECONDS);
  return clamp(expected * LIKELY_END.from - elapsed, nearTheEnd, LONGEST_SECONDS);
}

/** Every second for the first 20, and no less often than any other action after eight minutes. */
export function secondsToNextQuickPoll(elapsed: number): number {
  return clamp(elapsed / 20, SHORTEST_SECONDS, STEADY_SECONDS);
}

/** What the work that an execution follows is doing. */
export type Pace = 'starting' | 'running' | 'waiting';

const FOLLOW_SECONDS = { starting: 15, running: 60, waiting: 300 };

/** Never less than a 200th of the time so far, so that a year takes about 1,800 polls and fits one history. */
export function secondsToFollow(elapsed: number, pace: Pace): number {
  if (pace === 'starting') return FOLLOW_SECONDS.starting;
  return Math.max(clamp(elapsed / 8, 2, FOLLOW_SECONDS[pace]), elapsed / 200);
}

/** Backs off as the errors go on, with jitter so that many clusters do not retry at the same time. */
export function secondsToRetry(troubleSeconds: number): number {
  return clamp(troubleSeconds, 2, LONGEST_SECONDS) * (0.5 + Math.random() / 2);
}

/**
 * How much longer a wait may last. One bad poll just past the deadline does not end it: polls must have been bad for
 * `confirmSeconds` in a row, and have been so for `badFor` seconds.
 */
export function secondsLeft(toDeadline: number, badFor: number, confirmSeconds: number): number {
  return Math.min(Math.max(toDeadline, confirmSeconds - badFor), toDeadline + GRACE_SECONDS);
}

export function clamp(value: number, lowest: number, highest: number): number {
  return Math.min(highest, Math.max(lowest, value));
}
