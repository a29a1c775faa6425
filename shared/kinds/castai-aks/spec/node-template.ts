import * as z from 'zod';
import {
  flag,
  listOf,
  optionalBlock,
  optionalFlag,
  optionalInt,
  optionalText,
  text,
  withRules,
  type Rule,
} from '../../../sdk/rules.ts';
import { textMap, texts } from './fields.ts';

/** CAST AI makes this template itself. It can be changed and disabled, but not deleted. */
export const DEFAULT_TEMPLATE = 'default-by-castai';

const state = z.enum(['enabled', 'disabled']).optional();
const architecture = z.enum(['amd64', 'arm64']);

const prioritySchema = z.strictObject({
  instance_families: texts("The tier's instance families."),
  spot: flag(false, 'The tier holds spot instances.'),
  on_demand: flag(false, 'The tier holds on-demand instances.'),
});

const constraintFields = z.strictObject({
  spot: flag(false, 'Use spot instances.'),
  on_demand: optionalFlag(
    'Use on-demand instances. Without this, it stays as it is; in a new template it is false.',
  ),
  use_spot_fallbacks: flag(false, 'Use on-demand instances while there is no spot instance.'),
  fallback_restore_rate_seconds: optionalInt(0, 'How often to try to return from a fallback to spot.'),
  enable_spot_diversity: flag(false, 'Spread spot nodes over instance types.'),
  spot_diversity_price_increase_limit_percent: optionalInt(0, 'What diversity may add to the price.'),
  spot_reliability_enabled: flag(false, 'Prefer spot instances that are seldom interrupted.'),
  spot_reliability_price_increase_limit_percent: optionalInt(0, 'What reliability may add to the price.'),
  spot_interruption_predictions_enabled: flag(false, 'Replace spot nodes ahead of a predicted interruption.'),
  spot_interruption_predictions_type: z
    .enum(['interruption-predictions', 'aws-rebalance-recommendations'])
    .optional()
    .describe('The source of predictions. The second value is deprecated.'),
  compute_optimized_state: state.describe('Only, or never, compute-optimized instances.'),
  storage_optimized_state: state.describe('Only, or never, storage-optimized instances.'),
  burstable_instances: state.describe('Whether burstable instances are used.'),
  customer_specific: state.describe('Whether customer-specific instances are used.'),
  is_gpu_only: flag(false, 'Only instances with a GPU.'),
  min_cpu: optionalInt(0, 'The fewest CPUs on a node.'),
  max_cpu: optionalInt(0, 'The most CPUs on a node. 0 is no limit.'),
  min_memory: optionalInt(0, 'The least memory on a node, in MiB.'),
  max_memory: optionalInt(0, 'The most memory on a node, in MiB. 0 is no limit.'),
  architectures: listOf(architecture).min(1).default(['amd64']).describe('CPU architectures to allow.'),
  architecture_priority: listOf(architecture).default([]).describe('Architectures, the preferred one first.'),
  os: listOf(z.enum(['linux', 'windows']))
    .min(1)
    .default(['linux'])
    .describe('Operating systems to allow.'),
  azs: texts('Availability zones to allow.'),
  cpu_manufacturers: listOf(z.enum(['AMD', 'AMPERE', 'APPLE', 'AWS', 'INTEL']))
    .default([])
    .describe('CPU makers to allow.'),
  instance_families: optionalBlock('Limits on instance families.', {
    include: texts('Families to allow.'),
    exclude: texts('Families to avoid.'),
  }),
  custom_priority: listOf(prioritySchema)
    .default([])
    .describe('Tiers of instances, the preferred one first.'),
  gpu: optionalBlock('Limits on GPUs.', {
    manufacturers: texts('GPU makers to allow.'),
    include_names: texts('GPU models to allow.'),
    exclude_names: texts('GPU models to avoid.'),
    min_count: optionalInt(0, 'The fewest GPUs on a node.'),
    max_count: optionalInt(0, 'The most GPUs on a node. 0 is no limit.'),
  }),
  resource_limits: optionalBlock('Limits on the template as a whole.', {
    cpu_limit_enabled: flag(false, "Cap the CPUs of all the template's nodes."),
    cpu_limit_max_cores: z.int().min(0).default(0).describe('The cap.'),
  }),
});

function inOrder(of: 'cpu' | 'memory'): Rule<z.infer<typeof constraintFields>> {
  const [min, max] = [`min_${of}`, `max_${of}`] as const;
  return {
    path: [min],
    message: `must not be more than ${max}`,
    reads: [min, max],
    isBroken: (limits) => (limits[min] ?? 0) > (limits[max] || Infinity),
  };
}

const taintSchema = z.strictObject({
  key: text("The taint's key."),
  value: z.string().optional().describe("The taint's value."),
  effect: z.enum(['NoSchedule', 'NoExecute']).default('NoSchedule').describe("The taint's effect."),
});

export const nodeTemplateSchema = withRules(
  z.strictObject({
    name: optionalText('Its name at CAST AI, if that is not its key.'),
    is_default: optionalFlag(`True of \`${DEFAULT_TEMPLATE}\` alone, and never needed.`),
    is_enabled: optionalFlag(
      'Whether the autoscaler uses it. Without this, it stays as it is; a new one is enabled.',
    ),
    configuration_name: optionalText('A key of `node_configurations`.'),
    configuration_id: optionalText("A node configuration's UUID or key. `configuration_name` comes first."),
    should_taint: flag(true, 'Taint its nodes, so that only pods that ask for it run there.'),
    clm_enabled: flag(false, 'Allow container live migration.'),
    rebalancing_config_min_nodes: z.int().min(0).default(0).describe('The fewest nodes after a rebalance.'),
    custom_labels: textMap('Labels for its nodes.'),
    custom_taints: listOf(taintSchema).default([]).describe('Taints for its nodes.'),
    edge_location_ids: texts('Omni edge locations where it may add nodes.'),
    constraints: withRules(constraintFields, [inOrder('cpu'), inOrder('memory')])
      .optional()
      .describe('Which instances it may use.'),
  }),
  [
    {
      path: ['custom_taints'],
      message: 'needs should_taint: true',
      reads: ['custom_taints', 'should_taint'],
      isBroken: (template) => template.custom_taints.length > 0 && !template.should_taint,
    },
  ],
);
export type NodeTemplate = z.infer<typeof nodeTemplateSchema>;
