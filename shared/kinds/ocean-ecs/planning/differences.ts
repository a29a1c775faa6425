/** How a cluster differs from its manifest. */
import { compare, type Difference } from '../../../sdk/compare.ts';
import { canonicalJson, isRecord, valueAt, type Wanted } from '../../../sdk/core.ts';
import { flagsAt, fromWire } from '../../../sdk/mapping.ts';
import type { Cluster } from '../api/responses.ts';
import { runningCapacity } from '../capacity.ts';
import { CLUSTER } from '../mapping.ts';
import { MARKER_TAG } from '../spec/launch.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { currentUserData } from './user-data.ts';

/** `launch` is what an upgrade changes and a rollback restores; `settings` is all the rest. */
export const PARTS = ['launch', 'settings', 'all'] as const;
export type Part = (typeof PARTS)[number];

/** A cluster in the manifest's vocabulary, such that every difference from the manifest is a change to make. */
export function currentSpec(wanted: Wanted<Ocean>, cluster: Cluster): Spec {
  const { spec, previous, state } = wanted;
  // Not parsed: a value that the schema would refuse is drift to correct, not a reason to stop.
  const read = fromWire(CLUSTER, { ...cluster, capacity: runningCapacity(state, cluster) }) as Spec;
  const observed: Spec = {
    ...read,
    ...currentUserData(wanted, read),
    name: spec.name === undefined && read.name === wanted.name ? undefined : read.name,
    tags: read.tags?.filter(({ key }) => key !== MARKER_TAG),
  };

  // Spot moves these by itself, so they count only when the manifest has just changed them.
  if (spec.desired_capacity === undefined || spec.desired_capacity === previous?.desired_capacity) {
    observed.desired_capacity = spec.desired_capacity;
  }
  if (optimizesImages(spec) && spec.image_id === previous?.image_id) observed.image_id = spec.image_id;

  const { current } = compare(CLUSTER, { observed, wanted: spec, previous }, { itemKey });
  return withoutEmpties(current) as Spec;
}

/** What is left to change in one part of a cluster. */
export function outstanding(wanted: Wanted<Ocean>, cluster: Cluster, part: Part): Difference[] {
  return differences(currentSpec(wanted, cluster), wanted.spec, part);
}

/** It applies none of the fields' traits, as `currentSpec` has already done so. */
export function differences(from: Spec, to: Spec, part: Part): Difference[] {
  const sides = { observed: withoutEmpties(from), wanted: withoutEmpties(to) };
  return compare({}, sides).differences.filter(({ path }) => isIn(part, path));
}

export function fieldsOf(found: readonly Difference[]): string {
  return [...new Set(found.map(({ path }) => path[0]))].join(', ');
}

export function isIn(part: Part, path: readonly string[]): boolean {
  return part === 'all' || (part === 'launch') === (flagsAt(CLUSTER, path).atLaunch === true);
}

/** `base`, with one part taken from `source`. */
export function withPart(base: Spec, part: Part, source: Spec): Spec {
  const members = [
    ...Object.entries(base).filter(([name]) => !isIn(part, [name])),
    ...Object.entries(source).filter(([name]) => isIn(part, [name])),
  ];
  return Object.fromEntries(members) as Spec;
}

export function optimizesImages({ optimize_images: optimization }: Spec): boolean {
  return optimization?.should_optimize_ecs_ami === true && optimization.perform_at !== 'never';
}

/** An empty list or block says the same as none, and Spot refuses some of them. */
export function withoutEmpties(value: unknown): unknown {
  if (Array.isArray(value)) return value.length === 0 ? undefined : value.map(withoutEmpties);
  if (!isRecord(value)) return value;
  const members = Object.entries(value)
    .map(([name, member]) => [name, withoutEmpties(member)])
    .filter(([, member]) => member !== undefined);
  return members.length === 0 ? undefined : Object.fromEntries(members);
}

/** No list's order matters. */
function itemKey(item: unknown): string {
  return canonicalJson(valueAt(item, ['key']) ?? valueAt(item, ['device_name']) ?? item);
}
