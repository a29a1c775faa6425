import * as z from 'zod';
import { valueAt } from '../../../model/json.ts';
import { fromWire, type Codec, type Mapping } from '../../support/mapping.ts';
import {
  scalingPolicySchema,
  type ResourcePolicy,
  type ScalingPolicy,
  type ThresholdStrategy,
} from '../spec/scaling-policy.ts';
import { spelled, type Collection } from './collection.ts';

const STRATEGY_KEYS = {
  PERCENTAGE: 'percentageThreshold',
  DEFAULT_ADAPTIVE: 'defaultAdaptiveThreshold',
  CUSTOM_ADAPTIVE: 'customAdaptiveThreshold',
} as const;

/** On the wire, the type is the key that the parameters lie under. */
const STRATEGY: Codec<ThresholdStrategy> = {
  write: ({ type, ...parameters }) => ({ [STRATEGY_KEYS[type]]: parameters }),
  read(wire) {
    const type = (Object.keys(STRATEGY_KEYS) as ThresholdStrategy['type'][]).find((name) =>
      valueAt(wire, [STRATEGY_KEYS[name]]),
    );
    const parameters = { percentage: {}, numerator: {}, denominator: {}, exponent: {} };
    return type && { type, ...fromWire(parameters, valueAt(wire, [STRATEGY_KEYS[type]])) };
  },
};

const RESOURCE: Mapping<ResourcePolicy> = {
  function: {},
  args: { codec: { write: (args) => args, read: (wire) => z.array(z.string()).min(1).safeParse(wire).data } },
  overhead: {},
  min: {},
  max: {},
  look_back_period_seconds: {},
  management_option: spelled({ READ_ONLY: 'READ_ONLY' }),
  apply_threshold: { wire: false },
  apply_threshold_strategy: { codec: STRATEGY },
  limit: { fields: { type: {}, multiplier: {}, only_if_original_exist: {}, only_if_original_lower: {} } },
};

const OPERATOR = spelled({
  In: 'KUBERNETES_LABEL_SELECTOR_OP_IN',
  NotIn: 'KUBERNETES_LABEL_SELECTOR_OP_NOT_IN',
  Exists: 'KUBERNETES_LABEL_SELECTOR_OP_EXISTS',
  DoesNotExist: 'KUBERNETES_LABEL_SELECTOR_OP_DOES_NOT_EXIST',
  Contains: 'KUBERNETES_LABEL_SELECTOR_OP_CONTAINS',
  Regex: 'KUBERNETES_LABEL_SELECTOR_OP_REGEX',
});

const nested = (name: string): string => `recommendationPolicies.${name}`;

const MAPPING: Mapping<ScalingPolicy> = {
  name: { wire: false },
  apply_type: {},
  assignment_rules: {
    wire: '',
    fields: {
      rules: {
        wire: 'assignmentRules',
        fields: {
          namespace: { fields: { names: {} } },
          workload: {
            fields: { gvk: {}, labels_expressions: { fields: { key: {}, operator: OPERATOR, values: {} } } },
          },
        },
      },
    },
  },
  management_option: { wire: nested('managementOption') },
  cpu: { wire: nested('cpu'), fields: RESOURCE },
  memory: { wire: nested('memory'), fields: RESOURCE },
  excluded_containers: { wire: nested('excludedContainers') },
  confidence: { wire: nested('confidence'), fields: { threshold: {} } },
  startup: {
    wire: nested('startup'),
    fields: {
      period_seconds: {},
      two_phase_recommendations: {
        fields: { enabled: {}, requests_on_startup: { fields: { cpu_cores: {}, memory_gib: {} } } },
      },
    },
  },
  downscaling: { wire: nested('downscaling'), fields: { apply_type: {} } },
  memory_event: { wire: nested('memoryEvent'), fields: { apply_type: {} } },
  anti_affinity: { wire: nested('antiAffinity'), fields: { consider_anti_affinity: {} } },
  predictive_scaling: { wire: nested('predictiveScaling'), fields: { cpu: { fields: { enabled: {} } } } },
  rollout_behavior: { wire: nested('rolloutBehavior'), fields: { type: {}, prefer_one_by_one: {} } },
  jvm: { wire: nested('jvm'), fields: { auto_instrument: {}, memory: { fields: { optimization: {} } } } },
  anomaly_detection: {
    wire: nested('anomalyDetection'),
    fields: {
      cpu_pressure: { fields: { cpu_stall_threshold_percentage: {}, min_pressured_pod_percentage: {} } },
    },
  },
  hpa_converters: { wire: nested('hpaConverters'), fields: { type: {} } },
};

export const scalingPolicies: Collection<ScalingPolicy> = {
  field: 'workload_scaling_policies',
  noun: 'scaling policy',
  schema: scalingPolicySchema,
  mapping: MAPPING,
  entry: z.looseObject({ id: z.string(), name: z.string() }).transform((wire) => {
    const isDefault = wire.isDefault === true;
    return {
      id: wire.id,
      name: wire.name,
      isDefault,
      isPermanent: isDefault || wire.isReadonly === true,
      wire,
    };
  }),
  updateMethod: 'PUT',
  updateHasName: true,
  route: (clusterId) => ['v1', 'workload-autoscaling', 'clusters', clusterId, 'policies'],
  resolve: (policy) => ({
    ...policy,
    cpu: resolveResource(policy.cpu, 0.01),
    memory: resolveResource(policy.memory, 10),
  }),
};

function resolveResource(resource: ResourcePolicy, usualMin: number): ResourcePolicy {
  return {
    ...resource,
    args: resource.args ?? (resource.function === 'QUANTILE' ? ['0.8'] : []),
    min: resource.min ?? usualMin,
    apply_threshold_strategy: resource.apply_threshold_strategy ?? {
      type: 'PERCENTAGE',
      percentage: resource.apply_threshold,
    },
  };
}
