/** The bodies of a create and of a partial update. */
import { isRecord, withFallback, type Wanted } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import type { Capacity, Cluster } from '../api/responses.ts';
import { completeCapacity, runningCapacity } from '../capacity.ts';
import { CLUSTER } from '../mapping.ts';
import { markerOf } from '../ownership.ts';
import { MARKER_TAG } from '../spec/launch.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { currentSpec, withoutEmpties } from './current.ts';
import { withPart, type Part } from './differences.ts';
import { patchBetween, type Body } from './patch.ts';

export interface Update {
  /** Changed members only, with null for those to clear. */
  readonly patch: Body;
  /** What the capacity comes to. */
  readonly capacity: Capacity;
}

/** These are never nulled whole, as they may hold settings that the manifest does not manage. */
const CONTAINERS = { capacity: {}, autoScaler: {}, compute: { instanceTypes: {} } };

export function creationOf({ spec, name, marker }: Wanted<Ocean>): Body {
  return bodyOf(spec, name, marker);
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

function bodyOf(spec: Spec, defaultName: string, marker: string | undefined): Body {
  const tags = [...(spec.tags ?? []), ...(marker === undefined ? [] : [{ key: MARKER_TAG, value: marker }])];
  return toWire(CLUSTER, withoutEmpties({ ...spec, name: spec.name ?? defaultName, tags }) as Spec);
}
