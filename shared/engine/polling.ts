/** When to look next. Each look costs three state transitions, and each wait delays the news of the end. */

const SHORTEST_SECONDS = 1;
const LONGEST_SECONDS = 60;
const STEADY_SECONDS = 24;
/** Nearly all runs of an action end between these shares of its usual time. */
const LIKELY_END = { from: 0.78, to: 1.6 };

export function secondsToNextLook(elapsed: number, expected: number | undefined): number {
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

function clamp(value: number, lowest: number, highest: number): number {
  return Math.min(highest, Math.max(lowest, value));
}
