/** Rebuilds the module's node configurations, templates and policies from the resources in state. */
import {
  blockOf,
  itemsOf,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
  type Resource,
} from '../../../sdk/importer/contract.ts';

const TYPES = {
  configuration: 'castai_node_configuration',
  defaultConfiguration: 'castai_node_configuration_default',
  template: 'castai_node_template',
  policy: 'castai_workload_scaling_policy',
  autoscaler: 'castai_autoscaler',
} as const;

/** `resources` are those that have the cluster's id. */
export function settingInputs(
  resources: readonly Resource[],
  findings: Findings,
): { inputs: Attributes; parts: Resource[] } {
  const known: string[] = Object.values(TYPES);
  for (const { address } of resources.filter(({ type }) => !known.includes(type)))
    findings.warn([], `Slipway has nothing like ${address}, so it is left out`);

  const all = (type: string): Attributes[] =>
    resources.filter((resource) => resource.type === type).map(({ attributes }) => attributes);
  const byName = (type: string, rewrite: (attributes: Attributes) => Attributes): Attributes =>
    Object.fromEntries(
      all(type).map(({ id: _id, cluster_id: _cluster, name, ...rest }) => [String(name), rewrite(rest)]),
    );
  const nameOf = (id: unknown): unknown => all(TYPES.configuration).find((each) => each.id === id)?.name;

  const defaultId = all(TYPES.defaultConfiguration)[0]?.configuration_id;
  const [autoscaler] = all(TYPES.autoscaler);
  if (textOf(autoscaler?.autoscaler_policies_json) !== undefined)
    findings.warn(
      ['autoscaler_policies_json'],
      'is left out, and CAST AI keeps its policies; use autoscaler_settings',
    );

  return {
    parts: resources.filter(({ type }) => known.includes(type)),
    inputs: {
      node_configurations: byName(TYPES.configuration, ({ aks, ...rest }) => {
        const { ephemeral_os_disk, ...azure } = blockOf(aks);
        return { ...rest, ...azure, aks_ephemeral_os_disk: ephemeral_os_disk };
      }),
      default_node_configuration_name: nameOf(defaultId),
      default_node_configuration: nameOf(defaultId) === undefined ? defaultId : undefined,
      node_templates: byName(TYPES.template, ({ configuration_id: id, ...rest }) => ({
        ...rest,
        ...(nameOf(id) === undefined ? { configuration_id: id } : { configuration_name: nameOf(id) }),
      })),
      autoscaler_settings: autoscaler?.autoscaler_settings,
      workload_scaling_policies: byName(TYPES.policy, (policy) => ({
        ...policy,
        cpu: mapBlocks(policy.cpu, withPlainBounds),
        memory: mapBlocks(policy.memory, withPlainBounds),
      })),
    },
  };
}

/** Newer providers read `min` and `max` back as `constraints`. Those of another sort stay, to be reported. */
function withPlainBounds({ constraints, ...policy }: Attributes): Attributes {
  const bounds = blockOf(constraints);
  const [min, max] = [blockOf(bounds.min), blockOf(bounds.max)];
  const isRelative = [min, max].some((bound) => Boolean(bound.percentage_of_original));
  if (itemsOf(constraints).length === 0) return policy;
  return {
    ...policy,
    min: min.constant ?? policy.min,
    max: max.constant ?? policy.max,
    ...(isRelative && { constraints }),
  };
}
