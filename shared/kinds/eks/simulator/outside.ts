/** What AWS, or someone at its console, does to a cluster, and what is really true of one. */
import { allowIf, type ClusterTruth, type OutsideAction } from '../../../sdk/simulator/index.ts';
import { shifted, VERSIONS } from './catalogue.ts';
import { loggingWith } from './cluster-config.ts';
import type { Region } from './region.ts';
import type { ClusterState } from './state.ts';
import { beginUpdate } from './updates.ts';

export function truthOf({ cluster, nodeGroups, addons, pending }: ClusterState): ClusterTruth {
  const { version } = cluster;
  const isBusy = pending.some(({ type }) => type !== 'refresh');
  // An add-on that waits for the nodes being created has not failed.
  const parts = [
    cluster,
    ...nodeGroups,
    ...addons.filter(({ status }) => !isBusy || status.endsWith('FAILED')),
  ];
  if (parts.some(({ status, health }) => /FAILED|DEGRADED/.test(status) || health.issues.length > 0))
    return { version, condition: 'broken' };
  return { version, condition: isBusy ? 'busy' : 'healthy' };
}

export function beginOwnUpdate(state: ClusterState, region: Region, seconds: number): void {
  const platformVersion = `eks.${Number(state.cluster.platformVersion.slice('eks.'.length)) + 1}`;
  beginUpdate(state, region, {
    type: 'PlatformVersionUpdate',
    params: { PlatformVersion: platformVersion },
    seconds,
    steps: [{ type: 'cluster', change: { platformVersion } }],
    isHidden: true,
  });
}

export function actOutside(state: ClusterState, region: Region, action: OutsideAction): string {
  const { cluster } = state;
  const { name } = cluster;
  switch (action) {
    case 'change': {
      const off = cluster.logging.clusterLogging.find(({ enabled }) => !enabled)?.types.at(-1);
      const type = off ?? 'scheduler';
      const enabled = off !== undefined;
      cluster.logging = loggingWith(cluster.logging, { clusterLogging: [{ types: [type], enabled }] });
      return `Turned the ${type} log of ${name} ${enabled ? 'on' : 'off'}.`;
    }
    case 'upgrade': {
      const { condition } = truthOf(state);
      allowIf(condition === 'healthy', `${name} is ${condition}, so it cannot be upgraded now.`);
      const version = shifted(cluster.version, 1);
      allowIf(VERSIONS.includes(version), `${name} is on the newest minor version already.`);
      const movesKarpenter = region.settings.assumptions.karpenterFollowsUpgrade;
      beginUpdate(state, region, {
        type: 'VersionUpdate',
        params: { Version: version, PlatformVersion: cluster.platformVersion },
        seconds: 0,
        steps: [{ type: 'control-plane', version, movesKarpenter }],
      });
      return `Upgraded the control plane of ${name} to Kubernetes ${version}.`;
    }
    case 'break': {
      const group = state.nodeGroups.find(({ status }) => status !== 'DELETING');
      if (!group) {
        cluster.health.issues = [
          { code: 'Ec2SubnetNotFound', message: 'A subnet of the cluster was deleted.' },
        ];
        return `Deleted a subnet of ${name}, which now reports a health issue.`;
      }
      const resourceIds = [`eks-${group.nodegroupName}`];
      group.health.issues = [
        { code: 'AsgInstanceLaunchFailures', message: 'Could not launch instances.', resourceIds },
      ];
      return `Broke the node group ${group.nodegroupName} of ${name}, which is now DEGRADED.`;
    }
    case 'repair': {
      const broken = [cluster, ...state.nodeGroups].filter(({ health }) => health.issues.length > 0);
      allowIf(broken.length > 0, `${name} has no break to undo.`);
      for (const part of broken) {
        part.health.issues = [];
        if (part.status === 'DEGRADED') part.status = 'ACTIVE';
      }
      return `Repaired ${name}.`;
    }
  }
}
