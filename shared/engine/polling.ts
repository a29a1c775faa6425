/** When to poll next. Each poll costs three state transitions, and each wait delays the news of the end. */

/** How long a vendor may take to show what is true: after a call, and after it has denied that a cluster exists. */
export const SETTLE_SECONDS = 90;
/** The time between the polls that confirm a not-found, an error or ill health. */
export const CONFIRM_SECONDS = 15;
/** Ill health is believed once it has lasted this long. */
export const UNHEALTHY_SECONDS = 30;
/** No Wait is longer, so that a cancel is read this often whatever a vendor asks for. */
export const LONGEST_SECONDS = 60;
/** Past its deadline and this, a wait ends at any poll that is not good. */
const GRACE_SECONDS = 5 * 60;

const SHORTEST_SECONDS = 1;
const STEADY_SECONDS = 24;
/** Nearly all runs of an action end between these shares of its usual time. */
const LIKELY_END = { from: 0.78, to: 1.6 };

export function secondsToNextPoll(elapsed: number, expected: number | undefined): number {
  if (expected === undefined || elapsed > expected * LIKELY_END.to) {
    return clamp(elapsed / 4, SHORTEST_SECONDS, STEADY_SECONDS);
  }
  const nearTheEnd = clamp(0.35 * Math.sqrt(expected), SHORTEST_SECONDS, STEADY_SECONDS);
  return clamp(expected * LIKELY_END.from - elapsed, nearTheEnd, LONGEST_SECONDS);
}

/** Grows with how long the trouble has lasted, with jitter so that many clusters do not return together. */
export function secondsToRetry(troubleSeconds: number): number {
  return clamp(troubleSeconds, 2, LONGEST_SECONDS) * (0.5 + Math.random() / 2);
}

/**
 * How long a wait may go on. One bad poll just past the deadline does not end it: the run of them, `badFor`
 * seconds long so far, has to reach `confirmSeconds`.
 */
export function secondsLeft(toDeadline: number, badFor: number, confirmSeconds: number): number {
  return Math.min(Math.max(toDeadline, confirmSeconds - badFor), toDeadline + GRACE_SECONDS);
}

function clamp(value: number, lowest: number, highest: number): number {
  return Math.min(highest, Math.max(lowest, value));
}
