/** Specs for clusters that Slipway does not manage. */
import { isRecord, sameJson, type Discovered, type Discovery } from '../../sdk/core.ts';
import type { Caller } from './api/client.ts';
import { ClusterReader, findCluster, listClusters, readEach } from './api/reads.ts';
import type { Cluster } from './api/schemas.ts';
import { addonAsWritten, entryAsWritten, groupAsWritten, ownTags } from './as-written.ts';
import { isUp } from './health.ts';
import { ACCESS_ENTRY, ADDON, CLUSTER, inSpecForm, NODE_GROUP, POD_IDENTITY } from './mappings.ts';
import { findById } from './ownership.ts';
import type { Eks } from './types.ts';

export const discovery: Discovery<Eks> = {
  async list(caller) {
    const clusters = await readEach((await listClusters(caller)).toSorted(), (name) =>
      findCluster(caller, name),
    );
    return clusters.flatMap((cluster) =>
      cluster && cluster.status !== 'DELETING'
        ? found(cluster, { manage: 'versions', name: cluster.name, version: cluster.version })
        : [],
    );
  },
  async describe(caller, id) {
    const cluster = await findById(caller, id);
    return cluster && found(cluster, await wholeSpec(caller, cluster));
  },
};

function found(cluster: Cluster, spec: Discovered['spec']): Discovered {
  const { arn, name, status } = cluster;
  return { id: arn, name, spec, notes: isUp(cluster) ? undefined : [`EKS reports it as ${status}`] };
}

/** It leaves out what EKS has made by itself. */
async function wholeSpec(caller: Caller, cluster: Cluster): Promise<Discovered['spec']> {
  const { name, version } = cluster;
  const reader = new ClusterReader(caller, name);
  const settings = inSpecForm(CLUSTER, cluster);
  const hasEntries = (settings.access_config?.authentication_mode ?? 'CONFIG_MAP') !== 'CONFIG_MAP';
  const groups = (await reader.nodeGroups()).map((group) => inSpecForm(NODE_GROUP, group));
  const addons = await readEach(await reader.addons(), (addon) => reader.withRoles(addon));
  const nodeRoles = [...groups, settings.compute_config].map((nodes) => nodes?.node_role_arn);
  const isUsers = (principal: string): boolean =>
    !principal.includes(':role/aws-service-role/') && !nodeRoles.includes(principal);
  const entries = hasEntries ? await reader.accessEntries(isUsers) : [];
  const identities = await reader.podIdentities(() => true);
  return withoutEmpty({
    ...settings,
    name,
    version,
    tags: ownTags(cluster.tags),
    node_groups: groups.map((group) => groupAsWritten(group, version)),
    addons: addons.map((addon) => addonAsWritten(inSpecForm(ADDON, addon), version)),
    access_entries: entries
      .map((entry) => inSpecForm(ACCESS_ENTRY, entry))
      .filter(({ type }) => type !== 'FARGATE_LINUX')
      .map(entryAsWritten),
    pod_identity_associations: identities
      .filter(({ ownerArn }) => !ownerArn)
      .map((each) => inSpecForm(POD_IDENTITY, each)),
  });
}

/** EKS returns an empty list, block or text for what nobody set. A label or a tag may really be empty. */
function withoutEmpty(block: Record<string, unknown>): Record<string, unknown> {
  const pruned = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(pruned) : isRecord(value) ? withoutEmpty(value) : value;
  const members = Object.entries(block).map(([key, value]): [string, unknown] => [
    key,
    key === 'labels' || key === 'tags' ? value : pruned(value),
  ]);
  return Object.fromEntries(
    members.filter(([, value]) => ![undefined, '', [], {}].some((none) => sameJson(value, none))),
  );
}
