/** What someone at the console might do to a cluster, and what is true of one. */
import {
  allowIf,
  type ClusterTruth,
  type OutsideAction,
  type Timeline,
} from '../../../sdk/simulator/index.ts';
import { imageFor, versionAfter } from './azure.ts';
import type { Entry } from './organization.ts';
import type { Cluster, Pool } from './schemas.ts';
import { hasFailed, nextMeta, type Existing, type World } from './work.ts';

const OUT_OF_SERVICE = ['OVER_LIMIT', 'STOPPING', 'STOPPED', 'PENDING_UNMANAGE'];

export function actOutside(world: World, { entry, ...view }: Existing, action: OutsideAction): string {
  const { name } = view.cluster.fullName;
  const save = (change: Partial<Entry>): void => world.organization.put({ ...entry, ...change });
  const withSpec = (edit: (spec: Cluster['spec']) => Cluster['spec']): Timeline<Cluster> => {
    const meta = nextMeta(world, view.cluster, view.cluster);
    return throughout(entry.cluster, (cluster) => ({ ...cluster, meta, spec: edit(cluster.spec) }));
  };

  switch (action) {
    case 'change': {
      const clusterGroupName = `${view.cluster.spec.clusterGroupName}-moved`;
      save({ cluster: withSpec((spec) => ({ ...spec, clusterGroupName })) });
      return `Moved ${name} to the cluster group ${clusterGroupName}.`;
    }
    case 'upgrade': {
      const { condition } = truthOf(world, { entry, ...view });
      allowIf(condition === 'healthy', `${name} is ${condition}, so it cannot be upgraded now.`);
      const version = versionAfter(view.cluster.spec.config.version);
      allowIf(version !== undefined, `${name} is on the newest minor version already.`);
      const onNewImage = (pool: Pool): Pool =>
        world.settings.poolsFollowUpgrades
          ? { ...pool, spec: { ...pool.spec, nodeImageVersion: imageFor(version) } }
          : pool;
      save({
        cluster: withSpec((spec) => ({ ...spec, config: { ...spec.config, version } })),
        pools: entry.pools.map((pool) => ({ ...pool, timeline: throughout(pool.timeline, onNewImage) })),
      });
      return `Upgraded ${name} to Kubernetes ${version}.`;
    }
    case 'break':
      save({ isBroken: true });
      return `Broke the control plane of ${name}, which now stays in ERROR.`;
    case 'repair':
      allowIf(entry.isBroken, `${name} has no break to undo.`);
      save({ isBroken: undefined });
      return `Repaired the control plane of ${name}.`;
  }
}

export function truthOf({ clock }: World, { entry, cluster, pools }: Existing): ClusterTruth {
  const { upgrading } = entry;
  const version = upgrading && clock.now() < upgrading.until ? upgrading.from : cluster.spec.config.version;
  const parts = [cluster, ...pools];
  if (entry.isBroken || parts.some(hasFailed) || OUT_OF_SERVICE.includes(cluster.status?.phase ?? ''))
    return { version, condition: 'broken' };
  const isIdle = clock.now() >= entry.busyUntil && parts.every(({ status }) => status?.phase === 'READY');
  return { version, condition: isIdle ? 'healthy' : 'busy' };
}

/** Work under way carries on, with the edit in it. */
function throughout<T>(timeline: Timeline<T>, edit: (value: T) => T): Timeline<T> {
  return timeline.map(({ from, value }) => ({ from, value: value && edit(value) }));
}
