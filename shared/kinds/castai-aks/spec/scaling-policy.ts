import * as z from 'zod';
import {
  flag,
  listOf,
  notAbove,
  optionalBlock,
  optionalFlag,
  optionalText,
  withRules,
  type Rule,
} from '../../../sdk/rules.ts';
import { texts } from './fields.ts';

const applyType = z.enum(['IMMEDIATE', 'DEFERRED']);
const share = z.number().min(0).max(1);
const threshold = z.number().min(0.01).max(2.5);

function onlyWithType<T extends { type: string }>(type: T['type'], field: keyof T & string): Rule<T> {
  return {
    path: [field],
    message: `is required with type ${type}, and allowed with no other`,
    reads: ['type'],
    isBroken: (block) => (block.type === type) !== (block[field] !== undefined),
  };
}

const strategySchema = withRules(
  z.strictObject({
    type: z
      .enum(['PERCENTAGE', 'DEFAULT_ADAPTIVE', 'CUSTOM_ADAPTIVE'])
      .describe('How the threshold is found.'),
    percentage: threshold.optional().describe('For `PERCENTAGE`.'),
    numerator: z.number().min(0).optional().describe('For `CUSTOM_ADAPTIVE`.'),
    denominator: z.number().min(0).optional().describe('For `CUSTOM_ADAPTIVE`.'),
    exponent: z.number().min(0).optional().describe('For `CUSTOM_ADAPTIVE`.'),
  }),
  [
    onlyWithType('PERCENTAGE', 'percentage'),
    onlyWithType('CUSTOM_ADAPTIVE', 'numerator'),
    onlyWithType('CUSTOM_ADAPTIVE', 'denominator'),
    onlyWithType('CUSTOM_ADAPTIVE', 'exponent'),
  ],
);

const limitSchema = withRules(
  z.strictObject({
    type: z.enum(['NO_LIMIT', 'KEEP_LIMITS', 'MAINTAIN_RATIO', 'MULTIPLIER']).describe('How limits are set.'),
    multiplier: z.number().min(1).optional().describe('The limit as a multiple of the request.'),
    only_if_original_exist: optionalFlag('Set a limit only where there was one.'),
    only_if_original_lower: optionalFlag('Only ever raise a limit.'),
  }),
  [onlyWithType('MULTIPLIER', 'multiplier')],
);

const resourceFields = z.strictObject({
  function: z.enum(['QUANTILE', 'MAX']).describe('How usage becomes a recommendation.'),
  args: listOf(z.string().min(1))
    .min(1)
    .optional()
    .describe('The quantile, as text. For CPU, `["0.8"]` unless set.'),
  overhead: share.describe('The share to add on top.'),
  min: z.number().positive().optional().describe('The lowest recommendation, in cores or MiB.'),
  max: z.number().positive().optional().describe('The highest recommendation, in cores or MiB.'),
  look_back_period_seconds: z.int().min(10_800).max(604_800).optional().describe('How much history counts.'),
  management_option: z.literal('READ_ONLY').optional().describe('Never change this resource.'),
  apply_threshold: threshold.default(0.1).describe('How far off a request must be before it is changed.'),
  apply_threshold_strategy: strategySchema.optional().describe('Takes the place of `apply_threshold`.'),
  limit: limitSchema.optional().describe('What happens to limits.'),
});
export type ResourcePolicy = z.infer<typeof resourceFields>;

function resourceSchema(
  usual: ResourcePolicy['function'],
  overhead: number,
): z.ZodPrefault<z.ZodType<ResourcePolicy, Partial<z.input<typeof resourceFields>>>> {
  const { shape } = resourceFields;
  const fields = resourceFields.extend({
    function: shape.function.default(usual),
    overhead: shape.overhead.default(overhead),
  });
  return withRules(fields, [
    {
      path: ['args'],
      message: 'is not allowed with function MAX',
      reads: ['function'],
      isBroken: (policy) => policy.function === 'MAX' && policy.args !== undefined,
    },
    {
      path: ['args'],
      message: 'is required with function QUANTILE',
      reads: ['function'],
      isBroken: (policy) => usual === 'MAX' && policy.function === 'QUANTILE' && policy.args === undefined,
    },
    notAbove('min', 'max'),
  ]).prefault({});
}

