import * as z from 'zod';
import { withRules } from '../../../sdk/rules.ts';
import { flag, listOf, optionalFlag, optionalText, texts } from './fields.ts';

const applyType = z.enum(['IMMEDIATE', 'DEFERRED']);
const share = z.number().min(0).max(1);
const threshold = z.number().min(0.01).max(2.5);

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
  (['percentage', 'numerator', 'denominator', 'exponent'] as const).map((field) => {
    const type = field === 'percentage' ? 'PERCENTAGE' : 'CUSTOM_ADAPTIVE';
    return {
      path: [field],
      message: `is required with type ${type}, and allowed with no other`,
      reads: ['type'] as const,
      isBroken: (strategy) => (strategy.type === type) !== (strategy[field] !== undefined),
    };
  }),
);
export type ThresholdStrategy = z.infer<typeof strategySchema>;

const limitSchema = withRules(
  z.strictObject({
    type: z.enum(['NO_LIMIT', 'KEEP_LIMITS', 'MAINTAIN_RATIO', 'MULTIPLIER']).describe('How limits are set.'),
    multiplier: z.number().min(1).optional().describe('The limit as a multiple of the request.'),
    only_if_original_exist: optionalFlag('Set a limit only where there was one.'),
    only_if_original_lower: optionalFlag('Only ever raise a limit.'),
  }),
  [
    {
      path: ['multiplier'],
      message: 'is required with type MULTIPLIER, and allowed with no other',
      reads: ['type'],
      isBroken: (limit) => (limit.type === 'MULTIPLIER') !== (limit.multiplier !== undefined),
    },
  ],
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

function resourceSchema(usual: ResourcePolicy['function'], overhead: number): z.ZodType<ResourcePolicy> {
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
    {
      path: ['min'],
      message: 'must not be more than max',
      reads: ['min', 'max'],
      isBroken: ({ min = 0, max = Infinity }) => min > max,
    },
  ]).prefault({});
}

const expressionSchema = z.strictObject({
  key: optionalText("The label's key."),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Contains', 'Regex']).describe('The test.'),
  values: texts('What to test against.'),
});

const ruleSchema = z.strictObject({
  namespace: z
    .strictObject({
      names: texts('Their names.'),
      labels_expressions: listOf(expressionSchema).optional().describe('Tests of their labels.'),
    })
    .optional()
    .describe('Namespaces to match.'),
  workload: z
    .strictObject({
      gvk: texts('Groups, versions and kinds, such as `Deployment`.'),
      labels_expressions: listOf(expressionSchema).default([]).describe('Tests of labels.'),
    })
    .optional()
    .describe('Workloads to match.'),
});

const startupSchema = z.strictObject({
  period_seconds: z.int().min(120).max(3600).optional().describe('How long usage is ignored after a start.'),
  two_phase_recommendations: z
    .strictObject({
      enabled: flag(false, 'Use other requests while a pod starts.'),
      requests_on_startup: z
        .strictObject({
          cpu_cores: z.number().positive().optional().describe('Cores.'),
          memory_gib: z.number().positive().optional().describe('GiB of memory.'),
        })
        .optional()
        .describe('Those requests.'),
    })
    .optional()
    .describe('Separate requests for starting and for running.'),
});

const percentage = z.number().min(1).max(100);
const timing = z
  .strictObject({ apply_type: applyType.optional().describe('When it is applied.') })
  .optional();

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
  assignment_rules: z
    .strictObject({ rules: listOf(ruleSchema).default([]).describe('A workload has to match one.') })
    .optional()
    .describe('Which workloads get the policy.'),
  confidence: z
    .strictObject({ threshold: share.default(0.9).describe('The least confidence to act on.') })
    .optional()
    .describe('How sure a recommendation has to be.'),
  startup: startupSchema.optional().describe('Pods that have just started.'),
  downscaling: timing.describe('Lowering requests.'),
  memory_event: timing.describe('Raising memory after a pod ran out of it.'),
  anti_affinity: z
    .strictObject({ consider_anti_affinity: optionalFlag('Take anti-affinity into account.') })
    .optional()
    .describe('Workloads with anti-affinity.'),
  predictive_scaling: z
    .strictObject({
      cpu: z
        .strictObject({ enabled: flag(false, 'Turn it on.') })
        .optional()
        .describe('For CPU.'),
    })
    .optional()
    .describe('Scaling ahead of forecast usage.'),
  rollout_behavior: z
    .strictObject({
      type: z
        .enum(['UNSPECIFIED', 'NO_DISRUPTION'])
        .default('UNSPECIFIED')
        .describe('How pods are restarted.'),
      prefer_one_by_one: optionalFlag('Restart one pod at a time.'),
    })
    .optional()
    .describe('How recommendations are rolled out.'),
  jvm: z
    .strictObject({
      auto_instrument: optionalFlag('Add a JMX exporter to pods that run a JVM.'),
      memory: z
        .strictObject({ optimization: flag(false, 'Size the heap.') })
        .optional()
        .describe('The heap.'),
    })
    .optional()
    .describe('Java workloads.'),
  anomaly_detection: z
    .strictObject({
      cpu_pressure: z
        .strictObject({
          cpu_stall_threshold_percentage: percentage.describe(
            'The stall time at which a pod is under pressure.',
          ),
          min_pressured_pod_percentage: percentage.describe('How many pods have to be under pressure.'),
        })
        .optional()
        .describe('Pods that wait for CPU.'),
    })
    .optional()
    .describe('Reacting to anomalies.'),
  hpa_converters: listOf(
    z.strictObject({ type: z.literal('AVERAGE_VALUE_FROM_ORIGINAL_REQUESTS').describe('The conversion.') }),
  )
    .default([])
    .describe('How the targets of existing HPAs are converted.'),
});
export type ScalingPolicy = z.infer<typeof scalingPolicySchema>;
