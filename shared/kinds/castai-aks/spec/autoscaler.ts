import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { flag, notAbove, optionalBlock, optionalFlag, withRules } from '../../../sdk/rules.ts';

const interval = textMatching(/^(\d+(\.\d+)?(ms|s|m|h))+$/, 'a duration such as 30s or 5m10s');

/** It has no default here, because only an explicit `false` scales a self-managed release to zero. */
const componentSwitch = optionalFlag(
  'Off unless set. An explicit `false` also stops a self-managed release.',
);

const cpuLimitsSchema = withRules(
  z.strictObject({
    min_cores: z.int().min(0).default(1).describe('The fewest cores in the cluster.'),
    max_cores: z.int().min(2).default(20).describe('The most cores in the cluster.'),
  }),
  [notAbove('min_cores', 'max_cores')],
);

export const autoscalerSchema = z.strictObject({
  enabled: flag(false, 'Turn the autoscaler on.'),
  is_scoped_mode: flag(false, 'Act only on marked pods and on nodes that CAST AI made.'),
  node_templates_partial_matching_enabled: flag(false, "Let a pod match some of a template's labels."),
  unschedulable_pods: optionalBlock('Scaling up.', {
    enabled: flag(false, 'Add nodes for pods that cannot be scheduled.'),
    pod_pinner: optionalBlock('Binds pods to their new nodes.', { enabled: componentSwitch }),
  }),
  cluster_limits: optionalBlock('Limits on the whole cluster.', {
    enabled: flag(true, 'Enforce the limits.'),
    cpu: cpuLimitsSchema.optional().describe('Limits on cores.'),
  }),
  node_downscaler: optionalBlock('Scaling down.', {
    enabled: flag(true, 'Remove nodes that are not needed.'),
    empty_nodes: optionalBlock('Empty nodes.', {
      enabled: flag(false, 'Remove empty nodes.'),
      delay_seconds: z.int().min(0).default(300).describe('How long a node may stay empty.'),
    }),
    evictor: optionalBlock('Packs pods onto fewer nodes.', {
      enabled: componentSwitch,
      dry_run: flag(false, 'Only log what would be evicted.'),
      aggressive_mode: flag(false, 'Evict pods that have a single replica too.'),
      scoped_mode: flag(false, 'Evict only from nodes that CAST AI made.'),
      ignore_pod_disruption_budgets: flag(false, 'Evict whatever disruption budgets say.'),
      cycle_interval: interval.default('1m').describe('The time between rounds.'),
      node_grace_period_minutes: z.int().min(0).default(5).describe('How long a new node is left alone.'),
      pod_eviction_failure_back_off_interval: interval
        .default('5s')
        .describe('The pause after a failed eviction.'),
    }),
  }),
});
export type AutoscalerSettings = z.infer<typeof autoscalerSchema>;
