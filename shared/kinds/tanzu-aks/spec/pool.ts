import * as z from 'zod';
import { refersToSecret, textMatching } from '../../../sdk/core.ts';
import {
  flag,
  notAbove,
  optionalBlock,
  optionalInt,
  optionalText,
  text,
  withRules,
} from '../../../sdk/rules.ts';
import { CHOSEN, nonEmpty, optionalEnum, optionalList, textMap } from './fields.ts';

const FIXED = 'A change recreates the pool.';
const MOST_NODES = 1000;
const SUBNETS = '/subnets/';

const subnet = textMatching(
  /^(?!.*\/subnets\/.*\/subnets\/).+\/subnets\/[^/]+$/i,
  `a subnet's resource id, with ${SUBNETS} in it once`,
);
const nodes = z.int().min(0).max(MOST_NODES);

const taint = z.strictObject({
  key: text("The taint's key."),
  value: z.string().optional().describe("The taint's value."),
  effect: z
    .enum(['NO_SCHEDULE', 'NO_EXECUTE', 'PREFER_NO_SCHEDULE'])
    .describe('What happens to pods that do not tolerate it.'),
});

const autoScaling = withRules(
  z.strictObject({
    enable: flag(false, 'Lets the autoscaler set the number of nodes.'),
    min_count: nodes
      .optional()
      .describe('The fewest nodes; 0 when omitted, which only a `USER` pool may have.'),
    max_count: nodes.min(1).optional().describe('The most nodes.'),
  }),
  [
    {
      path: ['max_count'],
      message: 'is required when enable is true',
      isBroken: (scaling) => scaling.enable && scaling.max_count === undefined,
    },
    notAbove('min_count', 'max_count'),
  ],
);

const fields = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z][a-z0-9]{0,11}$/, 'must be 1 to 12 lower-case letters or digits, starting with a letter')
    .describe('Pools are matched by name. Renaming one adds a pool and deletes the old one.'),
  mode: z.enum(['SYSTEM', 'USER']).describe("`SYSTEM` pools run Kubernetes' own pods."),
  count: nodes.describe('The number of nodes. Under autoscaling, only the number to start with.'),
  vm_size: text(`The size of the virtual machines. ${FIXED}`),
  node_image_version: optionalText(`The node image. A change is an upgrade. ${CHOSEN}`),
  node_labels: textMap.optional().describe('Kubernetes labels for the nodes.'),
  tags: textMap.optional().describe('Azure tags.'),
  taints: optionalList(taint, 'Kubernetes taints for the nodes.'),
  auto_scaling_config: autoScaling.optional().describe('Autoscaling.'),
  upgrade_config: optionalBlock('How nodes are replaced in an upgrade.', {
    max_surge: textMatching(/^\d+%?$/, 'a number or a percentage in quotes, such as "5" or "50%"')
      .optional()
      .describe('How many extra nodes an upgrade may add, such as `"5"` or `"50%"`.'),
  }),
  type: z
    .enum(['VIRTUAL_MACHINE_SCALE_SETS', 'AVAILABILITY_SET'])
    .default('VIRTUAL_MACHINE_SCALE_SETS')
    .describe(`How the machines are grouped. ${FIXED}`),
  os_type: z.literal('LINUX').default('LINUX').describe('The operating system.'),
  os_disk_type: optionalEnum(['EPHEMERAL', 'MANAGED'], `The kind of system disk. ${CHOSEN} ${FIXED}`),
  os_disk_size_gb: z
    .int()
    .min(0)
    .max(2048)
    .optional()
    .describe(`The size of the system disk. Left to Azure when omitted or 0. ${FIXED}`),
  max_pods: optionalInt(1, `The most pods on a node. ${CHOSEN} ${FIXED}`),
  availability_zones: optionalList(nonEmpty, `Zones, such as \`["1", "2"]\`. ${CHOSEN} ${FIXED}`),
  vnet_subnet_id: subnet.optional().describe(`The subnet of the nodes. ${FIXED}`),
  pod_subnet_id: subnet.optional().describe(`The subnet of the pods, in the same network. ${FIXED}`),
  enable_node_public_ip: flag(false, `Gives each node a public address. ${FIXED}`),
  scale_set_priority: optionalEnum(['REGULAR', 'SPOT'], `Regular or spot machines. ${CHOSEN} ${FIXED}`),
  scale_set_eviction_policy: optionalEnum(
    ['DELETE', 'DEALLOCATE'],
    `What becomes of an evicted spot machine; \`DELETE\` when omitted. ${FIXED}`,
  ),
  spot_max_price: z
    .number()
    .refine((price) => price === -1 || price > 0, 'must be more than 0, or -1 for the on-demand price')
    .optional()
    .describe(`The most to pay, in US dollars an hour; -1 or omitted for the on-demand price. ${FIXED}`),
});
export type Pool = z.infer<typeof fields>;

export const poolSchema = withRules(fields, [
  {
    path: ['count'],
    message: 'must be at least 1 in a SYSTEM pool',
    isBroken: ({ mode, count, auto_scaling_config: scaling }) =>
      mode === 'SYSTEM' && count === 0 && !scaling?.enable,
  },
  {
    path: ['auto_scaling_config', 'min_count'],
    message: 'must be at least 1 in a SYSTEM pool',
    reads: ['auto_scaling_config'],
    isBroken: ({ mode, auto_scaling_config: scaling }) =>
      mode === 'SYSTEM' && scaling?.enable === true && !scaling.min_count,
  },
  {
    path: ['scale_set_priority'],
    message: 'SPOT needs mode: USER and type: VIRTUAL_MACHINE_SCALE_SETS',
    isBroken: ({ scale_set_priority, mode, type }) =>
      scale_set_priority === 'SPOT' && (mode === 'SYSTEM' || type === 'AVAILABILITY_SET'),
  },
  {
    path: ['scale_set_eviction_policy'],
    message: 'needs scale_set_priority: SPOT',
    isBroken: (pool) => pool.scale_set_eviction_policy !== undefined && pool.scale_set_priority !== 'SPOT',
  },
  {
    path: ['spot_max_price'],
    message: 'needs scale_set_priority: SPOT',
    reads: ['spot_max_price'],
    isBroken: ({ spot_max_price = -1, scale_set_priority }) =>
      spot_max_price > 0 && scale_set_priority !== 'SPOT',
  },
  {
    path: ['pod_subnet_id'],
    message: 'needs a vnet_subnet_id that names a different subnet',
    reads: ['pod_subnet_id', 'vnet_subnet_id'],
    isBroken: ({ pod_subnet_id: pods, vnet_subnet_id: nodes = pods }) =>
      pods !== undefined && pods.toLowerCase() === nodes?.toLowerCase(),
  },
  {
    path: ['pod_subnet_id'],
    message: 'must be in the same virtual network as vnet_subnet_id',
    reads: ['pod_subnet_id', 'vnet_subnet_id'],
    isBroken({ pod_subnet_id, vnet_subnet_id }) {
      const known = [pod_subnet_id ?? [], vnet_subnet_id ?? []]
        .flat()
        .filter((id): boolean => !refersToSecret(id));
      return new Set(known.map((id) => id.toLowerCase().split(SUBNETS)[0])).size > 1;
    },
  },
]);

export function systemFirst(pools: readonly Pool[]): Pool[] {
  return pools.toSorted((left, right) => Number(right.mode === 'SYSTEM') - Number(left.mode === 'SYSTEM'));
}
