/** Names are those of Terraform's `aws_eks_cluster` and the resources around it. */
import * as z from 'zod';
import { textMatching, type Violation } from '../../../sdk/core.ts';
import { optionalBlock, optionalFlag, optionalText, setOf } from '../../../sdk/rules.ts';
import { MAX_SKEW, minorOf } from '../versions.ts';
import { enabledBlock, minorVersion, roleArn, securityGroupIds, subnetIds, tags } from './fields.ts';
import { nodeGroups } from './node-group.ts';
import { accessEntries, addons, podIdentities } from './parts.ts';

export const LOG_TYPES = ['api', 'audit', 'authenticator', 'controllerManager', 'scheduler'] as const;
/** A cluster moves along them in this order, and never back. */
export const AUTHENTICATION_MODES = ['CONFIG_MAP', 'API_AND_CONFIG_MAP', 'API'] as const;
export const CLUSTER_NAME = /^[0-9A-Za-z][\w-]{0,99}$/;

const fields = z.strictObject({
  manage: z
    .enum(['all', 'versions'])
    .default('all')
    .describe('With `versions`, Slipway changes only versions, in a cluster that something else owns.'),
  version: minorVersion.describe('The Kubernetes version.'),
  name: z
    .string()
    .regex(CLUSTER_NAME, 'must be 1 to 100 letters, digits, dashes or underscores')
    .optional()
    .describe("Its name at EKS. By default, the manifest's, or the one that it had when it was imported."),
  force_update_version: optionalFlag(
    "Send `force` with an upgrade of the control plane. It waives none of Slipway's checks.",
  ),
  role_arn: roleArn.optional().describe("The control plane's IAM role. Required with `manage: all`."),
  vpc_config: optionalBlock('Its place in an existing VPC. Required with `manage: all`.', {
    subnet_ids: subnetIds.min(2).describe('At least two, in different zones.'),
    security_group_ids: securityGroupIds.optional().describe('Beside the one that EKS makes.'),
    endpoint_public_access: optionalFlag('Whether the API is on the internet. By default it is.'),
    endpoint_private_access: optionalFlag('Whether the API is in the VPC. By default it is not.'),
    public_access_cidrs: setOf(z.string().min(1)).optional().describe('Who may reach the public endpoint.'),
  }),
  kubernetes_network_config: optionalBlock('Networking inside the cluster.', {
    ip_family: z.enum(['ipv4', 'ipv6']).optional().describe('Of pods and services.'),
    service_ipv4_cidr: optionalText("The range of the services' addresses."),
    elastic_load_balancing: enabledBlock("Auto Mode's load balancing."),
  }),
  access_config: optionalBlock('How callers are authenticated.', {
    authentication_mode: z.enum(AUTHENTICATION_MODES).optional().describe('It can only move towards API.'),
    bootstrap_cluster_creator_admin_permissions: optionalFlag(
      "Make Slipway's role an administrator. It matters only at creation.",
    ),
  }),
  bootstrap_self_managed_addons: optionalFlag(
    'Install the usual networking software. It matters only at creation.',
  ),
  enabled_cluster_log_types: setOf(z.enum(LOG_TYPES)).optional().describe('The logs to send to CloudWatch.'),
  upgrade_policy: optionalBlock('What happens when standard support ends.', {
    support_type: z
      .enum(['STANDARD', 'EXTENDED'])
      .describe('With STANDARD, AWS upgrades the control plane. With EXTENDED, the price rises.'),
  }),
  encryption_config: optionalBlock(
    'Encrypts Secrets with a key of your own. It cannot be changed or removed.',
    {
      provider: z
        .strictObject({
          key_arn: textMatching(/^arn:aws[a-z-]*:kms:\S+$/, "a KMS key's ARN").describe("A KMS key's ARN."),
        })
        .describe('The key.'),
      resources: setOf(z.literal('secrets')).default(['secrets']).describe('What is encrypted.'),
    },
  ),
  deletion_protection: optionalFlag("EKS's own protection, which holds for every tool."),
  zonal_shift_config: enabledBlock('Whether traffic can be shifted away from a zone.'),
  compute_config: optionalBlock("Auto Mode's nodes.", {
    enabled: z.boolean().describe('Whether it is on.'),
    node_pools: setOf(z.string().min(1)).optional().describe('The built-in pools to use.'),
    node_role_arn: roleArn.optional().describe("Those nodes' IAM role."),
  }),
  storage_config: optionalBlock("Auto Mode's storage.", { block_storage: enabledBlock('EBS volumes.') }),
  tags,
  node_groups: nodeGroups.optional().describe('Managed node groups.'),
  addons: addons.optional().describe('EKS add-ons.'),
  access_entries: accessEntries.optional().describe('Who may use the Kubernetes API.'),
  pod_identity_associations: podIdentities.optional().describe('IAM roles for service accounts.'),
});
export type Spec = z.infer<typeof fields>;

export const specSchema = fields.superRefine((spec, context) => {
  const violations = [...versionViolations(spec), ...(spec.manage === 'all' ? ownerViolations(spec) : [])];
  for (const { path, message } of violations) context.addIssue({ code: 'custom', path, message });
});

function versionViolations({ version, node_groups = [] }: Spec): Violation[] {
  return node_groups.flatMap((group, index) => {
    const behind = minorOf(version) - minorOf(group.version ?? version);
    const message = `must be the cluster's version, or at most ${MAX_SKEW} minor versions older`;
    return behind < 0 || behind > MAX_SKEW ? [{ path: ['node_groups', index, 'version'], message }] : [];
  });
}

/** What Slipway needs in order to create the cluster. */
function ownerViolations(spec: Spec): Violation[] {
  const { vpc_config: vpc, compute_config, storage_config, kubernetes_network_config: network } = spec;
  const autoMode = [compute_config, storage_config?.block_storage, network?.elastic_load_balancing];
  const mode = spec.access_config?.authentication_mode ?? 'CONFIG_MAP';
  const violations = [
    ...required(spec, [], ['role_arn', 'vpc_config']),
    ...(spec.node_groups ?? []).flatMap((group, index) => [
      ...required(group, ['node_groups', index], ['node_role_arn', 'subnet_ids', 'scaling_config']),
      group.launch_template &&
        (group.launch_template.id ?? group.launch_template.name) === undefined && {
          path: ['node_groups', index, 'launch_template'],
          message: 'needs an id or a name',
        },
    ]),
    vpc?.endpoint_public_access === false &&
      !vpc.endpoint_private_access && {
        path: ['vpc_config', 'endpoint_private_access'],
        message: 'must be true if the public endpoint is off',
      },
    new Set(autoMode.map((part) => part?.enabled ?? false)).size > 1 && {
      path: ['compute_config'],
      message:
        'Auto Mode is switched as a whole: set enabled alike here, in storage_config.block_storage and in ' +
        'kubernetes_network_config.elastic_load_balancing',
    },
    mode === 'CONFIG_MAP' &&
      (Boolean(spec.access_entries?.length) || compute_config?.enabled) && {
        path: ['access_config', 'authentication_mode'],
        message: 'must be API or API_AND_CONFIG_MAP for access entries and for Auto Mode',
      },
  ];
  return violations.filter((violation) => typeof violation === 'object');
}

function required<Block>(
  block: Block,
  parent: Violation['path'],
  names: (keyof Block & string)[],
): Violation[] {
  return names
    .filter((name) => block[name] === undefined)
    .map((name) => ({
      path: [...parent, name],
      message: 'is required, unless the spec says manage: versions',
    }));
}
