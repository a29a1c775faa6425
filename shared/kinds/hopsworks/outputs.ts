import { isoTime, type Json } from '../../sdk/core.ts';
import type { Cluster } from './api/responses.ts';

export function outputsOf(cluster: Cluster): Record<string, Json | undefined> {
  const { clusterConfiguration, ronDB, upgradeInProgress: upgrade } = cluster;
  const dateOf = (seconds: number): string | undefined => (seconds > 0 ? isoTime(seconds * 1000) : undefined);
  return {
    cluster_id: cluster.id,
    url: cluster.url,
    version: runningVersionOf(cluster),
    state: cluster.state,
    activation_state: cluster.activationState,
    creation_date: dateOf(cluster.createdOn),
    start_date: dateOf(cluster.startedOn),
    upgrade_in_progress: upgrade ? { from_version: upgrade.from, to_version: upgrade.to } : undefined,
    head_node_id: clusterConfiguration.head.nodeId,
    private_ips: {
      head: clusterConfiguration.head.privateIp,
      workers: clusterConfiguration.workers.flatMap(({ privateIps }) => privateIps),
      ...(ronDB?.allInOne
        ? { single_node: ronDB.ndbd.privateIps }
        : {
            management_nodes: ronDB?.mgmd.privateIps,
            data_nodes: ronDB?.ndbd.privateIps,
            mysql_nodes: ronDB?.mysqld.privateIps,
            api_nodes: ronDB?.api.privateIps,
          }),
    },
  };
}

/** Hopsworks shows the new version from the start of an upgrade, and after one that failed. */
export function runningVersionOf({ version, upgradeInProgress }: Cluster): string {
  return upgradeInProgress?.from ?? version;
}
