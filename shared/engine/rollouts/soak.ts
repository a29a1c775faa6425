/** The soak between two waves. Only the time between checks that find the whole wave healthy counts toward it. */
import pLimit from 'p-limit';
import { shorten } from '../../model/errors.ts';
import { secondsOf } from '../../model/fields.ts';
import type { Tally } from '../../store/check-tally.ts';
import type { RolloutRecord } from '../../store/rollouts.ts';
import { inspect, saveFindings } from '../checks/check.ts';
import { checkHealth } from '../checks/observation.ts';
import type { Present } from '../drivers/session.ts';
import { clamp } from '../polling.ts';
import { appliedManifest } from '../stored.ts';
import { checkApplications, type Checked } from './checks.ts';
import type { RolloutRun, TaskResult } from './record.ts';
import { AT_ONCE, MESSAGE_LIMIT } from './targets.ts';

const CHECKS_PER_SOAK = 10;
const CHECK_SECONDS = { shortest: 60, longest: 600 };
/** The total time that a cluster has to become healthy or readable again, unless it has definitely failed. */
const RECOVERY_SECONDS = 10 * 60;
/** No poll begins later than this into a Task, or takes longer, so that slow clusters cannot make it time out. */
const POLLING_MS = 180_000;
const POLL_SECONDS = 100;
const NO_TIME: Checked = {
  status: 'unknown',
  reason: 'Other clusters were so slow to respond that it was not reached.',
};

/** One check of the wave. It returns no `seconds` once the soak is over. */
export async function soakWave(run: RolloutRun): Promise<TaskResult> {
  const { runtime, record, plan } = run;
  const { clock } = runtime;
  const length = secondsOf(record.strategy.soak);
  const interval = clamp(length / CHECKS_PER_SOAK, CHECK_SECONDS.shortest, CHECK_SECONDS.longest);
  const before = record.soak ?? { earned: 0, waited: 0, failing: [] };
  const states = new Map(record.targets);
  const changed = (plan.waves[record.wave] ?? []).filter(
    ({ cluster }) => states.get(cluster)?.status === 'succeeded',
  );
  const earlier = new Map(before.tallies);
  const until = clock.now() + POLLING_MS;
  const verdicts = await pLimit(AT_ONCE).map(changed, async ({ cluster }) => {
    const tally = earlier.get(cluster) ?? [];
    const verdict = clock.now() < until ? await checkTarget(run, cluster, tally) : NO_TIME;
    return { cluster, tally, ...verdict };
  });
  const tallies = verdicts.flatMap(({ cluster, tally }): [string, Tally][] =>
    tally.length > 0 ? [[cluster, tally]] : [],
  );
  const problems = verdicts.filter(({ status }) => status !== 'healthy');
  const soaking = (soak: NonNullable<RolloutRecord['soak']>): RolloutRecord => ({
    ...record,
    targets: [...states],
    soak: { ...soak, tallies },
    soakEndsAt: clock.after(length - soak.earned),
  });

  if (problems.length === 0) {
    const gap = clock.secondsSince(before.healthyAt ?? clock.now());
    const earned = before.earned + Math.min(gap, 2 * interval);
    if (earned >= length || changed.length === 0) return { after: record };
    const after = soaking({ ...before, earned, healthyAt: clock.now(), failing: [] });
    return { after, seconds: Math.min(interval, length - earned) };
  }

  const isOutOfTime = before.waited >= RECOVERY_SECONDS;
  const waiting = problems.filter(({ isCounting }) => !isCounting);
  for (const { cluster, status, reason = '', hasFailed, hasFailedCheck } of waiting) {
    if (!isOutOfTime && !hasFailedCheck && !(hasFailed && before.failing.includes(cluster))) continue;
    // A check's failure lists its values and their times.
    const message = shorten(reason, hasFailedCheck ? 2 * MESSAGE_LIMIT : MESSAGE_LIMIT);
    const outcome = status === 'unknown' ? 'unverified' : 'unhealthy';
    states.set(cluster, { ...states.get(cluster), status: outcome, message });
  }
  const after = soaking({
    earned: problems.some(({ status }) => status === 'unhealthy') ? 0 : before.earned,
    waited: isOutOfTime ? 0 : before.waited + (waiting.length > 0 ? CHECK_SECONDS.shortest : 0),
    failing: problems.filter(({ hasFailed }) => hasFailed).map(({ cluster }) => cluster),
  });
  const failed = problems.filter(({ hasFailedCheck }) => hasFailedCheck).map(({ cluster }) => cluster);
  const owed = failed.length > 0 && { owedRollbacks: [...(record.owedRollbacks ?? []), ...failed] };
  return { after: { ...after, ...owed }, seconds: CHECK_SECONDS.shortest };
}

async function checkTarget(run: RolloutRun, cluster: string, tally: Tally): Promise<Checked> {
  const { runtime } = run;
  const record = await runtime.store.clusters.get(cluster);
  const manifest = record && (await appliedManifest(runtime, record));
  // The cluster was deleted or forgotten on purpose, which is not a failure of the change.
  if (!manifest) return { status: 'healthy' };
  async function examine(poll: Present): Promise<Checked> {
    const health = await checkHealth(poll);
    return health.status === 'healthy'
      ? checkApplications(run, poll.session, tally, CHECK_SECONDS.shortest)
      : health;
  }
  const { record: polled, result } = await inspect(runtime, record, manifest, examine, POLL_SECONDS);
  const verdict = result ?? { status: 'unknown', ...polled.health, hasFailed: polled.state === 'gone' };
  // Another operation may be taking the cluster down on purpose. That operation updates the stored health.
  if (record.open && !record.open.waiting)
    return verdict.status === 'healthy' ? verdict : { status: 'unknown', reason: verdict.reason };
  await saveFindings(runtime, polled, manifest);
  return verdict;
}
