/** Which checks gate an upgrade, and how much time they need. */
import type { Check } from '../../model/checks.ts';
import { secondsOf } from '../../model/fields.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import { lookbackOf } from './probes/prometheus.ts';

export interface AppliedCheck extends Check {
  /** It runs, and decides nothing. */
  readonly isWaived: boolean;
}

/** A range over days, as in an error budget, must not hold the lock for days. */
export const LONGEST_OUTLASTED_SECONDS = 3600;

/** The stored checks apply beside the new ones, so that a manifest cannot drop or weaken the one that would stop it. */
export function checksFor(
  desired: Manifest,
  stored: Manifest | undefined,
  waived: readonly string[] = [],
): AppliedCheck[] {
  const { checks: wanted = [] } = desired.lifecycle.upgrade;
  const kept = (stored?.lifecycle.upgrade.checks ?? []).flatMap((check) => {
    const namesake = wanted.find(({ name }) => name === check.name);
    if (!namesake) return check;
    return sameJson(namesake, check) ? [] : { ...check, name: `${check.name}@stored` };
  });
  return [...wanted, ...kept].map((check) => ({ ...check, isWaived: waived.includes(check.name) }));
}

export function enforced(checks: readonly AppliedCheck[]): AppliedCheck[] {
  return checks.filter(({ isWaived }) => !isWaived);
}

/** How long a check's verdict may still rest on what happened before the upgrade. */
export function lookbackOfCheck({ prometheus }: Check): number {
  return prometheus ? lookbackOf(prometheus) : 0;
}

/** The longer of the two, so that a manifest cannot shorten the soak of its own upgrade. */
export function writtenSoak(...manifests: (Manifest | undefined)[]): number {
  return Math.max(...manifests.map((manifest) => secondsOf(manifest?.lifecycle.upgrade.soak ?? '0s')));
}

/** The shortest soak that outlasts the ranges of the checks' queries. */
export function leastSoak(checks: readonly AppliedCheck[]): number {
  const ranges = enforced(checks).map(lookbackOfCheck);
  return Math.max(0, ...ranges.filter((seconds) => seconds <= LONGEST_OUTLASTED_SECONDS));
}

/** How long the slowest check takes to reach its limit. A deadline allows for it, so that no failure ends as unknown. */
export function secondsToFail(checks: readonly AppliedCheck[]): number {
  const times = enforced(checks).map(
    ({ interval, failure_limit: limit, workloads }) =>
      limit * secondsOf(interval) + secondsOf(workloads?.ready_within ?? '0s'),
  );
  return Math.max(0, ...times);
}
