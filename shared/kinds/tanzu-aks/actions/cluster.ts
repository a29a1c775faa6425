import * as z from 'zod';
import {
  clusterNotFound,
  formatPath,
  pending,
  started,
  type Action,
  type Progress,
} from '../../../sdk/core.ts';
import { VENDOR } from '../api/http.ts';
import { CLUSTER_FIELDS } from '../fields/cluster.ts';
import { differences, type Difference } from '../fields/traits.ts';
import { editedCluster, newCluster, newPool, readCluster } from '../fields/wire.ts';
import { probeKubeconfig } from '../kubeconfig.ts';
import { assertNameFree, findNamesake, wantedPlace } from '../ownership.ts';
import { clusterVerdict, phaseOf, poolVerdict, worstOf } from '../phases.ts';
import { systemFirst } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import type { Look, TanzuAks } from '../types.ts';
import { mayBeStale, takeLook, UNCONFIRMED, write } from '../writes.ts';
import { change, existingPool, usualDeadline, watch, withLook } from './change.ts';

export const noGoal = z.object({});
export type NoGoal = z.infer<typeof noGoal>;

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
      const { id } = context.state;
      if (id !== undefined && id !== context.goneId) throw clusterNotFound(VENDOR);
      assertNameFree(context, await findNamesake(context, undefined));
      await context.saveState({ id: undefined, place, snapshot: undefined, restingVersion: undefined });
      const body = newCluster(spec, place.name, marker);
      await context.saveState({
        id: await write(context, look, undefined, (api) => api.createCluster(body)),
      });
    }
    for (const pool of systemFirst(spec.nodepool).filter(({ name }) => !look?.pools.has(name))) {
      await write(context, look, pool.name, (api) => api.createPool(place, newPool(pool, place)));
    }
    return started;
  },

  check: (context) => withLook(context, undefined, (look) => everyPoolReady(look, context.spec)),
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

function everyPoolReady(look: Look, spec: Spec): Progress {
  const verdict = clusterVerdict(look.cluster);
  // A cluster that has failed is the likelier reason for a missing pool.
  const names = spec.nodepool
    .map(({ name }) => name)
    .filter((name) => verdict.status !== 'failed' || look.pools.has(name));
  return worstOf([verdict, ...names.map((name) => poolVerdict(existingPool(look, name)))]);
}
