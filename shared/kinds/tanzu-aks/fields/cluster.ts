/** Each field of a cluster, once: where it is on the wire, and what changing it does. */
import { valueAt } from '../../../sdk/core.ts';
import { inAnyOrder, type Traits } from '../../../sdk/compare.ts';
import { under, type Mapping } from '../../../sdk/mapping.ts';
import { MARKER_LABEL, type Spec } from '../spec/spec.ts';
import { usersMap } from './keys.ts';
import { inAnyCase } from './traits.ts';

type Config = Spec['config'];

const identifying = { effect: 'replace' } as const;
/** Azure's own spelling of a value, or a rotated secret, is no reason to replace the cluster. */
const fixed = { effect: 'replace', needsEdit: true } as const;
const chosen = { ifOmitted: 'keep' } as const;
const unordered = { compareAs: inAnyOrder };
const caseless = { compareAs: inAnyCase };
const whenEnabled = { appliesIf: (addon: unknown) => valueAt(addon, ['enable']) === true };
const enable = { wire: 'enabled' };

const network: Mapping<Config['network_config'], Traits> = {
  dns_prefix: {},
  network_policy: {},
  network_plugin: { flags: chosen },
  network_plugin_mode: { flags: chosen },
  network_dataplane: { flags: chosen },
  load_balancer_sku: {
    codec: { write: (sku) => sku, read: (sku) => inAnyCase(sku) as 'basic' | 'standard' },
    flags: chosen,
  },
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
