import * as z from 'zod';
import type { Difference } from '../../../sdk/compare.ts';
import { clusterNotFound, formatPath, pending, SlipwayError } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { mayCreate } from '../../../sdk/ownership.ts';
import { stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import * as api from '../api/client.ts';
import type { WirePool } from '../api/schemas.ts';
import { CLUSTER_FIELDS, differences, inPlace, POOL_FIELDS } from '../fields/mappings.ts';
import { editedCluster, editedPool, newCluster, newPool, readCluster, readPool } from '../fields/wire.ts';
import { probeKubeconfig } from '../observe.ts';
import { assertNameFree, findNamesake, wantedPlace } from '../ownership.ts';
import { clusterProgress, everyPoolReady, existingPool, phaseOf } from '../phases.ts';
import { systemFirst, type Pool } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import { VENDOR, type LiveCluster } from '../types.ts';
import { mayBeStale, readLive, UNCONFIRMED, write } from '../writes.ts';
import { change, ensure, noGoal, poolGoal, watch, withLive } from './common.ts';
import { deleteCluster, deletePool } from './delete.ts';
import { confirmVersion, preflight, setImage, snapshot, upgradeCluster } from './upgrade.ts';

/** A cluster does not become ready without pools, so they are sent straight after it. */
const create = ensure({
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
      const id = await write(context, live, undefined, () => api.createCluster(context, body));
      await context.saveState({ id });
    }
    for (const pool of systemFirst(spec.nodepool).filter(({ name }) => !live?.pools.has(name))) {
      await write(context, live, pool.name, () => api.createPool(context, place, newPool(pool, place)));
    }
  },
});

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  create,
  update: change({
    goal: noGoal,
    unmet: (live, _goal, spec) => describeEdits(clusterEdits(live, spec)),
    send: (context, live) =>
      api.updateCluster(context, live.place, editedCluster(live.cluster, clusterEdits(live, context.spec))),
  }),
  delete: deleteCluster,
  'await-ready': watch(noGoal, (live, { spec }) => everyPoolReady(live, spec)),
  'await-kubeconfig': watch(noGoal, async ({ cluster }, context) => {
    const progress = clusterProgress(cluster);
    return progress.status === 'done' ? await probeKubeconfig(context, cluster) : progress;
  }),
  'create-pool': change({
    // `like` names the pool of the spec to copy, which is how a temporary one is made.
    goal: poolGoal.extend({ like: z.string() }),
    unmet: ({ pools }, { pool }) => (pools.has(pool) ? undefined : 'the node pool does not exist'),
    send: (context, { place }, { pool, like }) =>
      api.createPool(context, place, newPool({ ...wantedPool(context.spec, like), name: pool }, place)),
  }),
  'update-pool': change({
    goal: poolGoal,
    unmet: (live, { pool }, spec) => describeEdits(poolEdits(existingPool(live, pool), spec)),
    send(context, live, { pool }) {
      const fresh = existingPool(live, pool);
      return api.updatePool(context, live.place, pool, editedPool(fresh, poolEdits(fresh, context.spec)));
    },
  }),
  'delete-pool': deletePool,
  preflight,
  snapshot,
  upgrade: upgradeCluster,
  'set-image': setImage,
  'confirm-version': confirmVersion,
};

export type TanzuStep = StepOf<typeof actions>;
export const step = stepBuilder<typeof actions>();

function describeEdits(edits: readonly Difference[]): string | undefined {
  const paths = edits.map(({ path }) => formatPath(path));
  return paths.length > 0 ? `it differs in ${paths.join(', ')}` : undefined;
}

function clusterEdits({ cluster }: LiveCluster, spec: Spec): Difference[] {
  return inPlace(differences(CLUSTER_FIELDS, { observed: readCluster(cluster), wanted: spec }));
}

function poolEdits(fresh: WirePool, spec: Spec): Difference[] {
  const wanted = wantedPool(spec, fresh.fullName.name);
  return inPlace(differences(POOL_FIELDS, { observed: readPool(fresh), wanted }));
}

function wantedPool({ nodepool }: Spec, name: string): Pool {
  const pool = nodepool.find((candidate) => candidate.name === name);
  if (!pool) throw new SlipwayError('internal', `The plan names a node pool ${name}, and the spec has none.`);
  return pool;
}
