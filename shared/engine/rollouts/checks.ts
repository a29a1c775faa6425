/** A cluster's checks in the soak between two waves, and the rollback that their failure leads to. */
import { shorten, SlipwayError } from '../../model/errors.ts';
import type { Tally } from '../../store/check-tally.ts';
import type { TargetState } from '../../store/rollouts.ts';
import type { Verdict } from '../checks/observation.ts';
import type { DriverSession } from '../drivers/session.ts';
import { orError } from '../errors.ts';
import { findOperation } from '../operations/report.ts';
import { operationIdFor, submit } from '../operations/submit.ts';
import { readOptionalManifest, recordOf } from '../stored.ts';
import { checksFor, enforced } from '../upgrade-checks/applicable.ts';
import { runChecks } from '../upgrade-checks/run.ts';
import { describeFailures, describeLatest, judge, withRuns } from '../upgrade-checks/tally.ts';
import { callerOf, type RolloutRun } from './record.ts';

/** The tallies of a thousand clusters have to fit one item. */
const VALUE_LIMIT = 80;

export interface Checked extends Verdict {
  /** What counts toward the checks' limits. */
  readonly tally?: Tally;
  /** A check has reached its limit. */
  readonly hasFailedCheck?: boolean;
}

/** Every check runs at each of the soak's polls, which are `seconds` apart. */
export async function checkApplications(
  { runtime, record: rollout, plan }: RolloutRun,
  session: DriverSession,
  before: Tally,
  seconds: number,
): Promise<Checked> {
  const { manifest, context } = session;
  const { base } = plan.waves[rollout.wave]?.find(({ cluster }) => cluster === manifest.name) ?? {};
  const earlier = await readOptionalManifest(runtime, manifest.name, base);
  const checks = enforced(checksFor(manifest, earlier, rollout.waive));
  if (checks.length === 0) return { status: 'healthy' };
  if (context.power === 'stopped')
    return { status: 'unknown', reason: 'It is stopped, so its checks cannot run.' };

  const operation = new Map(rollout.targets).get(manifest.name)?.operation;
  const runs = await runChecks(runtime, session, checks, { stage: 'rollout', operation });
  const brief = runs.map((run) => ({ ...run, value: shorten(run.value, VALUE_LIMIT) }));
  const all = withRuns(before, brief, { secondsEach: seconds });
  const { failed, notPassing } = judge(all, checks);
  const tally = all.filter(({ failures, unreadySeconds }) => failures.length + unreadySeconds > 0);
  if (failed.length > 0)
    return { status: 'unhealthy', reason: describeFailures(failed), hasFailedCheck: true };
  // Below its limit, a failure is no verdict yet.
  return notPassing.length > 0
    ? { status: 'unknown', reason: describeLatest(notPassing), tally }
    : { status: 'healthy', tally };
}

/** Asks for an ordinary rollback, which guards and approval apply to. Only the rollout's own upgrade is taken back. */
export async function rollBack(
  { runtime, record: rollout }: RolloutRun,
  cluster: string,
  { operation = '' }: TargetState,
): Promise<Pick<TargetState, 'rollback' | 'message'>> {
  const own = callerOf(rollout);
  const caller = { ...own, idempotencyKey: `${own.idempotencyKey}:rollback` };
  const asked = (id: string): Pick<TargetState, 'rollback' | 'message'> => ({
    rollback: id,
    message: `A rollback was asked for: \`slipway wait ${id}\`.`,
  });
  const earlier = await findOperation(runtime, operationIdFor(cluster, caller.idempotencyKey));
  if (earlier) return asked(earlier.id);
  if ((await findOperation(runtime, operation))?.type !== 'upgrade') return {};

  const { lastOperation, generation } = await recordOf(runtime, cluster);
  if (lastOperation !== operation)
    return { message: 'It is not rolled back, as it has had another operation since.' };
  const submission = { ...caller, cluster, onBehalfOf: rollout.requestedBy, coauthors: rollout.resumedBy };
  const started = await orError(
    submit(
      { ...runtime, scope: rollout.scope },
      { ...submission, request: { verb: 'rollback' }, planned: { generation } },
    ),
  );
  return started instanceof SlipwayError
    ? { message: `It is not rolled back. ${started.message}` }
    : asked(started.id);
}
