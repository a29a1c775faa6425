/** Each field of a cluster and of a node pool, once: where it is on the wire, and what changing it does. */
import * as z from 'zod';
import { compare, ignoringEmpty, inAnyOrder } from '../../../sdk/compare.ts';
import type { Difference, Sides, Traits } from '../../../sdk/compare.ts';
import { isRecord, valueAt } from '../../../sdk/core.ts';
import { under, type Codec, type Field, type Mapping } from '../../../sdk/mapping.ts';
import type { Pool } from '../spec/pool.ts';
import { isVendorsKey, MARKER_LABEL, type Spec } from '../spec/spec.ts';

type Config = Spec['config'];
type Taints = NonNullable<Pool['taints']>;

const identifying = { effect: 'replace' } as const;
/** Azure's own spelling of a value, or a rotated secret, is no reason to replace the cluster. */
const fixed = { effect: 'replace', needsEdit: true } as const;
const chosen = { ifOmitted: 'keep' } as const;
const unordered = { compareAs: inAnyOrder };
const caseless = { compareAs: inAnyCase };
const whenEnabled = { appliesIf: (block: unknown) => valueAt(block, ['enable']) === true };
const enable = { wire: 'enabled' };

const network: Mapping<Config['network_config'], Traits> = {
  dns_prefix: {},
  network_policy: {
    codec: lowerCase(),
    flags: {
      compareAs: (policy) => (policy === 'none' ? undefined : policy),
      // Cilium's data plane brings its own policy.
      appliesIf: (block) =>
        valueAt(block, ['network_policy']) !== undefined ||
        valueAt(block, ['network_dataplane']) !== 'cilium',
    },
  },
  network_plugin: { flags: chosen },
  network_plugin_mode: { flags: chosen },
  network_dataplane: { flags: chosen },
  load_balancer_sku: { codec: lowerCase(), flags: chosen },
  dns_service_ip: { flags: chosen },
  docker_bridge_cidr: { flags: chosen },
  pod_cidr: { wire: 'podCidrs', flags: chosen },
  service_cidr: { wire: 'serviceCidrs', flags: chosen },
};

const addons: Mapping<NonNullable<Config['addon_config']>, Traits> = {
  azure_keyvault_secrets_provider_addon_config: {
    wire: 'azureKeyvaultSecretsProviderConfig',
    fields: {
      enable,
      enable_secret_rotation: { flags: whenEnabled },
      // The API does spell it "Pool".
      rotation_poll_interval: { wire: 'rotationPoolInterval', flags: { ...whenEnabled, ...chosen } },
    },
  },
  monitor_addon_config: {
    wire: 'monitoringConfig',
    fields: { enable, log_analytics_workspace_id: { flags: { ...whenEnabled, ...chosen, ...caseless } } },
  },
  azure_policy_addon_config: { wire: 'azurePolicyConfig', fields: { enable } },
};

const config: Mapping<Config, Traits> = {
  location: { flags: { ...fixed, ...caseless } },
  kubernetes_version: { wire: 'version', flags: { effect: 'upgrade' } },
  node_resource_group_name: { flags: { ...fixed, ...chosen, ...caseless } },
  disk_encryption_set: { wire: 'diskEncryptionSetId', flags: { ...fixed, ...caseless } },
  tags: usersMap(chosen),
  sku: { fields: { name: {}, tier: {} }, flags: chosen },
  access_config: {
    fields: {
      enable_rbac: {},
      disable_local_accounts: {},
      aad_config: {
        fields: {
          managed: {},
          tenant_id: {},
          admin_group_ids: { wire: 'adminGroupObjectIds', flags: unordered },
          enable_azure_rbac: {},
        },
      },
    },
  },
  api_server_access_config: {
    fields: {
      authorized_ip_ranges: { flags: unordered },
      enable_private_cluster: { flags: { ...fixed, unset: false } },
    },
  },
  linux_config: { fields: { admin_username: {}, ssh_keys: { flags: unordered } }, flags: fixed },
  network_config: { fields: network, flags: fixed },
  storage_config: {
    fields: { enable_disk_csi_driver: {}, enable_file_csi_driver: {}, enable_snapshot_controller: {} },
    flags: chosen,
  },
  addon_config: { wire: 'addonsConfig', fields: addons },
  auto_upgrade_config: { fields: { upgrade_channel: { wire: 'channel', flags: { unset: 'NONE' } } } },
  identity_config: {
    fields: {
      type: { flags: { unset: 'IDENTITY_TYPE_SYSTEM_ASSIGNED' } },
      user_assigned: { fields: { resource_id: { flags: caseless } } },
    },
  },
};

