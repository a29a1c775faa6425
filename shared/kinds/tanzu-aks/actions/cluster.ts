import * as z from 'zod';
import { done, failed, pending, started, type Action, type Progress } from '../../../model/driver.ts';
import { formatPath } from '../../../model/json.ts';
import { CLUSTER_FIELDS } from '../fields/cluster.ts';
import { differences, type Difference } from '../fields/traits.ts';
import { editedCluster, newCluster, newPool, readCluster } from '../fields/wire.ts';
import { probeKubeconfig } from '../kubeconfig.ts';
import { assertNameFree, findNamesake, wantedPlace } from '../ownership.ts';
import { clusterVerdict, hasFailed, phaseOf, poolVerdict, troubleOf, worstOf } from '../phases.ts';
import { systemFirst } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import type { Look, TanzuAks } from '../types.ts';
import { mayBeStale, takeLook, UNCONFIRMED, write } from '../writes.ts';
import { change, usualDeadline, watch, withLook } from './change.ts';

export const noGoal = z.object({});
type NoGoal = z.infer<typeof noGoal>;

/** A cluster does not become ready without pools, so they are sent straight after it. */
export const create: Action<TanzuAks, NoGoal> = {
  goal: noGoal,
  ...usualDeadline,

  async start(context) {
    const { spec, marker } = context;
    const place = wantedPlace(context);
    const look = await takeLook(context);
    if (mayBeStale(context)) return pending(UNCONFIRMED);
    if (look && phaseOf(look.cluster) === 'DELETING')
      return pending('The old cluster is still being deleted.');
    if (!look) {
      assertNameFree(context, await findNamesake(context));
      await context.remember({ id: undefined, place, snapshot: undefined });
      const body = newCluster(spec, place.name, marker);
      await context.remember({ id: await write(context, look, undefined, (api) => api.createCluster(body)) });
    }
    for (const pool of systemFirst(spec.nodepool).filter(({ name }) => !look?.pools.has(name))) {
      await write(context, look, pool.name, (api) => api.createPool(place, newPool(pool, place)));
    }
    return started;
  },

  check: (context) => withLook(context, (look) => everyPoolReady(look, context.spec)),
};

export const updateCluster = change({
  goal: noGoal,
  shortfall: (look, _goal, spec) => describeEdits(editsFor(look, spec)),
  send: (api, look, _goal, spec) =>
    api.updateCluster(look.place, editedCluster(look.cluster, editsFor(look, spec))),
});

export const awaitReady = watch(noGoal, (look, { spec }) => everyPoolReady(look, spec));

export const awaitKubeconfig = watch(noGoal, async ({ cluster }, context) => {
  const verdict = clusterVerdict(cluster);
  return verdict.status === 'done' ? await probeKubeconfig(context, cluster) : verdict;
});

export const deleteCluster: Action<TanzuAks, NoGoal> = {
  goal: noGoal,
  ...usualDeadline,

  // It does not wait for a busy cluster to rest: one that never does is the one that most needs deleting.
  async start(context) {
    const look = await takeLook(context);
    if (mayBeStale(context)) return pending(UNCONFIRMED);
    if (!look) return done;
    if (phaseOf(look.cluster) !== 'DELETING')
      await write(context, look, undefined, (api) => api.deleteCluster(look.place));
    return started;
  },

  async check(context) {
    const cluster = (await takeLook(context))?.cluster;
    if (!cluster) return done;
    if (mayBeStale(context) || !hasFailed(cluster)) return pending(`The cluster is ${phaseOf(cluster)}.`);
    return failed(
      `The cluster could not be deleted.${troubleOf(cluster)} Clear what is in the way in Azure, and try again.`,
    );
  },
};

export function describeEdits(edits: readonly Difference[]): string | undefined {
  return edits.length > 0
    ? `it differs in ${edits.map(({ path }) => formatPath(path)).join(', ')}`
    : undefined;
}

function editsFor({ cluster }: Look, spec: Spec): Difference[] {
  return differences(CLUSTER_FIELDS, readCluster(cluster), spec).filter(
    ({ effect }) => effect === 'in-place',
  );
}

function everyPoolReady({ cluster, pools }: Look, spec: Spec): Progress {
  const ofPools = spec.nodepool.map(({ name }) => {
    const pool = pools.get(name);
    return pool ? poolVerdict(pool) : failed(`Node pool ${name} has disappeared.`);
  });
  return worstOf([clusterVerdict(cluster), ...ofPools]);
}
