import * as z from 'zod';
import {
  notAbove,
  notBoth,
  optionalBlock,
  optionalFlag,
  optionalInt,
  optionalText,
  setOf,
  text,
  withRules,
  type Rule,
} from '../../../sdk/rules.ts';
import { enabledBlock, minorVersion, roleArn, securityGroupIds, subnetIds, tags } from './fields.ts';

const scalingConfig = withRules(
  z.strictObject({
    min_size: z.int().min(0).describe('The fewest nodes.'),
    max_size: z.int().min(1).describe('The most nodes.'),
    desired_size: optionalInt(
      0,
      'Sent at creation, and when you change it. Autoscalers move it, so it is never drift.',
    ),
  }),
  [
    notAbove('min_size', 'max_size'),
    notAbove('min_size', 'desired_size'),
    notAbove('desired_size', 'max_size'),
  ],
);

const updateConfig = withRules(
  z.strictObject({
    max_unavailable: z.int().min(1).max(100).optional().describe('How many nodes are drained at a time.'),
    max_unavailable_percentage: z.int().min(1).max(100).optional().describe('The same, as a share.'),
    update_strategy: z.enum(['DEFAULT', 'MINIMAL']).optional().describe('MINIMAL adds no capacity first.'),
  }),
  [notBoth('max_unavailable', 'max_unavailable_percentage')],
);

const launchTemplate = withRules(
  z.strictObject({
    id: optionalText("The template's id."),
    name: optionalText('Its name, in place of the id.'),
    version: z
      .string()
      .regex(/^[1-9]\d*$/, 'must be the number of a version, and not $Latest or $Default')
      .optional()
      .describe('Pins its version. Changing that replaces the nodes, and is how a custom AMI is upgraded.'),
  }),
  [notBoth('id', 'name')],
);

const taint = z.strictObject({
  key: text("The taint's key."),
  value: optionalText('Its value.'),
  effect: z.enum(['NO_SCHEDULE', 'NO_EXECUTE', 'PREFER_NO_SCHEDULE']).describe('What it does to pods.'),
});

const fields = z.strictObject({
  node_group_name: z
    .string()
    .regex(/^[0-9A-Za-z][\w-]{0,62}$/, 'must be 1 to 63 letters, digits, dashes or underscores')
    .describe('Its name at EKS.'),
  version: minorVersion
    .optional()
    .describe('Holds the group on this version. Without it, it moves with the cluster.'),
  release_version: optionalText("Pins the AMI release, which has to be one for the group's version."),
  launch_template: launchTemplate.optional().describe('An existing EC2 launch template.'),
  force_update_version: optionalFlag('Evict pods even if a disruption budget forbids it.'),
  node_role_arn: roleArn.optional().describe("The nodes' IAM role. Required with `manage: all`."),
  subnet_ids: subnetIds.min(1).optional().describe('Where the nodes run. Required with `manage: all`.'),
  scaling_config: scalingConfig.optional().describe('How many nodes it has. Required with `manage: all`.'),
  instance_types: setOf(z.string().min(1)).optional().describe('The EC2 instance types.'),
  ami_type: optionalText('Such as AL2023_x86_64_STANDARD. Leave it out for a custom AMI.'),
  capacity_type: z
    .enum(['ON_DEMAND', 'SPOT', 'CAPACITY_BLOCK'])
    .optional()
    .describe('How the nodes are bought.'),
  disk_size: optionalInt(1, 'The root volume, in GiB.'),
  remote_access: optionalBlock('SSH access to the nodes.', {
    ec2_ssh_key: optionalText("An EC2 key pair's name."),
    source_security_group_ids: securityGroupIds.optional().describe('Who may connect.'),
  }),
  labels: z.record(z.string().min(1), z.string()).optional().describe("The nodes' Kubernetes labels."),
  taint: setOf(taint, ({ key, effect }) => `${key}:${effect}`)
    .optional()
    .describe("The nodes' taints."),
  update_config: updateConfig.optional().describe('How the nodes are replaced.'),
  node_repair_config: enabledBlock('Whether EKS replaces unhealthy nodes.'),
  tags,
});
export type NodeGroupSpec = z.infer<typeof fields>;

const rules: Rule<NodeGroupSpec>[] = [
  notBoth('launch_template', 'disk_size'),
  notBoth('launch_template', 'remote_access'),
  ...(['version', 'release_version'] as const).map((field) => ({
    path: [field],
    message: 'cannot be set for a custom AMI, which is upgraded by launch_template.version',
    isBroken: (group: NodeGroupSpec) => group.ami_type === 'CUSTOM' && group[field] !== undefined,
  })),
];

export const nodeGroups = setOf(withRules(fields, rules), (group) => group.node_group_name);
