import { isoTime } from '../../model/clock.ts';
import { rolloutSummarySchema, type Rollout, type RolloutSummary } from '../../model/rollout.ts';
import type { Page } from '../../model/routes.ts';
import type { RolloutRecord } from '../../store/rollouts.ts';
import { failedAmong, planOf, requireRollout } from '../rollouts/record.ts';
import { refreshed } from '../rollouts/targets.ts';
import type { Runtime } from '../runtime.ts';
import type { Paging } from './paging.ts';

export async function getRollout(runtime: Runtime, id: string): Promise<Rollout> {
  return viewRollout(runtime, await requireRollout(runtime, id));
}

export async function listRollouts(
  runtime: Runtime,
  { limit, cursor }: Paging,
): Promise<Page<RolloutSummary>> {
  const before = cursor === undefined ? undefined : await requireRollout(runtime, cursor);
  const { items, next } = await runtime.store.rollouts.list(limit, before);
  const records = await Promise.all(items.map((record) => current(runtime, record)));
  return { items: records.map(summarize), next };
}

/** A running rollout keeps its own record up to date. */
async function current(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  return record.status === 'running' ? record : refreshed(runtime, record);
}

export async function viewRollout(runtime: Runtime, stored: RolloutRecord): Promise<Rollout> {
  const record = await current(runtime, stored);
  const { waves, unchanged, digest } = await planOf(runtime, record);
  const states = new Map(record.targets);
  return {
    ...summarize(record),
    waves: waves.map((wave) =>
      wave.map(({ cluster }) => ({ cluster, status: 'pending', ...states.get(cluster) })),
    ),
    unchanged,
    digest,
  };
}

function summarize(record: RolloutRecord): RolloutSummary {
  const { targets, soakEndsAt, createdAt, finishedAt } = record;
  return rolloutSummarySchema.parse({
    ...record,
    soakEndsAt: soakEndsAt === undefined ? undefined : isoTime(soakEndsAt),
    succeeded: targets.filter(([, { status }]) => status === 'succeeded').length,
    failed: failedAmong(targets).length,
    createdAt: isoTime(createdAt),
    finishedAt: finishedAt === undefined ? undefined : isoTime(finishedAt),
  });
}
