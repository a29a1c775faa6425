/** The bodies of a create and of a partial update. */
import { isRecord, sameJson, valueAt, withFallback, type Wanted } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import type { Capacity, Cluster } from '../api/responses.ts';
import { completeCapacity, runningCapacity } from '../capacity.ts';
import { CLUSTER } from '../mapping.ts';
import { markerOf } from '../ownership.ts';
import { MARKER_TAG } from '../spec/launch.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { currentSpec, withoutEmpties, withPart, type Part } from './differences.ts';

type Body = Record<string, unknown>;

/** `patch` has the changed members only, with null for those to clear. `capacity` is what the capacity comes to. */
type Update = { readonly patch: Body; readonly capacity: Capacity };

/** Blocks whose members are independent, so that some can stay when the manifest's go. */
const SHARED_BLOCKS = ['headroom', 'down', 'resourceLimits', 'scheduling', 'logging'];

/** The member by which an item of each list is recognised. */
const ITEM_KEYS: Partial<Record<string, string>> = {
  blockDeviceMappings: 'deviceName',
  tasks: 'cronExpression',
};

/** These are never nulled whole, as they may hold settings that the manifest does not manage. */
const CONTAINERS = { capacity: {}, autoScaler: {}, compute: { instanceTypes: {} } };

export function bodyOf(spec: Spec, defaultName: string, marker: string | undefined): Body {
  const tags = [...(spec.tags ?? []), ...(marker === undefined ? [] : [{ key: MARKER_TAG, value: marker }])];
  return toWire(CLUSTER, withoutEmpties({ ...spec, name: spec.name ?? defaultName, tags }) as Spec);
}

export function updateOf(wanted: Wanted<Ocean>, cluster: Cluster, part: Part): Update {
  const wireOf = (spec: Spec): Body => withFallback(bodyOf(spec, wanted.name, markerOf(cluster)), CONTAINERS);
  const current = currentSpec(wanted, cluster);
  const patch = patchBetween(wireOf(current), wireOf(withPart(current, part, wanted.spec)), cluster);

  const before = runningCapacity(wanted.state, cluster);
  const asked = isRecord(patch.capacity) ? patch.capacity : {};
  const capacity = completeCapacity({ ...before, ...asked });
  // New bounds may leave the autoscaler's target outside them. It then moves no further than it must.
  if (capacity.target !== before.target) patch.capacity = { ...asked, target: capacity.target };
  return { patch, capacity };
}

/**
 * Spot merges objects, replaces lists, keeps what is left out and clears what is null. `from` is what the plan
 * compared. `held` is all that Spot has there, and the rest of it has to survive.
 */
export function patchBetween(from: Body, to: Body, held: unknown): Body {
  const changed = Object.keys({ ...from, ...to }).filter((key) => !sameJson(from[key], to[key]));
  return Object.fromEntries(
    changed.map((key) => [key, patchMember(key, from[key], to[key], valueAt(held, [key]))]),
  );
}

function patchMember(key: string, from: unknown, to: unknown, held: unknown): unknown {
  if (isRecord(from) && isRecord(to)) return patchBetween(from, to, held);
  if (isRecord(from) && isRecord(held) && SHARED_BLOCKS.includes(key)) {
    const holdsMore = Object.entries(held).some(([name, value]) => value !== null && !(name in from));
    if (holdsMore) return patchBetween(from, {}, held);
  }
  const itemKey = ITEM_KEYS[key];
  if (itemKey === undefined || !Array.isArray(to)) return to ?? null;
  const [wanted = [], earlier = [], heldItems = []] = [to, from, held].map((list) =>
    [list].flat().filter(isRecord),
  );
  const find = (list: Body[], item: Body): Body | undefined =>
    list.find((other) => other[itemKey] === item[itemKey]);
  const added = wanted.filter((item) => !find(earlier, item));
  const removed = earlier.filter((item) => !find(wanted, item));
  // A task that moves to another time is still that task, and keeps its parameters.
  const isMoved = key === 'tasks' && added.length === removed.length;
  return wanted.map((item) => {
    const before = find(earlier, item) ?? (isMoved ? removed[added.indexOf(item)] : undefined);
    const heldItem = before && find(heldItems, before);
    return before && heldItem
      ? applied(withoutOldTuning(heldItem, item, before), patchBetween(before, item, heldItem))
      : item;
  });
}

/** What Spot filled in for one type of volume may be invalid for another. */
function withoutOldTuning(held: Body, to: Body, from: Body): unknown {
  if (valueAt(from, ['ebs', 'volumeType']) === valueAt(to, ['ebs', 'volumeType'])) return held;
  const [iops, throughput] = ['iops', 'throughput'].map((name) => valueAt(from, ['ebs', name]) ?? null);
  return applied(held, { ebs: { iops, throughput } });
}

function applied(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const members = Object.entries({ ...(isRecord(base) ? base : {}), ...patch });
  return Object.fromEntries(
    members
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [key, applied(valueAt(base, [key]), value)]),
  );
}
