/** A cluster in the manifest's words, such that every difference from the manifest is a change to make. */
import { canonicalJson, isRecord, valueAt, type Path, type Wanted } from '../../../sdk/core.ts';
import { flagsAt, fromWire } from '../../../sdk/mapping.ts';
import type { Cluster } from '../api/responses.ts';
import { runningCapacity } from '../capacity.ts';
import { CLUSTER } from '../mapping.ts';
import { MARKER_TAG } from '../spec/launch.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { currentUserData } from './user-data.ts';

/** One field as Spot has it, as the manifest wants it, and as it was last applied. */
interface Sides {
  readonly actual: unknown;
  readonly wanted: unknown;
  readonly applied: unknown;
}

export function currentSpec(wanted: Wanted<Ocean>, cluster: Cluster): Spec {
  const { spec, previous, state } = wanted;
  // Not parsed: a value that the schema would refuse is drift to correct, not a reason to stop.
  const read = fromWire(CLUSTER, { ...cluster, capacity: runningCapacity(state, cluster) }) as Spec;
  const actual: Spec = {
    ...read,
    ...currentUserData(wanted, read),
    name: spec.name === undefined && read.name === wanted.name ? undefined : read.name,
    tags: read.tags?.filter(({ key }) => key !== MARKER_TAG),
    update_policy: spec.update_policy,
  };

  // Spot moves these by itself, so they count only when the manifest has just changed them.
  if (spec.desired_capacity === undefined || spec.desired_capacity === previous?.desired_capacity) {
    actual.desired_capacity = spec.desired_capacity;
  }
  if (optimizesImages(spec) && spec.image_id === previous?.image_id) actual.image_id = spec.image_id;

  return withoutEmpties(comparable({ actual, wanted: spec, applied: previous }, [])) as Spec;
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

function comparable(sides: Sides, path: Path): unknown {
  const { actual, wanted, applied } = sides;
  if (Array.isArray(actual)) return comparableList(actual, sides, path);
  if (isRecord(actual)) {
    const names = Object.keys({ ...actual, ...(isRecord(wanted) ? wanted : {}) });
    return Object.fromEntries(
      names.map((name) => {
        const member = {
          actual: actual[name],
          wanted: valueAt(wanted, [name]),
          applied: valueAt(applied, [name]),
        };
        return [name, comparable(member, [...path, name])];
      }),
    );
  }
  const { open, implied } = flagsAt(CLUSTER, path);
  if (wanted !== undefined) return actual ?? implied;
  // An open field is ours to clear only while it holds the value that we gave it.
  return open && actual !== applied ? undefined : actual;
}

/** No list's order matters, so items are put in the manifest's. */
function comparableList(actual: unknown[], { wanted, applied }: Sides, path: Path): unknown[] {
  const [wantedItems, appliedItems] = [byIdentity(wanted), byIdentity(applied)];
  const ranks = new Map([...wantedItems.keys()].map((identity, rank) => [identity, rank]));
  const rankOf = (item: unknown): number => ranks.get(identityOf(item)) ?? ranks.size;
  return actual
    .toSorted((left, right) => rankOf(left) - rankOf(right))
    .map((item) => {
      const identity = identityOf(item);
      return comparable(
        { actual: item, wanted: wantedItems.get(identity), applied: appliedItems.get(identity) },
        path,
      );
    });
}

function byIdentity(list: unknown): Map<string, unknown> {
  return new Map(Array.isArray(list) ? list.map((item: unknown) => [identityOf(item), item]) : []);
}

function identityOf(item: unknown): string {
  return canonicalJson(valueAt(item, ['key']) ?? valueAt(item, ['device_name']) ?? item);
}
