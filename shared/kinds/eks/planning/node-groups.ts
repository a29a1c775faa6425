/** Node groups' settings, under `manage: all`. */
import type { Difference } from '../../../sdk/compare.ts';
import { sameJson, type PlanInput, type Wanted } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import type { InputOf } from '../api/client.ts';
import type { NodeGroup } from '../api/schemas.ts';
import { compareWith, inSpecForm, NODE_GROUP } from '../mappings.ts';
import { groupIn, previousSettings } from '../parts.ts';
import type { NodeGroupSpec } from '../spec/node-group.ts';
import type { Eks } from '../types.ts';
import { changesUnder, joined, refuse, step, type Work } from './work.ts';

type ConfigUpdate = Omit<InputOf<'UpdateNodegroupConfig'>, 'clusterName' | 'nodegroupName'>;

export function planNodeGroups(input: PlanInput<Eks>): Work {
  const groups = input.observed?.facts.nodeGroups ?? [];
  const all = (input.spec.node_groups ?? []).map((spec) => {
    const group = groups.find(({ nodegroupName }) => nodegroupName === spec.node_group_name);
    return group && group.status !== 'CREATE_FAILED'
      ? planChange(input, spec, group)
      : planCreation(input, spec, group);
  });
  return joined(all);
}

/** `failed` is what an earlier create has left. */
function planCreation(
  { spec: { version } }: Wanted<Eks>,
  spec: NodeGroupSpec,
  failed: NodeGroup | undefined,
): Work {
  const name = spec.node_group_name;
  if ((spec.version ?? version) !== version)
    refuse(
      `Node group ${name} would be new, and EKS creates one only at the cluster's version. Remove its version.`,
    );
  const removal =
    failed && step('removeNodeGroup', name, `Delete node group ${name}, whose creation failed`, { name });
  return {
    steps: compact([
      removal && { ...removal, destructive: true },
      { ...step('createNodeGroup', name, `Create node group ${name}`, name), batch: 'new node groups' },
    ]),
    changes: [
      {
        path: `node_groups[${name}]`,
        from: failed?.status,
        to: spec,
        effect: failed ? 'recreate' : 'in-place',
      },
    ],
  };
}

function planChange(input: PlanInput<Eks>, spec: NodeGroupSpec, group: NodeGroup): Work {
  const name = spec.node_group_name;
  if (group.status === 'DELETING')
    refuse(`Node group ${name} is being deleted. Apply again once it is gone.`);
  const differences = differencesOf(input, spec, group);
  const fixed = differences.filter(({ effect }) => effect === 'replace').map(({ path }) => path.join('.'));
  if (fixed.length > 0)
    refuse(
      `EKS cannot change ${fixed.join(', ')} of node group ${name}. Put that back, or give the group a new ` +
        'node_group_name too: Slipway then creates the new group before it deletes the old one.',
    );
  const update = nodeGroupUpdate(input, group, { setsDesiredSize: true });
  // Scaling in ignores disruption budgets, and NO_EXECUTE evicts.
  const disruptive =
    (update?.scalingConfig?.desiredSize ?? Infinity) < group.scalingConfig.desiredSize ||
    update?.taints?.addOrUpdateTaints?.some(({ effect }) => effect === 'NO_EXECUTE');
  return {
    steps: compact([
      group.status === 'CREATING' && step('createNodeGroup', name, `Wait for node group ${name}`, name),
      update && {
        ...step('configureNodeGroup', name, `Change node group ${name}`, name),
        ...(disruptive && { disruptive }),
      },
      differences.some(({ path }) => path[0] === 'tags') &&
        step('setTags', `node group ${name}`, `Change the tags of node group ${name}`, { nodeGroup: name }),
    ]),
    changes: changesUnder(`node_groups[${name}]`, differences),
  };
}