export const CLUSTER_FIELDS: Mapping<Spec, Traits> = {
  ...under('fullName', {
    credential_name: { wire: 'credentialName', flags: identifying },
    subscription_id: { wire: 'subscriptionId', flags: identifying },
    resource_group: { wire: 'resourceGroupName', flags: identifying },
    name: { wire: 'name', flags: identifying },
  }),
  meta: { fields: { description: {}, labels: usersMap({}, MARKER_LABEL), annotations: usersMap() } },
  ...under('spec', {
    cluster_group: { wire: 'clusterGroupName', flags: { unset: 'default' } },
    proxy: { wire: 'proxyName' },
    agent_name: { wire: 'agentName', flags: chosen },
    resource_id: { wire: 'resourceId', flags: { ...chosen, ...caseless } },
    config: { wire: 'config', fields: config },
  }),
  // Pools are objects of their own, and the other two are instructions to Slipway.
  nodepool: { wire: false },
  ready_wait_timeout: { wire: false },
  wait_for_kubeconfig: { wire: false },
};

const recreates = { effect: 'recreate' } as const;
const recreatesOnceChosen = { ...recreates, ...chosen };
const whenSpot = {
  ...recreates,
  appliesIf: (pool: unknown) => valueAt(pool, ['scale_set_priority']) === 'SPOT',
};

const poolSettings: Mapping<Omit<Pool, 'name'>, Traits> = {
  mode: {},
  count: {
    flags: { unset: 0, appliesIf: (pool) => valueAt(pool, ['auto_scaling_config', 'enable']) !== true },
  },
  node_image_version: { flags: { effect: 'upgrade', ...chosen } },
  node_labels: usersMap(),
  tags: usersMap(),
  taints: {
    wire: 'nodeTaints',
    codec: { write: usersTaints, read: usersTaints },
    flags: { compareAs: (value) => inAnyOrder(usersTaints(value)) },
  },
  upgrade_config: { fields: { max_surge: {} } },
  auto_scaling_config: {
    wire: 'autoScaling',
    fields: { enable, min_count: { flags: whenEnabled }, max_count: { flags: whenEnabled } },
  },
  vm_size: { flags: { ...recreates, ...caseless } },
  type: { flags: { ...recreates, unset: 'VIRTUAL_MACHINE_SCALE_SETS' } },
  os_type: { flags: { ...recreates, unset: 'LINUX' } },
  os_disk_type: { flags: recreatesOnceChosen },
  os_disk_size_gb: { flags: recreatesOnceChosen },
  max_pods: { flags: recreatesOnceChosen },
  availability_zones: { flags: { ...recreatesOnceChosen, ...unordered } },
  vnet_subnet_id: { flags: { ...recreates, ...caseless } },
  pod_subnet_id: { flags: { ...recreates, ...caseless } },
  enable_node_public_ip: { flags: recreates },
  scale_set_priority: { flags: { ...recreatesOnceChosen, unset: 'REGULAR' } },
  scale_set_eviction_policy: { flags: { ...whenSpot, unset: 'DELETE' } },
  // The API holds a 32-bit float.
  spot_max_price: { flags: { ...whenSpot, unset: -1, compareAs: (price) => Math.fround(Number(price)) } },
};

export const POOL_FIELDS: Mapping<Pool, Traits> = {
  name: { wire: 'fullName.name' },
  ...under('spec', poolSettings),
};

/** Protobuf cannot tell false, zero or empty from absent. */
export function differences<Block>(mapping: Mapping<Block, Traits>, sides: Sides<Block>): Difference[] {
  return compare(mapping, sides, { compareAs: ignoringEmpty }).differences;
}

export function inPlace(found: readonly Difference[]): Difference[] {
  return found.filter(({ effect }) => effect === 'in-place');
}

/** Azure changes the case of ids, sizes and regions. */
function inAnyCase(value: unknown): unknown {
  return typeof value === 'string' ? value.toLowerCase().replaceAll(' ', '') : value;
}

function lowerCase<Choice extends string>(): Codec<Choice> {
  return { write: (choice) => choice, read: (wire) => inAnyCase(wire) as Choice };
}

/** A map without the entries that the vendors and Slipway keep in it. */
function usersMap(flags: Partial<Traits> = {}, hidden?: string): Field<Record<string, string>, Traits> {
  const usersEntries = (map: unknown): Record<string, string> | undefined => {
    const entries = Object.entries(isRecord(map) ? map : {})
      .filter(([key]) => !isVendorsKey(key) && key !== hidden)
      .map(([key, value]) => [key, String(value)] as const);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  return {
    codec: { write: usersEntries, read: usersEntries },
    flags: { ...flags, isWhole: true, compareAs: usersEntries },
  };
}

const wireTaints = z
  .array(z.object({ key: z.string().catch(''), value: z.string().catch(''), effect: z.unknown().optional() }))
  .catch([]);

/** An effect that is missing or unknown is kept as it is, and so shows as a difference. */
function usersTaints(taints: unknown): Taints {
  return wireTaints
    .parse(taints)
    .filter(({ key }) => !isVendorsKey(key))
    .map(({ key, value, effect }) => ({ key, value: value || undefined, effect })) as Taints;
}
