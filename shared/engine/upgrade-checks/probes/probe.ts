/** What the five types of check have in common. */
import type { Verdict } from '../../../model/checks.ts';

/** One run of a check. Its texts are whole, and are masked before they are cut. */
export interface Reading {
  /** `unready`: workloads are short of pods, which is a failure only if it lasts. */
  readonly verdict: Verdict | 'unready';
  readonly value: string;
  /** More than fits a message, such as a response's body. It goes into the operation's logs. */
  readonly detail?: string;
}

export interface Caller {
  /** With their secrets filled in. */
  readonly headers: Record<string, string>;
  readonly signal: AbortSignal;
}

export const HTTP_LIMITS = { seconds: 10, bytes: 1024 * 1024 };

export function unknown(value: string, detail?: string): Reading {
  return { verdict: 'unknown', value, detail };
}

/** The first of several problems as the value, and all of them as the detail. */
export function listing(verdict: Reading['verdict'], problems: readonly string[]): Reading {
  const [first = '', ...others] = problems;
  if (others.length === 0) return { verdict, value: first };
  return { verdict, value: `${first}, and ${others.length} more`, detail: problems.join('\n') };
}
