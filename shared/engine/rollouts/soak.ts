/** The soak between two waves. Only the time between checks that find the whole wave healthy counts toward it. */
import pLimit from 'p-limit';
import { shorten } from '../../model/errors.ts';
import { secondsOf } from '../../model/fields.ts';
import type { RolloutRecord } from '../../store/rollouts.ts';
import { inspect, saveFindings } from '../checks/check.ts';
import { checkHealth, type Verdict } from '../checks/observation.ts';
import { clamp } from '../polling.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest } from '../stored.ts';
import type { RolloutRun, TaskResult } from './record.ts';
import { AT_ONCE, MESSAGE_LIMIT } from './targets.ts';

const CHECKS_PER_SOAK = 10;
const CHECK_SECONDS = { shortest: 60, longest: 600 };
/** The total time that a cluster has to become healthy or readable again, unless it has definitely failed. */
const RECOVERY_SECONDS = 10 * 60;

/** One check of the wave. It returns no `seconds` once the soak is over. */
export async function soakWave({ runtime, record, plan }: RolloutRun): Promise<TaskResult> {
  const { clock } = runtime;
  const length = secondsOf(record.strategy.soak);
  const interval = clamp(length / CHECKS_PER_SOAK, CHECK_SECONDS.shortest, CHECK_SECONDS.longest);
  const before = record.soak ?? { earned: 0, waited: 0, failing: [] };
  const states = new Map(record.targets);
  const changed = (plan.waves[record.wave] ?? []).filter(
    ({ cluster }) => states.get(cluster)?.status === 'succeeded',
  );
  const verdicts = await pLimit(AT_ONCE).map(changed, async ({ cluster }) => ({
    cluster,
    ...(await checkTarget(runtime, cluster)),
  }));
  const problems = verdicts.filter(({ status }) => status !== 'healthy');
  const soaking = (soak: NonNullable<RolloutRecord['soak']>): RolloutRecord => ({
    ...record,
    targets: [...states],
    soak,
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
  for (const { cluster, status, reason = '', hasFailed } of problems) {
    if (!isOutOfTime && !(hasFailed && before.failing.includes(cluster))) continue;
    const message = shorten(reason, MESSAGE_LIMIT);
    const outcome = status === 'unknown' ? 'unverified' : 'unhealthy';
    states.set(cluster, { ...states.get(cluster), status: outcome, message });
  }
  const after = soaking({
    earned: problems.some(({ status }) => status === 'unhealthy') ? 0 : before.earned,
    waited: isOutOfTime ? 0 : before.waited + CHECK_SECONDS.shortest,
    failing: problems.filter(({ hasFailed }) => hasFailed).map(({ cluster }) => cluster),
  });
  return { after, seconds: CHECK_SECONDS.shortest };
}

async function checkTarget(runtime: Runtime, cluster: string): Promise<Verdict> {
  const record = await runtime.store.clusters.get(cluster);
  const manifest = record && (await appliedManifest(runtime, record));
  // The cluster was deleted or forgotten on purpose, which is not a failure of the change.
  if (!manifest) return { status: 'healthy' };
  const { record: polled, result } = await inspect(runtime, record, manifest, (poll) => checkHealth(poll));
  const verdict = result ?? { status: 'unknown', ...polled.health, hasFailed: polled.state === 'gone' };
  // Another operation may be taking the cluster down on purpose. That operation updates the stored health.
  if (record.open && !record.open.waiting)
    return verdict.status === 'healthy' ? verdict : { status: 'unknown', reason: verdict.reason };
  await saveFindings(runtime, polled, manifest);
  return verdict;
}
