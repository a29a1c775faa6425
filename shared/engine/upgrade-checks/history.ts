/** Each check over time, as an operation's report shows it. It is kept on the cluster's item, so it is bounded. */
import { typeOfCheck, type CheckReport, type CheckResult } from '../../model/checks.ts';
import { isoTime } from '../../model/clock.ts';
import { secondsOf } from '../../model/fields.ts';
import type { AppliedCheck } from './applicable.ts';
import type { Standing } from './tally.ts';

/** The results that all of an operation's checks share. */
const RESULTS_KEPT = 160;
const MOST_FOR_ONE = 40;
/** A run that is later than this follows a time that nobody watched, which no result may cover. */
const LATE_SECONDS = 75;

/** `latest` holds the standings of the checks that have just run. */
export function withResults(
  reports: readonly CheckReport[],
  checks: readonly AppliedCheck[],
  latest: readonly Standing[],
  occasion: Pick<CheckResult, 'stage' | 'hop'>,
): CheckReport[] {
  const most = Math.min(MOST_FOR_ONE, Math.floor(RESULTS_KEPT / checks.length));
  return checks.map((check) => {
    const { name, isWaived } = check;
    const { results: earlier = [], omitted = 0 } = reports.find((report) => report.name === name) ?? {};
    const standing = latest.find((each) => each.name === name);
    const all = standing ? appended(earlier, standing, occasion, secondsOf(check.interval)) : earlier;
    const dropped = all.slice(0, -most).reduce((total, { runs }) => total + runs, omitted);
    const results = all.slice(-most);
    return {
      name,
      type: typeOfCheck(check),
      isWaived: isWaived || undefined,
      results,
      omitted: dropped || undefined,
    };
  });
}

/** Runs in a row that agree share one result. Each new value of a failure gets its own. */
function appended(
  results: CheckResult[],
  { verdict, value, at }: Standing,
  { stage, hop }: Pick<CheckResult, 'stage' | 'hop'>,
  interval: number,
): CheckResult[] {
  const last = results.at(-1);
  const time = isoTime(at);
  const agrees =
    last?.stage === stage &&
    last.hop === hop &&
    at - Date.parse(last.to) <= (interval + LATE_SECONDS) * 1000 &&
    last.verdict === verdict &&
    (verdict === 'pass' || last.value === value);
  if (!agrees) return [...results, { stage, hop, verdict, value, runs: 1, from: time, to: time }];
  return [...results.slice(0, -1), { ...last, value, runs: last.runs + 1, to: time }];
}
