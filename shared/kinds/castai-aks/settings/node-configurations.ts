import * as z from 'zod';
import type { Traits } from '../../../sdk/compare.ts';
import { valueAt, withFallback } from '../../../sdk/core.ts';
import { fromWire, toWire, under, type Mapping } from '../../../sdk/mapping.ts';
import { maybeList } from '../../../sdk/response-fields.ts';
import { nodeConfigurationSchema, type NodeConfiguration } from '../spec/node-configuration.ts';
import type { Spec } from '../spec/spec.ts';
import { mappingOf, type Body, type Collection, type Entry } from './collection.ts';
import { USER_MAP } from './comparison.ts';

const ipTagsSchema = maybeList(z.object({ ipTagType: z.string(), tagValue: z.string() })).catch([]);

const PUBLIC_IP: Mapping<NonNullable<NodeConfiguration['public_ip']>, Traits> = {
  public_ip_prefix: { wire: 'ipPrefix' },
  idle_timeout_in_minutes: {},
  tags: {
    ...USER_MAP,
    codec: {
      write: (tags) => Object.entries(tags).map(([ipTagType, tagValue]) => ({ ipTagType, tagValue })),
      read: (wire) =>
        Object.fromEntries(ipTagsSchema.parse(wire).map(({ ipTagType, tagValue }) => [ipTagType, tagValue])),
    },
  },
};

const MAPPING = mappingOf(nodeConfigurationSchema, {
  name: { wire: false },
  tags: USER_MAP,
  ...under('aks', { max_pods_per_node: {}, pod_subnet_id: {} }),
  os_disk_type: { wire: 'aks.osDiskType', prefix: 'OS_DISK_TYPE_' },
  aks_image_family: { wire: 'aks.imageFamily', prefix: 'FAMILY_' },
  aks_ephemeral_os_disk: {
    wire: 'aks.osDiskEphemeral',
    fields: { placement: { prefix: 'PLACEMENT_' }, cache: { wire: false } },
  },
  loadbalancers: { wire: 'aks.loadBalancers' },
  network_security_group: { wire: 'aks.networkSecurityGroupId' },
  application_security_groups: { wire: 'aks.applicationSecurityGroupIds' },
  // A codec, so that an empty block still reads as present.
  public_ip: {
    wire: 'aks.publicIp',
    fields: PUBLIC_IP,
    codec: { write: (block) => toWire(PUBLIC_IP, block), read: (wire) => fromWire(PUBLIC_IP, wire) },
  },
});

export const nodeConfigurations: Collection<NodeConfiguration> = {
  noun: 'node configuration',
  schema: nodeConfigurationSchema,
  mapping: MAPPING,
  entry: z.looseObject({ id: z.string(), name: z.string() }).transform((wire) => {
    const isDefault = wire.default === true;
    return { id: wire.id, name: wire.name, isDefault, isPermanent: isDefault, wire: asMeant(wire) };
  }),
  readOnly: ['id', 'name', 'version', 'default', 'createdAt', 'updatedAt'],
  updateMethod: 'POST',
  route: (clusterId) => ['v1', 'kubernetes', 'clusters', clusterId, 'node-configurations'],
};

/** CAST AI spells an image family in either case, and no limit on pods means its default. */
function asMeant(wire: Body): Body {
  const family = valueAt(wire, ['aks', 'imageFamily']);
  const imageFamily = typeof family === 'string' ? family.toUpperCase() : undefined;
  const maxPodsPerNode = valueAt(wire, ['aks', 'maxPodsPerNode']) ?? 30;
  return withFallback<Body>({ aks: { imageFamily, maxPodsPerNode } }, wire);
}

/** The id that a key or a UUID stands for. A key whose configuration is yet to be made stands for itself. */
export function configurationId(keyOrId: string, spec: Spec, live: readonly Entry[]): string {
  if (valueAt(spec.node_configurations, [keyOrId]) === undefined) return keyOrId.toLowerCase();
  const wanted = spec.node_configurations[keyOrId]?.name ?? keyOrId;
  return live.find(({ name }) => name === wanted)?.id ?? keyOrId;
}

export function wantedDefault(spec: Spec): string | undefined {
  return spec.default_node_configuration_name ?? spec.default_node_configuration;
}