function differencesOf(wanted: Wanted<Eks>, spec: NodeGroupSpec, group: NodeGroup): Difference[] {
  const previous = groupIn(previousSettings(wanted), spec.node_group_name);
  const { differences } = compareWith(NODE_GROUP, group, spec, previous);
  const [live, template] = [group.launchTemplate, spec.launch_template];
  const isAnother = template
    ? (template.id ?? template.name) !== (template.id === undefined ? live?.name : live?.id)
    : live !== undefined && previous?.launch_template !== undefined;
  // The manifest's desired size counts only when it is edited.
  const size = spec.scaling_config?.desired_size;
  const isResized = previous && size !== undefined && size !== previous.scaling_config?.desired_size;
  const { desiredSize } = group.scalingConfig;
  return compact<Difference>([
    ...differences,
    isAnother && { path: ['launch_template'], from: live, to: template, effect: 'replace' },
    isResized &&
      size !== desiredSize && {
        path: ['scaling_config', 'desired_size'],
        from: desiredSize,
        to: size,
        effect: 'in-place',
      },
  ]);
}

/** What UpdateNodegroupConfig has to be sent, if anything. */
export function nodeGroupUpdate(
  wanted: Wanted<Eks>,
  group: NodeGroup,
  { setsDesiredSize }: { setsDesiredSize: boolean },
): ConfigUpdate | undefined {
  const spec = groupIn(wanted.spec, group.nodegroupName);
  if (!spec) return undefined;
  const differences = differencesOf(wanted, spec, group).filter(
    ({ path }) => setsDesiredSize || path[1] !== 'desired_size',
  );
  const under = (field: keyof NodeGroupSpec): Difference[] =>
    differences.filter(({ path }) => path[0] === field);
  const current = inSpecForm(NODE_GROUP, group);
  const update: ConfigUpdate = {
    ...(under('scaling_config').length > 0 && {
      scalingConfig: scalingOf(spec, group, under('scaling_config')),
    }),
    ...(under('labels').length > 0 && { labels: labelsOf(under('labels')) }),
    ...(under('taint').length > 0 && { taints: taintsOf(current.taint ?? [], spec.taint ?? []) }),
    ...(under('update_config').length > 0 && { updateConfig: updateConfigOf(current, spec) }),
    ...(under('node_repair_config').length > 0 && { nodeRepairConfig: spec.node_repair_config }),
  };
  return Object.keys(update).length > 0 ? update : undefined;
}

/** EKS refuses limits that exclude the desired size, so the same call brings that within them. */
function scalingOf(
  spec: NodeGroupSpec,
  group: NodeGroup,
  differences: readonly Difference[],
): ConfigUpdate['scalingConfig'] {
  const { min_size: minSize = 0, max_size: maxSize = 1, desired_size: asked } = spec.scaling_config ?? {};
  const { desiredSize: live } = group.scalingConfig;
  const isAsked = differences.some(({ path }) => path[1] === 'desired_size');
  const desiredSize = isAsked ? asked : Math.min(maxSize, Math.max(minSize, live));
  return { minSize, maxSize, desiredSize: desiredSize === live ? undefined : desiredSize };
}

function labelsOf(differences: readonly Difference[]): ConfigUpdate['labels'] {
  const set = differences.flatMap(({ path: [, key = ''], to }) =>
    typeof to === 'string' ? [[key, to] as const] : [],
  );
  const removed = differences.filter(({ to }) => to === undefined).map(({ path: [, key = ''] }) => key);
  return {
    addOrUpdateLabels: set.length > 0 ? Object.fromEntries(set) : undefined,
    removeLabels: removed.length > 0 ? removed : undefined,
  };
}

type Taints = NonNullable<NodeGroupSpec['taint']>;

function taintsOf(current: Taints, wanted: Taints): ConfigUpdate['taints'] {
  const added = wanted.filter(
    (taint) => !current.some((each) => sameJson({ ...each, value: each.value || undefined }, taint)),
  );
  const removed = current.filter(
    ({ key, effect }) => !wanted.some((taint) => taint.key === key && taint.effect === effect),
  );
  return {
    addOrUpdateTaints: added.length > 0 ? added : undefined,
    removeTaints: removed.length > 0 ? removed : undefined,
  };
}

/** The count and the percentage exclude each other. */
function updateConfigOf(
  current: NodeGroupSpec,
  { update_config: wanted = {} }: NodeGroupSpec,
): ConfigUpdate['updateConfig'] {
  const pace = (wanted.max_unavailable ?? wanted.max_unavailable_percentage) ? wanted : current.update_config;
  return {
    maxUnavailable: pace?.max_unavailable,
    maxUnavailablePercentage: pace?.max_unavailable_percentage,
    updateStrategy: wanted.update_strategy ?? current.update_config?.update_strategy,
  };
}
