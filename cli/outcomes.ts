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
  /** No cluster's name could be read, so `name` is the file. It may be a base, or hold many manifests. */
  readonly isNameUnknown?: true;
}

/** Why `--list-missing` lists a cluster. Each is the name of a field, for scripts. */
const ABSENCES = ['isManifestMissing', 'isManifestInDoubt', 'isManifestUnselected'] as const;
export type Absence = (typeof ABSENCES)[number];

/** A managed cluster that has no manifest among those that were planned. Exactly one `Absence` is set. */
export interface Missing extends Common, Partial<Record<Absence, true>> {
  readonly type: 'none';
  readonly refusal?: undefined;
}

export type Outcome = Plan | Unplanned | Missing;

export function isPlan(outcome: Outcome): outcome is Plan {
  return outcome.type !== 'error' && !isMissing(outcome);
}

export function absenceOf(outcome: Outcome): Absence | undefined {
  return ABSENCES.find((absence) => absence in outcome);
}

export function isMissing(outcome: Outcome): boolean {
  return absenceOf(outcome) !== undefined;
}

/** One outcome for each cluster, and the number of files in which a cluster's name could not be read. */
export function subjectsOf(outcomes: readonly Outcome[]): { clusters: Outcome[]; files: number } {
  // Two manifests may share a name, and one file may have several broken parts.
  const clusters = new Map<string, Outcome>();
  const files = new Set<string>();
  for (const outcome of outcomes) {
    if (outcome.type === 'error' && outcome.isNameUnknown) files.add(outcome.file);
    else clusters.set(outcome.name, outcome);
  }
  return { clusters: [...clusters.values()], files: files.size };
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
