/** What `plan` says about each cluster. All have a plan's lists, so that a script can treat them alike. */
import type { ErrorCode } from '../shared/model/errors.ts';
import type { Plan } from '../shared/model/plan.ts';
import { destroys } from './effects.ts';

type Common = Pick<Plan, 'name' | 'kind' | 'steps' | 'changes' | 'notes'>;

/** Its manifest is invalid, or planning failed. The reason is a `refusal`, which is what scripts look for. */
export interface Unplanned extends Common {
  readonly type: 'error';
  readonly refusal: string;
  readonly errorCode: ErrorCode;
  readonly file: string;
}

/** A managed cluster that has no manifest among those that were read. */
export interface Missing extends Common {
  readonly type: 'none';
  readonly refusal?: undefined;
  readonly isManifestMissing: true;
}

export type Outcome = Plan | Unplanned | Missing;

export function isPlan(outcome: Outcome): outcome is Plan {
  return outcome.type !== 'error' && !isMissing(outcome);
}

export function isMissing(outcome: Outcome): outcome is Missing {
  return 'isManifestMissing' in outcome;
}

/** An earlier apply asked for this very change, and another would do nothing to it. */
export function isStillWaiting(outcome: Outcome): boolean {
  return isPlan(outcome) && outcome.waiting !== undefined && !outcome.waiting.isHurried;
}

/** What a reviewer must not overlook. `plan --fail-on` takes these names. */
export const CONCERNS = {
  refused: (outcome: Outcome): boolean => isPlan(outcome) && outcome.refusal !== undefined,
  // A change that is waiting was reviewed when it was asked for, and must not fail everyone else's checks.
  destructive: (outcome: Outcome): boolean =>
    isPlan(outcome) && !isStillWaiting(outcome) && destroys(outcome),
} as const;
export type Concern = keyof typeof CONCERNS;
