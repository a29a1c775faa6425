/** Where each setting is on the wire, and what changing it does. Versions are not here: an upgrade moves them. */
import { parse } from 'yaml';
import * as z from 'zod';
import { compare, ignoringEmpty, inAnyOrder, type Comparison, type Traits } from '../../sdk/compare.ts';
import { sameJson, tryOrUndefined, valueAt } from '../../sdk/core.ts';
import { fromWire, type Codec, type Mapping } from '../../sdk/mapping.ts';
import type { NodeGroupSpec } from './spec/node-group.ts';
import type { AccessEntrySpec, AddonSpec, PodIdentitySpec } from './spec/parts.ts';
import { LOG_TYPES, type Spec } from './spec/spec.ts';

const offWire = { wire: false } as const;
/** EKS chooses it if the manifest does not. */
const filled = { ifOmitted: 'keep' } as const;
const fixed = { ...filled, effect: 'replace', needsEdit: true } as const;
const aSet = { compareAs: inAnyOrder } as const;
const neverCompared = { flags: { appliesIf: (): boolean => false } };
const ownValues = { flags: { ifOmitted: 'clear-own-value' } } as const;
const aSwitch = { fields: { enabled: { flags: { unset: false } } } };

const loggingSchema = z.object({
  clusterLogging: z.array(
    z.object({ types: z.array(z.enum(LOG_TYPES)).default([]), enabled: z.boolean().optional() }),
  ),
});

const logging: Codec<NonNullable<Spec['enabled_cluster_log_types']>> = {
  write: (enabled) => ({
    clusterLogging: [
      { enabled: true, types: enabled },
      { enabled: false, types: LOG_TYPES.filter((type) => !enabled.includes(type)) },
    ].filter(({ types }) => types.length > 0),
  }),
  read(wire) {
    const setups = loggingSchema.safeParse(wire).data?.clusterLogging ?? [];
    const enabled = setups.flatMap((setup) => (setup.enabled ? setup.types : []));
    return enabled.length > 0 ? enabled : undefined;
  },
};

const encryption: Codec<NonNullable<Spec['encryption_config']>> = {
  write: ({ provider, resources }) => [{ provider: { keyArn: provider.key_arn }, resources }],
  read(wire) {
    const key = valueAt(wire, [0, 'provider', 'keyArn']);
    return typeof key === 'string' ? { provider: { key_arn: key }, resources: ['secrets'] } : undefined;
  },
};

export const CLUSTER: Mapping<Spec, Traits> = {
  manage: offWire,
  version: offWire,
  name: offWire,
  force_update_version: offWire,
  node_groups: offWire,
  addons: offWire,
  access_entries: offWire,
  pod_identity_associations: offWire,
  role_arn: { flags: fixed },
  vpc_config: {
    wire: 'resourcesVpcConfig',
    fields: {
      subnet_ids: { flags: aSet },
      security_group_ids: { flags: aSet },
      endpoint_public_access: { flags: { unset: true } },
      endpoint_private_access: { flags: { unset: false } },
      public_access_cidrs: { flags: { ...filled, ...aSet } },
    },
  },
  kubernetes_network_config: {
    flags: filled,
    fields: {
      ip_family: { flags: fixed },
      service_ipv4_cidr: { flags: fixed },
      elastic_load_balancing: aSwitch,
    },
  },
  access_config: {
    flags: filled,
    fields: {
      authentication_mode: { flags: { unset: 'CONFIG_MAP' } },
      bootstrap_cluster_creator_admin_permissions: neverCompared,
    },
  },
  bootstrap_self_managed_addons: neverCompared,
  enabled_cluster_log_types: { wire: 'logging', codec: logging, flags: aSet },
  upgrade_policy: { flags: filled, fields: { support_type: {} } },
  encryption_config: { codec: encryption, flags: { ...filled, isWhole: true } },
  deletion_protection: { flags: { ...filled, unset: false } },
  zonal_shift_config: { ...aSwitch, flags: filled },
  compute_config: {
    flags: filled,
    fields: { ...aSwitch.fields, node_pools: { flags: { ...aSet, ifOmitted: 'clear' } }, node_role_arn: {} },
  },
  storage_config: { flags: filled, fields: { block_storage: aSwitch } },
  tags: ownValues,
};

