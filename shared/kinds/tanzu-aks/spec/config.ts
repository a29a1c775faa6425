import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { flag, optionalBlock, optionalFlag, optionalText, text, withRules } from '../../../sdk/rules.ts';
import { VERSION } from '../versions.ts';
import { CHOSEN, nonEmpty, optionalEnum, optionalList, REPLACES, textMap } from './fields.ts';
import { addressOrRange, networkSchema } from './network.ts';

const VERSION_FORM = 'must be a version in quotes, such as "1.30" or "1.30.4"';

const identityConfig = withRules(
  z.strictObject({
    type: z
      .enum(['IDENTITY_TYPE_SYSTEM_ASSIGNED', 'IDENTITY_TYPE_USER_ASSIGNED'])
      .default('IDENTITY_TYPE_SYSTEM_ASSIGNED')
      .describe('Whether Azure makes the identity, or you bring one.'),
    user_assigned: optionalBlock('Your own identity.', {
      resource_id: text('The resource id of the identity.'),
    }),
  }),
  [
    {
      path: ['user_assigned'],
      message: 'goes with type: IDENTITY_TYPE_USER_ASSIGNED; give both or neither',
      reads: ['type'],
      isBroken: ({ type, user_assigned }) =>
        (type === 'IDENTITY_TYPE_USER_ASSIGNED') !== (user_assigned !== undefined),
    },
  ],
);

export const configSchema = z.strictObject({
  location: text(`The Azure region. ${REPLACES}`),
  kubernetes_version: z
    // YAML reads a bare 1.30 as the number 1.3.
    .string({ error: ({ input }) => (input === undefined ? undefined : VERSION_FORM) })
    .regex(VERSION, VERSION_FORM)
    .describe(
      'Such as `"1.30.4"`, or `"1.30"` for any of its patches. A change is an upgrade, through each minor in between.',
    ),
  node_resource_group_name: optionalText(`The resource group for the nodes. ${CHOSEN} ${REPLACES}`),
  disk_encryption_set: optionalText(`The resource id of the keys that encrypt disks. ${REPLACES}`),
  tags: textMap.optional().describe('Azure tags. Omitted, they are left as they are; `{}` removes them.'),
  sku: optionalBlock('The pricing of the control plane.', {
    name: z.literal('BASIC').optional().describe(`The name of the SKU. ${CHOSEN}`),
    tier: optionalEnum(['FREE', 'PAID'], `\`PAID\` has an uptime guarantee. ${CHOSEN}`),
  }),
  access_config: optionalBlock('Who may use the cluster.', {
    enable_rbac: flag(false, 'Turns on Kubernetes role-based access control.'),
    disable_local_accounts: flag(false, 'Allows no static administrator credentials.'),
    aad_config: optionalBlock('Sign-in through Microsoft Entra ID.', {
      managed: flag(false, 'Lets AKS manage the integration.'),
      tenant_id: optionalText('The tenant to authenticate against.'),
      admin_group_ids: optionalList(nonEmpty, 'The groups whose members administer the cluster.'),
      enable_azure_rbac: flag(false, 'Authorizes Kubernetes requests with Azure roles.'),
    }),
  }),
  api_server_access_config: optionalBlock('From where the API server can be reached.', {
    authorized_ip_ranges: optionalList(addressOrRange, 'The only addresses that may connect.'),
    enable_private_cluster: z.boolean().describe(`Gives the API server no public address. ${REPLACES}`),
  }),
  linux_config: optionalBlock(`Logging in to nodes. ${REPLACES}`, {
    admin_username: text("The name of the nodes' administrator."),
    ssh_keys: optionalList(nonEmpty, 'Public keys that may log in.'),
  }),
  network_config: networkSchema.describe(`The cluster's network. ${REPLACES}`),
  storage_config: optionalBlock('Storage drivers.', {
    enable_disk_csi_driver: optionalFlag(`Installs the driver for Azure Disks. ${CHOSEN}`),
    enable_file_csi_driver: optionalFlag(`Installs the driver for Azure Files. ${CHOSEN}`),
    enable_snapshot_controller: optionalFlag(`Installs the snapshot controller. ${CHOSEN}`),
  }),
  addon_config: optionalBlock('Add-ons. The settings of one that is off are ignored.', {
    azure_keyvault_secrets_provider_addon_config: optionalBlock('Mounts secrets from Azure Key Vault.', {
      enable: flag(false, 'Turns the add-on on.'),
      enable_secret_rotation: flag(false, 'Keeps mounted secrets up to date.'),
      rotation_poll_interval: textMatching(/^(\d+(\.\d+)?(ms|[hms]))+$/, 'a duration such as 2m')
        .optional()
        .describe(`How often secrets are fetched again. ${CHOSEN}`),
    }),
    monitor_addon_config: optionalBlock('Sends logs and metrics to Azure Monitor.', {
      enable: flag(false, 'Turns the add-on on.'),
      log_analytics_workspace_id: optionalText(`The resource id of the workspace to send to. ${CHOSEN}`),
    }),
    azure_policy_addon_config: optionalBlock('Enforces Azure Policy.', {
      enable: flag(false, 'Turns the add-on on.'),
    }),
  }),
  auto_upgrade_config: optionalBlock('Automatic upgrades.', {
    upgrade_channel: z
      .enum(['NONE', 'PATCH', 'STABLE', 'RAPID', 'NODE_IMAGE'])
      .default('NONE')
      .describe('What Azure upgrades by itself.'),
  }),
  identity_config: identityConfig.optional().describe("The cluster's managed identity."),
});
