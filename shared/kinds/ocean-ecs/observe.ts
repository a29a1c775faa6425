import { SlipwayError, type ConnectionContext, type Context, type Observation } from '../../sdk/core.ts';
import { OceanApi } from './api/client.ts';
import { completeCapacity, isStopped } from './capacity.ts';
import { detectFinishedRoll } from './finished-roll.ts';
import { countOf } from './health.ts';
import { oceanName, ownership } from './ownership.ts';
import { currentSpec } from './planning/current.ts';
import { runningImage } from './planning/running.ts';
import type { Ocean } from './types.ts';

export async function observe(context: Context<Ocean>): Promise<Observation<Ocean> | undefined> {
  const cluster = await ownership.find(context);
  if (!cluster) return undefined;

  await detectFinishedRoll(context, cluster);
  const instances = await new OceanApi(context).instances(cluster.id);
  const isRenamed = cluster.name !== oceanName(context);
  const namesakeId = isRenamed ? await ownership.findNamesake(context) : undefined;
  const spec = currentSpec(context, cluster);
  return {
    id: cluster.id,
    spec,
    version: runningImage(context, cluster),
    power: isStopped(context.state, cluster) ? 'stopped' : 'running',
    outputs: {
      id: cluster.id,
      ocean_name: cluster.name,
      ecs_cluster_name: spec.cluster_name,
      image_id: cluster.compute.launchSpecification.imageId,
      capacity: completeCapacity(cluster.capacity),
      registered_instances: countOf(instances, 'Registered'),
      last_roll_id: context.state.roll?.id,
    },
    facts: { cluster, instances, namesakeId, observedAt: context.clock.now() },
  };
}

export async function checkConnection(context: ConnectionContext<Ocean>): Promise<string> {
  // There is no cluster in whose state to save the rate limit, and one call does not need it.
  await new OceanApi({ ...context, state: {}, saveState: () => Promise.resolve() }).clusters();
  return `Spot accepts the token for account ${context.connection.account}.`;
}

export async function adopt(context: Context<Ocean>, id: string): Promise<void> {
  if (!(await new OceanApi(context).cluster(id))) {
    throw new SlipwayError(
      'not-found',
      `Spot account ${context.connection.account} has no Ocean ECS cluster with the id "${id}". ` +
        "Give Ocean's id, such as o-1234abcd.",
    );
  }
  await context.saveState({ id });
}