export const NODE_GROUP: Mapping<NodeGroupSpec, Traits> = {
  node_group_name: { wire: 'nodegroupName' },
  version: neverCompared,
  release_version: neverCompared,
  force_update_version: offWire,
  // The template and the desired size have rules of their own, in planning/node-groups.ts.
  launch_template: { ...neverCompared, fields: { id: {}, name: {}, version: {} } },
  scaling_config: { fields: { min_size: {}, max_size: {}, desired_size: neverCompared } },
  node_role_arn: { wire: 'nodeRole', flags: fixed },
  subnet_ids: { wire: 'subnets', flags: { ...fixed, ...aSet } },
  instance_types: { flags: { ...fixed, ...aSet } },
  ami_type: { flags: fixed },
  capacity_type: { flags: fixed },
  disk_size: { flags: fixed },
  remote_access: {
    flags: fixed,
    fields: { ec2_ssh_key: {}, source_security_group_ids: { wire: 'sourceSecurityGroups', flags: aSet } },
  },
  labels: {},
  taint: {
    wire: 'taints',
    fields: { key: {}, value: {}, effect: {} },
    flags: { compareAs: (taints) => inAnyOrder(ignoringEmpty(taints)) },
  },
  update_config: {
    flags: filled,
    fields: { max_unavailable: {}, max_unavailable_percentage: {}, update_strategy: {} },
  },
  node_repair_config: { ...aSwitch, flags: filled },
  tags: ownValues,
};

/** JSON and YAML that mean the same are the same, and `{}` is none. */
function asConfiguration(text: unknown): unknown {
  if (typeof text !== 'string') return undefined;
  const value = tryOrUndefined((): unknown => parse(text, { logLevel: 'error' })) ?? text;
  return sameJson(value, {}) ? undefined : value;
}

export const ADDON: Mapping<AddonSpec, Traits> = {
  addon_name: {},
  addon_version: neverCompared,
  configuration_values: { flags: { ...ownValues.flags, compareAs: asConfiguration } },
  service_account_role_arn: ownValues,
  pod_identity_association: {
    fields: { service_account: {}, role_arn: {} },
    flags: { ...ownValues.flags, ...aSet },
  },
  resolve_conflicts_on_create: offWire,
  resolve_conflicts_on_update: offWire,
  preserve: offWire,
};

/** EKS sets the groups of a node's entry by itself. */
const isStandard = (entry: unknown): boolean => (valueAt(entry, ['type']) ?? 'STANDARD') === 'STANDARD';

export const ACCESS_ENTRY: Mapping<AccessEntrySpec, Traits> = {
  principal_arn: {},
  type: { flags: { unset: 'STANDARD', effect: 'recreate' } },
  kubernetes_groups: { flags: { ...aSet, appliesIf: isStandard } },
  user_name: { wire: 'username', flags: filled },
  policy_associations: {
    flags: { itemKey: (policy) => String(valueAt(policy, ['policy_arn'])) },
    fields: {
      policy_arn: {},
      access_scope: { fields: { type: {}, namespaces: { flags: { ...aSet, itemKey: undefined } } } },
    },
  },
};

export const POD_IDENTITY: Mapping<PodIdentitySpec, Traits> = {
  namespace: {},
  service_account: {},
  role_arn: {},
  target_role_arn: { flags: { compareAs: ignoringEmpty } },
  disable_session_tags: { flags: { unset: false } },
};

/** An object of EKS's in a manifest's words. */
export function inSpecForm<Block>(mapping: Mapping<Block, Traits>, wire: unknown): Block {
  return fromWire(mapping, wire) as Block;
}

export function compareWith<Block>(
  mapping: Mapping<Block, Traits>,
  wire: unknown,
  wanted: Block,
  previous: Block | undefined,
): Comparison<Block> {
  return compare(mapping, { observed: inSpecForm(mapping, wire), wanted, previous });
}
