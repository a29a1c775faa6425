/** Counts a stage's runs toward each check's limit. It does no I/O. */
import { isoTime } from '../../model/clock.ts';
import type { Verdict } from '../../model/checks.ts';
import { secondsOf } from '../../model/fields.ts';
import type { Tally } from '../../store/check-tally.ts';
import type { AppliedCheck } from './applicable.ts';
import type { CheckRun } from './run.ts';

/** Where one check stands in a stage. */
export type Standing = Tally[number];

export function standingOf(tally: Tally, { name }: AppliedCheck): Standing | undefined {
  return tally.find((standing) => standing.name === name);
}

/**
 * `secondsEach` is the time that a run stands for, if it is not the check's interval. With `countsUnknown`, no verdict
 * counts as a failure does.
 */
export function withRuns(
  tally: Tally,
  runs: readonly CheckRun[],
  { countsUnknown = false, secondsEach }: { countsUnknown?: boolean; secondsEach?: number } = {},
): Tally {
  const standings = runs.map(({ check, at, value, verdict: seen }): Standing => {
    const { failures = [], unreadySeconds = 0 } = standingOf(tally, check) ?? {};
    const isExcused = seen === 'unready' && unreadySeconds < secondsOf(check.workloads?.ready_within ?? '0s');
    let verdict: Verdict = isExcused ? 'unknown' : 'fail';
    if (seen !== 'unready') verdict = seen;
    const counts = verdict === 'fail' || (countsUnknown && seen === 'unknown');
    return {
      name: check.name,
      at,
      verdict,
      value,
      failures: counts ? [...failures, { at, value }].slice(-check.failure_limit) : failures,
      unreadySeconds: unreadySeconds + (isExcused ? (secondsEach ?? secondsOf(check.interval)) : 0),
    };
  });
  return [...tally.filter(({ name }) => !runs.some(({ check }) => check.name === name)), ...standings];
}

export interface Judgement {
  /** The checks that have reached their limit. */
  readonly failed: Standing[];
  /** Those whose latest run did not pass. */
  readonly notPassing: Standing[];
}

export function judge(tally: Tally, checks: readonly AppliedCheck[]): Judgement {
  const having = (test: (standing: Standing, check: AppliedCheck) => boolean): Standing[] =>
    checks.flatMap((check) => {
      const standing = standingOf(tally, check);
      return standing && test(standing, check) ? [standing] : [];
    });
  return {
    failed: having(({ failures }, check) => failures.length >= check.failure_limit),
    notPassing: having(({ verdict }) => verdict !== 'pass'),
  };
}

/** Such as `Check "shop" failed 3 times: HTTP 503 at 10:00:00, 10:00:30; HTTP 502 at 10:01:00 (UTC).` */
export function describeFailures(standings: readonly Standing[], verb: string = 'failed'): string {
  const sentences = standings.map(({ name, failures }) => {
    const values = [...new Set(failures.map(({ value }) => value))].map((value) => {
      const times = failures.filter((failure) => failure.value === value).map(({ at }) => timeOfDay(at));
      return `${withoutStop(value)} at ${times.join(', ')}`;
    });
    const times = failures.length === 1 ? 'once' : `${failures.length} times`;
    return `Check "${name}" ${verb} ${times}: ${values.join('; ')} (UTC).`;
  });
  return sentences.join(' ');
}

/** Such as `Check "errors" was unknown at 10:01:00 UTC: no data.` */
export function describeLatest(standings: readonly Standing[]): string {
  const sentences = standings.map(({ name, verdict, value, at }) => {
    const what = verdict === 'fail' ? 'failed' : 'was unknown';
    return `Check "${name}" ${what} at ${timeOfDay(at)} UTC: ${withoutStop(value)}.`;
  });
  return sentences.join(' ');
}

function timeOfDay(instant: number): string {
  return isoTime(instant).slice(11, 19);
}

function withoutStop(text: string): string {
  return text.replace(/\.$/, '');
}
