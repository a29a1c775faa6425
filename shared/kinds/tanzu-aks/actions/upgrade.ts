import * as z from 'zod';
import { again, done, failed, type Action, type Progress } from '../../../sdk/core.ts';
import { editedCluster, editedPool, readPool } from '../fields/wire.ts';
import { clusterVerdict, hasFailed, poolVerdict, readinessForChange, worstOf } from '../phases.ts';
import type { Look, TanzuAks } from '../types.ts';
import { compareVersions, satisfies } from '../versions.ts';
import { change, existingPool, upgradeDeadline, watch, withLook } from './change.ts';
import { noGoal } from './cluster.ts';
import { poolGoal } from './pools.ts';

const versionGoal = z.object({ version: z.string() });
type VersionGoal = z.infer<typeof versionGoal>;

export const preflight = watch(noGoal, allReady);

export const snapshot = watch(versionGoal, async (look, context, { version: target }) => {
  const images = [...look.pools].flatMap(([name, pool]) => {
    const image = readPool(pool).node_image_version;
    return image === undefined ? [] : [[name, image] as const];
  });
  await context.saveState({
    snapshot: { version: versionIn(look), images: Object.fromEntries(images), target },
  });
  return done;
});

const versionChange = change({
  goal: versionGoal,
  shortfall: (look, { version }) =>
    isBehind(look, version) ? `the cluster is still on ${versionIn(look)}` : undefined,
  send(api, look, { version }) {
    // In a second attempt the version has moved already. What is sent is never older than what runs.
    const edits = isBehind(look, version) ? [{ path: ['config', 'kubernetes_version'], to: version }] : [];
    return api.updateCluster(look.place, editedCluster(look.cluster, edits));
  },
  verdict: allReady,
});

/** Once the version has moved the only way out is forward, so a failure after that is given a second attempt. */
export const upgradeCluster: Action<TanzuAks, VersionGoal> = {
  ...versionChange,
  ...upgradeDeadline,

  async check(context, goal) {
    const result = await versionChange.check(context, goal);
    if (result.status !== 'failed' || context.state.retriedIn === context.stepId) return result;
    return withLook(context, undefined, async (look) => {
      if (!hasFailed(look.cluster) || !satisfies(versionIn(look), goal.version)) return result;
      await context.saveState({ retriedIn: context.stepId, lastWrite: undefined });
      return again(`${result.reason} The version has moved, so the upgrade is tried once more.`);
    });
  },
};

export const setImage = {
  ...change({
    goal: poolGoal.extend({ image: z.string() }),
    shortfall: (look, { pool, image }) =>
      readPool(existingPool(look, pool)).node_image_version === image
        ? undefined
        : 'the node pool is on another image',
    send: (api, look, { pool, image }) =>
      api.updatePool(
        look.place,
        pool,
        editedPool(existingPool(look, pool), [{ path: ['node_image_version'], to: image }]),
      ),
  }),
  ...upgradeDeadline,
};

/** While Azure is at work, the version shown is only the one asked for. */
export const confirmVersion = {
  ...watch(versionGoal, (look, _context, { version }) => {
    const readiness = readinessForChange(look);
    if (readiness.status !== 'done') return readiness;
    return satisfies(versionIn(look), version) ? done : failed(noWayBack(versionIn(look)));
  }),
  ...upgradeDeadline,
};

export function noWayBack(running: string): string {
  return `The control plane has moved to ${running}, and AKS never downgrades one. Only a new cluster can run an older version.`;
}

function versionIn({ cluster }: Look): string {
  return cluster.spec.config.version;
}

function isBehind(look: Look, version: string): boolean {
  return compareVersions(versionIn(look), version) < 0;
}

/** While the cluster is at work, a pool may still show an earlier attempt's failure. */
function allReady({ cluster, pools }: Look): Progress {
  const verdict = clusterVerdict(cluster);
  return verdict.status === 'pending' ? verdict : worstOf([verdict, ...[...pools.values()].map(poolVerdict)]);
}
