/** How a spec differs from the cluster, field by field, and what each difference costs. */
import {
  diff,
  formatPath,
  valueAt,
  type Change,
  type ExistingInput,
  type Wanted,
} from '../../../sdk/core.ts';
import { RESIZABLE_NODES, resizesBetween } from '../nodes.ts';
import { namedRegistryOf, withRegistry } from '../placement.ts';
import type { Spec } from '../spec/spec.ts';
import type { WorkerGroup } from '../spec/workers.ts';
import type { Hopsworks } from '../types.ts';
import { groupKey, mergeGroups } from '../workers.ts';

/** Where a spec says nothing, these are whatever the service made them. */
const LEFT_TO_THE_SERVICE = [
  'aws_attributes.bucket.encryption',
  'aws_attributes.bucket.acl',
  'aws_attributes.ebs_encryption',
  'aws_attributes.head_instance_profile_arn',
  'aws_attributes.network',
  'azure_attributes.container.encryption',
  'azure_attributes.container.name',
  'azure_attributes.network',
  'gcp_attributes.disk_encryption',
  'gcp_attributes.network',
];

/**
 * Changes to fields that only a new cluster can have. A field counts only if the manifest has changed it too:
 * a rotated secret, or a value that the service reports in its own way, is no reason to destroy a cluster.
 */
export function replacingChanges({ name, spec, previous }: Wanted<Hopsworks>, current: Spec): Change[] {
  const differencesFrom = (other: Spec): Change[] =>
    diff(fixedPart(other, name), fixedPart(spec, name), () => 'replace');
  const edited = previous && new Set(differencesFrom(previous).map(({ path }) => path));
  return differencesFrom(current).filter(
    (change) => !isLeftOpen(change) && (edited?.has(change.path) ?? true),
  );
}

function isLeftOpen({ path, to }: Change): boolean {
  return to === undefined && LEFT_TO_THE_SERVICE.some((open) => path === open || path.startsWith(`${open}.`));
}

/** A spec without what can change in place. Any field added to the schema is fixed until it is named here. */
function fixedPart(spec: Spec, defaultName: string): object {
  const { rondb } = spec;
  const untyped = (node: object | undefined): object | undefined =>
    node && { ...node, instance_type: undefined };
  return {
    ...withRegistry(spec, undefined),
    name: spec.name ?? defaultName,
    version: undefined,
    workers: undefined,
    autoscale: undefined,
    open_ports: undefined,
    update_state: undefined,
    head: untyped(spec.head),
    rondb: {
      ...rondb,
      single_node: untyped(rondb.single_node),
      data_nodes: untyped(rondb.data_nodes),
      mysql_nodes: untyped(rondb.mysql_nodes),
      api_nodes: rondb.api_nodes?.count ? untyped(rondb.api_nodes) : undefined,
    },
  };
}

/** Changes to everything that can change in place, but for the version and the registry. */
export function settingChanges({ spec, previous, power, observed }: ExistingInput<Hopsworks>): Change[] {
  const current = observed.spec;
  // A cluster that stays stopped has no workers to compare. What changes is what the next start will bring.
  const capacity = power === 'stopped' ? (previous ?? spec) : current;
  const workers = mergeGroups(spec.workers);
  const inPlace = (field: keyof Spec, from: unknown, to: unknown): Change[] =>
    diff(from, to, () => 'in-place', [field]);
  return [
    ...resizesBetween(current, spec).map(({ nodeType, instanceType }): Change => {
      const { path } = RESIZABLE_NODES[nodeType];
      return { path: formatPath(path), from: valueAt(current, path), to: instanceType, effect: 'restart' };
    }),
    ...inPlace('workers', inOrderOf(workers, mergeGroups(capacity.workers)), workers),
    ...inPlace('autoscale', capacity.autoscale, spec.autoscale),
    ...inPlace('open_ports', current.open_ports, spec.open_ports),
    ...inPlace('update_state', (previous ?? spec).update_state, spec.update_state),
  ];
}

/** The order of groups means nothing, so those that stay are lined up with the manifest's. */
function inOrderOf(model: WorkerGroup[], groups: WorkerGroup[]): WorkerGroup[] {
  const positions = new Map(model.map((group, index) => [groupKey(group), index]));
  const positionOf = (group: WorkerGroup): number => positions.get(groupKey(group)) ?? model.length;
  return groups.toSorted((left, right) => positionOf(left) - positionOf(right));
}

/** The registry that the manifest names, where the cluster has another or none. */
export function registryChange({ spec, observed }: ExistingInput<Hopsworks>): Change | undefined {
  const from = namedRegistryOf(observed.spec);
  const to = namedRegistryOf(spec);
  if (to === undefined || to === from) return undefined;
  const path = spec.aws_attributes
    ? 'aws_attributes.ecr_registry_account_id'
    : 'azure_attributes.acr_registry_name';
  return { path, from, to, effect: 'upgrade' };
}
