/** Places the results of checks on a time axis. */
import type { CheckReport, CheckResult, Verdict } from '../../../../shared/model/checks.ts';

export interface Axis {
  readonly from: string;
  readonly to: string;
}

/** `start` and `length` are shares of the axis. A single run has no length. */
export interface Span {
  readonly verdict: Verdict;
  readonly start: number;
  readonly length: number;
}

export interface Chart {
  readonly hop?: string;
  readonly axis?: Axis;
  /** Each with its results in this hop. */
  readonly checks: CheckReport[];
}

/** One chart for each hop: a week's wait for the window between two would squeeze both into a line. */
export function chartsOf(checks: readonly CheckReport[]): Chart[] {
  const all = checks.flatMap(({ results }) => results).toSorted((a, b) => a.from.localeCompare(b.from));
  if (all.length === 0) return [{ checks: [...checks] }];
  return [...new Set(all.map(({ hop }) => hop))].map((hop) => {
    const isOwn = (result: CheckResult): boolean => result.hop === hop;
    const times = all
      .filter(isOwn)
      .flatMap(({ from, to }) => [from, to])
      .toSorted();
    return {
      hop,
      axis: { from: times[0] ?? '', to: times.at(-1) ?? '' },
      checks: checks.map((check) => {
        // The runs that were dropped came before the first that is listed, so in no later hop.
        const isPastOmitted = check.results.some(
          (result) => !isOwn(result) && result.from < (times[0] ?? ''),
        );
        return {
          ...check,
          results: check.results.filter(isOwn),
          omitted: isPastOmitted ? undefined : check.omitted,
        };
      }),
    };
  });
}

/**
 * Outside the gates, an upgrade goes on after a run that lets it, and the next run may be an hour later.
 * The API merges the two all the same. A run that holds the upgrade up is repeated at the check's interval.
 */
export function isScattered({ stage, verdict, runs }: CheckResult, isWaived: boolean = false): boolean {
  return runs > 1 && (stage === 'before' || stage === 'batch') && (verdict === 'pass' || isWaived);
}

export function spansOf({ results, isWaived }: CheckReport, axis: Axis): Span[] {
  const origin = Date.parse(axis.from);
  const whole = Math.max(Date.parse(axis.to) - origin, 1);
  const shareAt = (time: string): number => (Date.parse(time) - origin) / whole;
  return results.flatMap((result) => {
    const { verdict } = result;
    const [start, end] = [shareAt(result.from), shareAt(result.to)];
    return isScattered(result, isWaived)
      ? [start, end].map((share) => ({ verdict, start: share, length: 0 }))
      : [{ verdict, start, length: end - start }];
  });
}
