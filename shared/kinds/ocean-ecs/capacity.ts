/** Ocean has no stop. A stopped cluster is one whose capacity we have saved, and then set to zero. */
import type { Capacity, Cluster } from './api/responses.ts';
import { DEFAULT_MAX_SIZE } from './spec/spec.ts';
import type { State } from './types.ts';

/** The maximum goes too, or the autoscaler would bring instances back for the waiting tasks. */
export const NO_CAPACITY: Capacity = { minimum: 0, maximum: 0, target: 0 };

/** With Spot's defaults for what is missing, and the target inside the bounds. */
export function completeCapacity(given: Cluster['capacity']): Capacity {
  const minimum = given?.minimum ?? 0;
  const maximum = given?.maximum ?? DEFAULT_MAX_SIZE;
  return { minimum, maximum, target: Math.min(maximum, Math.max(minimum, given?.target ?? minimum)) };
}

export function isStopped({ parked }: State, cluster: Cluster): boolean {
  return parked !== undefined && cluster.capacity?.maximum === 0;
}

/** The capacity that the cluster has whenever it runs. */
export function runningCapacity(state: State, cluster: Cluster): Capacity {
  return completeCapacity(isStopped(state, cluster) ? state.parked : cluster.capacity);
}
