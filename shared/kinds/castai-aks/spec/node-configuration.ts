import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { listOf, optionalBlock, optionalInt, optionalText, text } from '../../../sdk/rules.ts';
import { textMap, texts } from './fields.ts';

const pools = listOf(z.strictObject({ name: text("The backend pool's name.") })).default([]);

const loadBalancerSchema = z.strictObject({
  id: optionalText("The load balancer's resource id."),
  name: optionalText("The load balancer's name. Prefer `id`."),
  ip_based_backend_pools: pools.describe('Pools that nodes join by IP address.'),
  nic_based_backend_pools: pools.describe('Pools that nodes join by network interface.'),
});

export const nodeConfigurationSchema = z.strictObject({
  name: optionalText('Its name at CAST AI, if that is not its key.'),
  subnets: listOf(z.string().min(1)).min(1).describe('The resource ids of the subnets for nodes.'),
  disk_cpu_ratio: z.int().min(0).default(0).describe('GiB of disk to add for each CPU.'),
  min_disk_size: z.int().min(30).max(65_536).default(100).describe('The smallest disk, in GiB.'),
  drain_timeout_sec: z.int().min(0).max(10_800).default(0).describe('How long a node may take to drain.'),
  ssh_public_key: textMatching(/^[A-Za-z0-9+/\r\n]+(={1,2}[\r\n]*)?$/, 'a public key encoded in base64')
    .optional()
    .describe('An SSH public key for nodes, in base64.'),
  image: optionalText('The image for nodes.'),
  tags: textMap('Azure tags for nodes.'),
  max_pods_per_node: z.int().min(10).max(250).default(30).describe('The most pods on one node.'),
  pod_subnet_id: optionalText('The subnet for pods.'),
  os_disk_type: z
    .enum(['standard', 'standard-ssd', 'premium-ssd'])
    .optional()
    .describe('The type of OS disk.'),
  aks_image_family: z
    .enum(['ubuntu', 'ubuntu2204', 'ubuntu2404', 'azure-linux', 'windows2019', 'windows2022', 'windows2025'])
    .optional()
    .describe('The family of node images.'),
  aks_ephemeral_os_disk: optionalBlock('Use an ephemeral OS disk.', {
    placement: z
      .enum(['cacheDisk', 'resourceDisk', 'nvmeDisk', 'unspecified'])
      .default('unspecified')
      .describe('Where the disk is placed. `unspecified` leaves that to CAST AI.'),
    cache: z
      .enum(['ReadOnly', 'ReadWrite'])
      .optional()
      .describe('Accepted and, as in Terraform, never sent.'),
  }),
  loadbalancers: listOf(loadBalancerSchema).default([]).describe('Load balancers that nodes join.'),
  network_security_group: optionalText("The network security group's resource id."),
  application_security_groups: texts('The resource ids of application security groups.'),
  public_ip: optionalBlock('Give each node a public IP address.', {
    public_ip_prefix: optionalText('The prefix that addresses come from.'),
    idle_timeout_in_minutes: optionalInt(0, 'How long an idle connection is kept.'),
    tags: optionalBlock('IP tags, by type.', {
      FirstPartyUsage: optionalText('The IP tag of this type.'),
      NetworkDomain: optionalText('The IP tag of this type.'),
      RoutingPreference: optionalText('The IP tag of this type.'),
    }),
  }),
});
export type NodeConfiguration = z.infer<typeof nodeConfigurationSchema>;
