import type { Difference } from '../../../sdk/compare.ts';
import { clusterNotFound, formatPath, pending, type Progress } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { mayCreate } from '../../../sdk/ownership.ts';
import { CLUSTER_FIELDS } from '../fields/cluster.ts';
import { differences, inPlace } from '../fields/traits.ts';
import { editedCluster, newCluster, newPool, readCluster } from '../fields/wire.ts';
import { probeKubeconfig } from '../kubeconfig.ts';
import { assertNameFree, findNamesake, wantedPlace } from '../ownership.ts';
import { clusterProgress, phaseOf, poolProgress, worstOf } from '../phases.ts';
import { systemFirst } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import { VENDOR, type LiveCluster } from '../types.ts';
import { mayBeStale, readLive, UNCONFIRMED, write } from '../writes.ts';
import { change, ensure, existingPool, noGoal, watch, withLive } from './common.ts';

/** A cluster does not become ready without pools, so they are sent straight after it. */
export const create = ensure({
  goal: noGoal,

  async poll(context, _goal, { hasStarted }) {
    if (hasStarted) return withLive(context, undefined, (live) => everyPoolReady(live, context.spec));
    const live = await readLive(context);
    if (mayBeStale(context)) return pending(UNCONFIRMED);
    if (live && phaseOf(live.cluster) === 'DELETING')
      return pending('The old cluster is still being deleted.');
    return missing('the cluster and its node pools', live);
  },

  async send(context, _goal, live) {
    const { spec, marker } = context;
    const place = wantedPlace(context);
    if (!live) {
      if (!mayCreate(context)) throw clusterNotFound(VENDOR);
      assertNameFree(context, await findNamesake(context, undefined));
      await context.saveState({ id: undefined, place, snapshot: undefined, restingVersion: undefined });
      const body = newCluster(spec, place.name, marker);
      const id = await write(context, live, undefined, (api) => api.createCluster(body));
      await context.saveState({ id });
    }
    for (const pool of systemFirst(spec.nodepool).filter(({ name }) => !live?.pools.has(name))) {
      await write(context, live, pool.name, (api) => api.createPool(place, newPool(pool, place)));
    }
  },
});

export const updateCluster = change({
  goal: noGoal,
  unmet: (live, _goal, spec) => describeEdits(editsFor(live, spec)),
  send: (api, live, _goal, spec) =>
    api.updateCluster(live.place, editedCluster(live.cluster, editsFor(live, spec))),
});

export const awaitReady = watch(noGoal, (live, { spec }) => everyPoolReady(live, spec));

export const awaitKubeconfig = watch(noGoal, async ({ cluster }, context) => {
  const progress = clusterProgress(cluster);
  return progress.status === 'done' ? await probeKubeconfig(context, cluster) : progress;
});

export function describeEdits(edits: readonly Difference[]): string | undefined {
  return edits.length > 0
    ? `it differs in ${edits.map(({ path }) => formatPath(path)).join(', ')}`
    : undefined;
}

function editsFor({ cluster }: LiveCluster, spec: Spec): Difference[] {
  return inPlace(differences(CLUSTER_FIELDS, { observed: readCluster(cluster), wanted: spec }));
}

function everyPoolReady(live: LiveCluster, spec: Spec): Progress {
  const progress = clusterProgress(live.cluster);
  // A cluster that has failed is the likelier reason for a missing pool.
  const names = spec.nodepool
    .map(({ name }) => name)
    .filter((name) => progress.status !== 'failed' || live.pools.has(name));
  return worstOf([progress, ...names.map((name) => poolProgress(existingPool(live, name)))]);
}
