/** An operation's checks: one round of those that are due, for a checkpoint or a gate. */
import type { CheckStage } from '../../model/checks.ts';
import { formatSeconds, secondsOf } from '../../model/fields.ts';
import type { Failure } from '../../store/open-operation.ts';
import type { DriverSession } from '../drivers/session.ts';
import { readOptionalManifest } from '../stored.ts';
import { checksFor, enforced, type AppliedCheck } from '../upgrade-checks/applicable.ts';
import { withResults } from '../upgrade-checks/history.ts';
import { runChecks } from '../upgrade-checks/run.ts';
import {
  describeFailures,
  describeLatest,
  judge,
  standingOf,
  withRuns,
  type Judgement,
} from '../upgrade-checks/tally.ts';
import type { Event } from '../workflow/events.ts';
import { keepLogs } from './logs.ts';
import { manifestsOf, type Run } from './session.ts';

/** A Wait state may end a little early by a function's clock. */
const EARLY_SECONDS = 2;

/** Waived checks have no part in the judgement. */
export interface Round extends Judgement {
  /** Puts the runs on the record. */
  readonly event: Event | undefined;
  readonly waived: Judgement['notPassing'];
  readonly secondsToNext: number;
  /** Call it if the round ends the stage badly. */
  keepDetails(): Promise<void>;
}

/** Until the last commit, the stored manifest has the lifecycle from before the apply. */
export async function checksOf(run: Run): Promise<AppliedCheck[]> {
  const { name, manifest, open } = run.lease.record;
  const [{ desired }, stored] = await Promise.all([
    manifestsOf(run),
    readOptionalManifest(run.runtime, name, manifest),
  ]);
  return checksFor(desired, stored, open.flags?.waive);
}

/** With `isDecisive`, a check that has passed runs again even if it is not due, as the stage may end on its word. */
export async function runRound(
  run: Run,
  session: DriverSession,
  checks: readonly AppliedCheck[],
  { stage, isDecisive }: { readonly stage: CheckStage; readonly isDecisive: boolean },
): Promise<Round> {
  const { runtime, lease } = run;
  const { id, tally: before = [], checks: reports = [], hops } = lease.record.open;
  const secondsToRun = (tally: typeof before, check: AppliedCheck): number =>
    secondsOf(check.interval) - runtime.clock.secondsSince(standingOf(tally, check)?.at ?? -Infinity);
  const due = checks.filter(
    (check) =>
      secondsToRun(before, check) <= EARLY_SECONDS ||
      (isDecisive && standingOf(before, check)?.verdict === 'pass'),
  );

  const runs = await runChecks(runtime, session, due, { stage, operation: id });
  // Beforehand, a check that cannot answer would gate nothing, so that refuses the upgrade too.
  const tally = withRuns(before, runs, { countsUnknown: stage === 'before' });
  const latest = due.flatMap((check) => standingOf(tally, check) ?? []);
  const history = (): typeof reports => withResults(reports, checks, latest, { stage, hop: hops?.current });
  const details = runs.flatMap(({ check, verdict, value, detail }) =>
    verdict === 'pass' || detail === undefined
      ? []
      : { source: `Check "${check.name}": ${value}`, text: detail },
  );
  return {
    ...judge(tally, enforced(checks)),
    event: due.length > 0 ? { type: 'checksRun', tally, checks: history() } : undefined,
    waived: judge(
      tally,
      checks.filter(({ isWaived }) => isWaived),
    ).notPassing,
    secondsToNext: Math.max(1, Math.min(...checks.map((check) => secondsToRun(tally, check)))),
    keepDetails: () => keepLogs(run, 'failure', details),
  };
}

/** Without a verdict there is no reason to roll back. */
export function failureOf({ failed, notPassing }: Round, deadline: number): Failure {
  if (failed.length > 0) return { cause: 'error', code: 'vendor', message: describeFailures(failed) };
  const message = `The checks neither passed nor failed within ${formatSeconds(deadline)}. ${describeLatest(notPassing)}`;
  return { cause: 'unknown', code: 'unavailable', message };
}
