import { SlipwayError, type Context, type Driver, type Observation } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { OceanApi } from './api/client.ts';
import { unreplacedIn, type Cluster } from './api/responses.ts';
import { completeCapacity, isStopped } from './capacity.ts';
import { countOf, health } from './health.ts';
import { oceanName, ownership } from './ownership.ts';
import { currentSpec, withPart } from './planning/differences.ts';
import { plan, planDelete, planPower, planRollback } from './planning/plan.ts';
import { lastRolledOut, unrolledAfter } from './planning/running.ts';
import { specSchema } from './spec/spec.ts';
import { stateSchema, type Ocean } from './types.ts';

/** A roll is timed by Spot's clock, and the change before it by ours. */
const CLOCK_SKEW_MS = 5000;

export const driver: Driver<Ocean> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  health,
  plan: {
    apply: plan,
    delete: ({ observed }) => planDelete(observed.facts.cluster.name),
    leftovers: (wanted) => (wanted.state.id === undefined ? [] : planDelete(oceanName(wanted))),
    power: planPower,
  },

  async adopt(context, id) {
    if (!(await new OceanApi(context).cluster(id))) {
      throw new SlipwayError(
        'not-found',
        `Spot account ${context.connection.account} has no Ocean ECS cluster with the id "${id}". ` +
          "Give Ocean's id, such as o-1234abcd.",
      );
    }
    await context.saveState({ id });
  },

  upgrade: {
    specAfter: (previous, desired) => withPart(previous, 'launch', desired),
    runningSpec(input) {
      const running = withPart(input.previous, 'launch', lastRolledOut(input, input.observed.facts.cluster));
      return specSchema.safeParse(running).data ?? { ...input.previous, image_id: running.image_id };
    },
    planRollback,
  },

  preflight: {
    async connection(context) {
      // There is no cluster in whose state to save the rate limit, and one call does not need it.
      await new OceanApi({ ...context, state: {}, saveState: () => Promise.resolve() }).clusters();
      return `Spot accepts the token for account ${context.connection.account}.`;
    },
  },
};

async function observe(context: Context<Ocean>): Promise<Observation<Ocean> | undefined> {
  const cluster = await ownership.find(context);
  if (!cluster) return undefined;

  const instances = await new OceanApi(context).instances(cluster.id);
  // No instance is behind when there is none.
  const isEmpty = isStopped(context.state, cluster) && instances.length === 0;
  if (context.state.unrolled && (isEmpty || (await hasFinishedRoll(context, cluster)))) {
    const state = { ...context.state, rollOwed: undefined, unrolled: undefined };
    await context.saveState({ unrolled: unrolledAfter({ ...context, state }, cluster) });
  }
  const isRenamed = cluster.name !== oceanName(context);
  const namesakeId = isRenamed ? await ownership.findNamesake(context) : undefined;
  const spec = currentSpec(context, cluster);
  return {
    id: cluster.id,
    spec,
    version: lastRolledOut(context, cluster).image_id,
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

/** The roll that is owed may have finished with no step watching, and the instances then run the new image. */
async function hasFinishedRoll(context: Context<Ocean>, cluster: Cluster): Promise<boolean> {
  const sentAt = context.state.unrolled?.sentAt;
  if (sentAt === undefined) return false;
  const api = new OceanApi(context);
  const completed = (await api.rolls(cluster.id)).filter(
    ({ status, createdAt }) =>
      status === 'COMPLETED' && Date.parse(createdAt ?? '') >= sentAt - CLOCK_SKEW_MS,
  );
  for (const { id } of completed) if (unreplacedIn(await api.roll(cluster.id, id)).length === 0) return true;
  return false;
}
