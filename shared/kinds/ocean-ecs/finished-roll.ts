import type { Context } from '../../sdk/core.ts';
import type { Cluster, Roll } from './api/responses.ts';
import { OceanApi } from './api/client.ts';
import { unrolledAfter } from './planning/running.ts';
import type { Ocean } from './types.ts';

/** A roll is timed by Spot's clock, and the change before it by ours. */
const CLOCK_SKEW_MS = 5000;

/** Spot says COMPLETED as soon as half of the instances were replaced. */
export function unreplacedIn({ progress }: Roll): string[] {
  const oldInstances = progress?.detailedStatus?.oldInstances ?? [];
  return oldInstances.filter(({ status }) => status !== 'REPLACED').map(({ instanceId }) => instanceId);
}

/** The roll that is owed may have finished with no step watching, and the instances then run the new image. */
export async function detectFinishedRoll(context: Context<Ocean>, cluster: Cluster): Promise<void> {
  const sentAt = context.state.unrolled?.sentAt;
  if (sentAt === undefined) return;
  const api = new OceanApi(context);
  const completed = (await api.rolls(cluster.id)).filter(
    ({ status, createdAt }) =>
      status === 'COMPLETED' && Date.parse(createdAt ?? '') >= sentAt - CLOCK_SKEW_MS,
  );
  for (const { id } of completed) {
    if (unreplacedIn(await api.roll(cluster.id, id)).length > 0) continue;
    const state = { ...context.state, rollOwed: undefined, unrolled: undefined };
    return context.saveState({ unrolled: unrolledAfter({ ...context, state }, cluster, undefined) });
  }
}