const expressionSchema = z.strictObject({
  key: optionalText("The label's key."),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Contains', 'Regex']).describe('The test.'),
  values: texts('What to test against.'),
});

const ruleSchema = z.strictObject({
  namespace: optionalBlock('Namespaces to match.', {
    names: texts('Their names.'),
    labels_expressions: listOf(expressionSchema).optional().describe('Tests of their labels.'),
  }),
  workload: optionalBlock('Workloads to match.', {
    gvk: texts('Groups, versions and kinds, such as `Deployment`.'),
    labels_expressions: listOf(expressionSchema).default([]).describe('Tests of labels.'),
  }),
});

const percentage = z.number().min(0).max(100);
const timing = { apply_type: applyType.optional().describe('When it is applied.') };

export const scalingPolicySchema = z.strictObject({
  name: optionalText('Its name at CAST AI, if that is not its key.'),
  apply_type: applyType.default('DEFERRED').describe('Restart pods at once, or wait for their next start.'),
  management_option: z
    .enum(['READ_ONLY', 'MANAGED'])
    .default('READ_ONLY')
    .describe('Only recommend, or apply.'),
  cpu: resourceSchema('QUANTILE', 0).describe('Recommendations for CPU.'),
  memory: resourceSchema('MAX', 0.1).describe('Recommendations for memory.'),
  excluded_containers: texts('Containers to leave alone.'),
  assignment_rules: optionalBlock('Which workloads get the policy.', {
    rules: listOf(ruleSchema).default([]).describe('A workload has to match one.'),
  }),
  confidence: optionalBlock('How sure a recommendation has to be.', {
    threshold: share.default(0.9).describe('The least confidence to act on.'),
  }),
  startup: optionalBlock('Pods that have just started.', {
    period_seconds: z
      .int()
      .min(120)
      .max(3600)
      .optional()
      .describe('How long usage is ignored after a start.'),
    two_phase_recommendations: optionalBlock('Separate requests for starting and for running.', {
      enabled: flag(false, 'Use other requests while a pod starts.'),
      requests_on_startup: optionalBlock('Those requests.', {
        cpu_cores: z.number().positive().optional().describe('Cores.'),
        memory_gib: z.number().positive().optional().describe('GiB of memory.'),
      }),
    }),
  }),
  downscaling: optionalBlock('Lowering requests.', timing),
  memory_event: optionalBlock('Raising memory after a pod ran out of it.', timing),
  anti_affinity: optionalBlock('Workloads with anti-affinity.', {
    consider_anti_affinity: optionalFlag('Take anti-affinity into account.'),
  }),
  predictive_scaling: optionalBlock('Scaling ahead of forecast usage.', {
    cpu: optionalBlock('For CPU.', { enabled: flag(false, 'Turn it on.') }),
  }),
  rollout_behavior: optionalBlock('How recommendations are rolled out.', {
    type: z.enum(['UNSPECIFIED', 'NO_DISRUPTION']).default('UNSPECIFIED').describe('How pods are restarted.'),
    prefer_one_by_one: optionalFlag('Restart one pod at a time.'),
  }),
  jvm: optionalBlock('Java workloads.', {
    auto_instrument: optionalFlag('Add a JMX exporter to pods that run a JVM.'),
    memory: optionalBlock('The heap.', { optimization: flag(false, 'Size the heap.') }),
  }),
  anomaly_detection: optionalBlock('Reacting to anomalies.', {
    cpu_pressure: optionalBlock('Pods that wait for CPU.', {
      cpu_stall_threshold_percentage: percentage.describe('The stall time at which a pod is under pressure.'),
      min_pressured_pod_percentage: percentage.describe('How many pods have to be under pressure.'),
    }),
  }),
  hpa_converters: listOf(
    z.strictObject({ type: z.literal('AVERAGE_VALUE_FROM_ORIGINAL_REQUESTS').describe('The conversion.') }),
  )
    .default([])
    .describe('How the targets of existing HPAs are converted.'),
});
export type ScalingPolicy = z.infer<typeof scalingPolicySchema>;
