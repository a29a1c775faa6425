import * as z from 'zod';
import { isRecord, valueAt, withFallback, withValueAt } from '../../../sdk/core.ts';
import { fromWire, under, type Codec, type Mapping } from '../../../sdk/mapping.ts';
import { scalingPolicySchema, type ResourcePolicy, type ScalingPolicy } from '../spec/scaling-policy.ts';
import { mappingOf, spelled, type Body, type Collection } from './collection.ts';

const RESOURCES = ['cpu', 'memory'] as const;
const BOUNDS = ['min', 'max'] as const;
type ThresholdStrategy = NonNullable<ResourcePolicy['apply_threshold_strategy']>;
type Resource = (typeof RESOURCES)[number];
type Bound = (typeof BOUNDS)[number];

const STRATEGY_KEYS = {
  PERCENTAGE: 'percentageThreshold',
  DEFAULT_ADAPTIVE: 'defaultAdaptiveThreshold',
  CUSTOM_ADAPTIVE: 'customAdaptiveThreshold',
} as const;

const STRATEGY_PARAMETERS = { percentage: {}, numerator: {}, denominator: {}, exponent: {} };

/** On the wire, the type is the key that holds the parameters. */
const STRATEGY: Codec<ThresholdStrategy> = {
  write: ({ type, ...parameters }) => ({ [STRATEGY_KEYS[type]]: parameters }),
  read(wire) {
    const type = (Object.keys(STRATEGY_KEYS) as ThresholdStrategy['type'][]).find((candidate) =>
      valueAt(wire, [STRATEGY_KEYS[candidate]]),
    );
    return type && { type, ...fromWire(STRATEGY_PARAMETERS, valueAt(wire, [STRATEGY_KEYS[type]])) };
  },
};

const RESOURCE: Partial<Mapping<ResourcePolicy>> = {
  args: { codec: { write: (args) => args, read: (wire) => z.array(z.string()).min(1).safeParse(wire).data } },
  management_option: spelled({ READ_ONLY: 'READ_ONLY' }),
  apply_threshold: { wire: false },
  apply_threshold_strategy: { codec: STRATEGY },
};

const OPERATOR = 'KUBERNETES_LABEL_SELECTOR_OP_';
const SELECTOR = { fields: { labels_expressions: { fields: { operator: { prefix: OPERATOR } } } } };

const ON_BY_DEFAULT = { flags: { unset: true, compareAs: (isOn: unknown) => isOn } };
const POLICIES = 'recommendationPolicies';

const { name, apply_type, assignment_rules, ...recommendations } = mappingOf(scalingPolicySchema, {
  name: { wire: false },
  assignment_rules: {
    wire: '',
    fields: { rules: { wire: 'assignmentRules', fields: { namespace: SELECTOR, workload: SELECTOR } } },
  },
  cpu: { fields: RESOURCE },
  memory: { fields: RESOURCE },
  anti_affinity: { fields: { consider_anti_affinity: ON_BY_DEFAULT } },
});

export const scalingPolicies: Collection<ScalingPolicy> = {
  noun: 'scaling policy',
  schema: scalingPolicySchema,
  mapping: { name, apply_type, assignment_rules, ...under(POLICIES, recommendations) },
  entry: z.looseObject({ id: z.string(), name: z.string() }).transform((wire) => {
    const isDefault = wire.isDefault === true;
    return {
      id: wire.id,
      name: wire.name,
      isDefault,
      isPermanent: isDefault || wire.isReadonly === true,
      wire: RESOURCES.reduce(withPlainBounds, wire),
    };
  }),
  readOnly: [
    'id',
    'clusterId',
    'organizationId',
    'createdAt',
    'updatedAt',
    'isDefault',
    'isReadonly',
    'isCastware',
    'hasWorkloadsConfiguredByAnnotations',
    // Older forms of `applyType` and of the threshold strategy, which would contradict an edit of those.
    `${POLICIES}.applyType`,
    ...RESOURCES.map((resource) => `${POLICIES}.${resource}.applyThreshold`),
  ],
  finish: (body, wanted) =>
    RESOURCES.reduce((result, resource) => {
      const path = [POLICIES, resource];
      const finished = withOneChoice(withBounds(result, resource), valueAt(wanted, path));
      return withValueAt(result, path, finished);
    }, body),
  updateMethod: 'PUT',
  updateHasName: true,
  route: (clusterId) => ['v1', 'workload-autoscaling', 'clusters', clusterId, 'policies'],
  resolve: (policy, live) => ({
    ...policy,
    cpu: resolveResource(policy.cpu, relativeBound(live?.wire, 'cpu', 'min') ? undefined : 0.01),
    memory: resolveResource(policy.memory, relativeBound(live?.wire, 'memory', 'min') ? undefined : 10),
  }),
};

function constraintOf(wire: unknown, resource: Resource, bound: Bound): unknown {
  return valueAt(wire, [POLICIES, resource, 'constraints', bound]);
}

/** A bound that is a share of the pod's own request, which a spec cannot say. */
function relativeBound(wire: unknown, resource: Resource, bound: Bound): unknown {
  const constraint = constraintOf(wire, resource, bound);
  return valueAt(constraint, ['percentageOfOriginal']) ? constraint : undefined;
}

/** `constraints` is the newer form of `min` and `max`, and supersedes them. */
function withPlainBounds(wire: Body, resource: Resource): Body {
  const bounds: Body = {};
  for (const bound of BOUNDS) {
    const constraint = constraintOf(wire, resource, bound);
    if (constraint) bounds[bound] = valueAt(constraint, ['constant', 'value']) ?? null;
  }
  return withFallback<Body>({ [POLICIES]: { [resource]: bounds } }, wire);
}

/**
 * A resource's policy, with its bounds in one form. A relative bound stays until the spec sets that bound, and
 * the other one then has to take the newer form too.
 */
function withBounds(body: Body, resource: Resource): Body {
  const { constraints, ...policy } = valueAt(body, [POLICIES, resource]) as Body;
  const { min: _min, max: _max, ...others } = isRecord(constraints) ? constraints : {};
  const relative = (bound: Bound): unknown =>
    policy[bound] ? undefined : relativeBound(body, resource, bound);
  if (!BOUNDS.some(relative) && Object.keys(others).length === 0) return policy;
  const [min, max] = BOUNDS.map((bound) =>
    policy[bound] ? { constant: { value: policy[bound] } } : relative(bound),
  );
  return { ...policy, min: null, max: null, constraints: { ...others, min, max } };
}

/** What belongs to another threshold strategy, or to another type of limit, goes with the change of type. */
function withOneChoice(policy: Body, wanted: unknown): Body {
  const strategies = Object.entries(valueAt(wanted, ['applyThresholdStrategy']) as Record<string, Body>);
  const applyThresholdStrategy = Object.fromEntries(
    strategies.map(([key, parameters]) => {
      const held = Object.entries(valueAt(policy, ['applyThresholdStrategy', key]) ?? {});
      const unknown = held.filter(([member]) => !(member in STRATEGY_PARAMETERS));
      return [key, { ...Object.fromEntries(unknown), ...parameters }];
    }),
  );
  const { limit } = policy;
  const hasSpareMultiplier = isRecord(limit) && limit.type !== 'MULTIPLIER';
  return {
    ...policy,
    applyThresholdStrategy,
    limit: hasSpareMultiplier ? { ...limit, multiplier: undefined } : limit,
  };
}

function resolveResource(resource: ResourcePolicy, usualMin: number | undefined): ResourcePolicy {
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
