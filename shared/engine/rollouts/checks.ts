/** A cluster's checks in the soak between two waves. */
import { shorten } from '../../model/errors.ts';
import type { Tally } from '../../store/check-tally.ts';
import type { Verdict } from '../checks/observation.ts';
import type { DriverSession } from '../drivers/session.ts';
import { readOptionalManifest } from '../stored.ts';
import { checksFor, enforced } from '../upgrade-checks/applicable.ts';
import { runChecks } from '../upgrade-checks/run.ts';
import { describeFailures, describeLatest, judge, withRuns } from '../upgrade-checks/tally.ts';
import type { RolloutRun } from './record.ts';
import { upgradeIn } from './targets.ts';

/** The tallies of a thousand clusters have to fit one item. */
const VALUE_LIMIT = 80;

export interface Checked extends Verdict {
  /** What counts toward the checks' limits. */
  readonly tally?: Tally;
  /** A check has reached its limit. */
  readonly hasFailedCheck?: boolean;
  /** It is not healthy only for what counts toward a limit, so the tally ends the wait. */
  readonly isCounting?: boolean;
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
  const operation = new Map(rollout.targets).get(manifest.name)?.operation;
  // Only an upgrade is held to the checks that it drops. Any other change is how a check is removed.
  const isUpgrade = base !== undefined && (await upgradeIn(runtime, rollout, manifest.name));
  const earlier = await readOptionalManifest(runtime, manifest.name, isUpgrade ? base : undefined);
  const checks = enforced(checksFor(manifest, earlier, rollout.waive));
  if (checks.length === 0) return { status: 'healthy' };
  if (context.power === 'stopped')
    return { status: 'unknown', reason: 'It is stopped, so its checks cannot run.' };

  const runs = await runChecks(runtime, session, checks, { stage: 'rollout', operation });
  const brief = runs.map((run) => ({ ...run, value: shorten(run.value, VALUE_LIMIT) }));
  const all = withRuns(before, brief, { secondsEach: seconds });
  const { failed, notPassing } = judge(all, checks);
  const tally = all.filter(({ failures, unreadySeconds }) => failures.length + unreadySeconds > 0);
  if (failed.length > 0)
    return { status: 'unhealthy', reason: describeFailures(failed), hasFailedCheck: true };
  if (notPassing.length === 0) return { status: 'healthy', tally };
  // Below its limit, a failure is no verdict yet.
  const isCounting = runs.every(({ verdict }) => verdict !== 'unknown');
  return { status: 'unknown', reason: describeLatest(notPassing), tally, isCounting };
}
