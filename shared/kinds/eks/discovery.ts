/** Specs for clusters that Slipway does not manage. */
import type { Discovered, Discovery } from '../../sdk/core.ts';
import { ignoringEmpty } from '../../sdk/compare.ts';
import type { Caller } from './api/client.ts';
import { ClusterReader, findCluster, listClusters, readEach } from './api/reads.ts';
import type { Cluster, NodeGroup } from './api/schemas.ts';
import { ACCESS_ENTRY, ADDON, CLUSTER, inSpecForm, NODE_GROUP, POD_IDENTITY } from './mappings.ts';
import { findById } from './ownership.ts';
import { MARKER_TAG } from './spec/fields.ts';
import type { NodeGroupSpec } from './spec/node-group.ts';
import type { Spec } from './spec/spec.ts';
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

function found({ arn, name }: Cluster, spec: Spec): Discovered {
  return { id: arn, name, spec };
}

/** It pins no version but the cluster's, and leaves out what EKS has made by itself. */
async function wholeSpec(caller: Caller, cluster: Cluster): Promise<Spec> {
  const reader = new ClusterReader(caller, cluster.name);
  const settings = inSpecForm(CLUSTER, cluster);
  const hasEntries = (settings.access_config?.authentication_mode ?? 'CONFIG_MAP') !== 'CONFIG_MAP';
  const groups = await reader.nodeGroups();
  const addons = await readEach(await reader.addons(), (addon) => reader.withRoles(addon));
  const nodeRoles = new Set(groups.map((group) => group.nodeRole));
  const isUsers = (principal: string): boolean =>
    !principal.includes(':role/aws-service-role/') && !nodeRoles.has(principal);
  const entries = hasEntries ? await reader.accessEntries(isUsers) : [];
  const identities = await reader.podIdentities(() => true);
  return {
    ...settings,
    manage: 'all',
    name: cluster.name,
    version: cluster.version,
    tags: ownTags(cluster),
    node_groups: groups.map(groupSpec),
    addons: addons.map((addon) => ({ ...inSpecForm(ADDON, addon), addon_version: undefined })),
    access_entries: entries.map((entry) => inSpecForm(ACCESS_ENTRY, entry)),
    pod_identity_associations: identities
      .filter(({ ownerArn }) => !ownerArn)
      .map((each) => inSpecForm(POD_IDENTITY, each)),
  };
}

function groupSpec(group: NodeGroup): NodeGroupSpec {
  const { launch_template: template, ...spec } = inSpecForm(NODE_GROUP, group);
  return {
    ...spec,
    version: undefined,
    release_version: undefined,
    tags: ownTags(group),
    taint: ignoringEmpty(spec.taint) as NodeGroupSpec['taint'],
    // EKS reports both the id and the name, and takes only one.
    ...(template && {
      launch_template: { id: template.id, version: template.version },
      disk_size: undefined,
    }),
  };
}

function ownTags({ tags }: Pick<Cluster, 'tags'>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(tags).filter(([key]) => key !== MARKER_TAG && !key.startsWith('aws:')),
  );
}
