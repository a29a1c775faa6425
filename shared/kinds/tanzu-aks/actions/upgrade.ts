import * as z from 'zod';
import { again, done, failed, secondsOf } from '../../../sdk/core.ts';
import * as api from '../api/client.ts';
import { editedCluster, editedPool, readPool } from '../fields/wire.ts';
import { allReady, existingPool, hasFailed, readinessForChange } from '../phases.ts';
import type { Spec } from '../spec/spec.ts';
import type { LiveCluster } from '../types.ts';
import { compareVersions, satisfies } from '../versions.ts';
import { change, noGoal, poolGoal, watch, withLive } from './common.ts';

/** A disruption budget can hold up the draining of each node for an hour. */
const UPGRADE_SECONDS = 4 * 3600;
const upgradeDeadline = {
  deadlineSeconds: UPGRADE_SECONDS,
  deadlineFor: (spec: Spec): number => Math.max(UPGRADE_SECONDS, secondsOf(spec.ready_wait_timeout)),
};

const versionGoal = z.object({ version: z.string() });

export const preflight = watch(noGoal, allReady);

export const snapshot = watch(versionGoal, async (live, context, { version: target }) => {
  const images = [...live.pools].flatMap(([name, pool]) => {
    const image = readPool(pool).node_image_version;
    return image === undefined ? [] : [[name, image] as const];
  });
  await context.saveState({
    snapshot: { version: versionIn(live), images: Object.fromEntries(images), target },
  });
  return done;
});

const versionChange = change({
  goal: versionGoal,
  unmet: (live, { version }) =>
    isBehind(live, version) ? `the cluster is still on ${versionIn(live)}` : undefined,
  send(context, live, { version }) {
    // In a second attempt the version has moved already. What is sent is never older than what runs.
    const edits = isBehind(live, version) ? [{ path: ['config', 'kubernetes_version'], to: version }] : [];
    return api.updateCluster(context, live.place, editedCluster(live.cluster, edits));
  },
  progress: allReady,
});

/** Once the version has moved the only way out is forward, so a failure after that is given a second attempt. */
export const upgradeCluster: typeof versionChange = {
  ...versionChange,
  ...upgradeDeadline,

  async check(context, goal) {
    const result = await versionChange.check(context, goal);
    if (result.status !== 'failed' || context.state.retriedIn === context.stepId) return result;
    return withLive(context, undefined, async (live) => {
      if (!hasFailed(live.cluster) || !satisfies(versionIn(live), goal.version)) return result;
      await context.saveState({ retriedIn: context.stepId, lastWrite: undefined });
      return again(`${result.reason} The version has moved, so the upgrade is tried once more.`);
    });
  },
};

export const setImage = {
  ...change({
    goal: poolGoal.extend({ image: z.string() }),
    unmet: (live, { pool, image }) =>
      readPool(existingPool(live, pool)).node_image_version === image
        ? undefined
        : 'the node pool is on another image',
    send(context, live, { pool, image }) {
      const edits = [{ path: ['node_image_version'], to: image }];
      return api.updatePool(context, live.place, pool, editedPool(existingPool(live, pool), edits));
    },
  }),
  ...upgradeDeadline,
};

/** While Azure is at work, the version shown is only the one asked for. */
export const confirmVersion = {
  ...watch(versionGoal, (live, _context, { version }) => {
    const readiness = readinessForChange(live);
    if (readiness.status !== 'done') return readiness;
    return satisfies(versionIn(live), version) ? done : failed(cannotDowngrade(versionIn(live)));
  }),
  ...upgradeDeadline,
};

export function cannotDowngrade(running: string): string {
  return `The control plane has moved to ${running}, and AKS never downgrades one. Only a new cluster can run an older version.`;
}

function versionIn({ cluster }: LiveCluster): string {
  return cluster.spec.config.version;
}

function isBehind(live: LiveCluster, version: string): boolean {
  return compareVersions(versionIn(live), version) < 0;
}
