/** Worker groups have no names. Two are the same group when everything but the count is equal. */
import { canonicalJson } from '../../sdk/core.ts';
import type { WorkerGroup } from './spec/workers.ts';

export function groupKey({ instance_type, disk_size, spot_config }: WorkerGroup): string {
  return canonicalJson({ instance_type, disk_size, spot_config });
}

/** Each group once, with its counts added up. Groups that come to nothing are left out. */
export function mergeGroups(groups: readonly WorkerGroup[]): WorkerGroup[] {
  const merged = new Map<string, WorkerGroup>();
  for (const group of groups) {
    const key = groupKey(group);
    merged.set(key, { ...group, count: group.count + (merged.get(key)?.count ?? 0) });
  }
  return [...merged.values()].filter(({ count }) => count > 0);
}

/** The workers that `groups` has and `others` lacks. */
export function workersBeyond(groups: readonly WorkerGroup[], others: readonly WorkerGroup[]): WorkerGroup[] {
  return mergeGroups([...groups, ...others.map((group) => ({ ...group, count: -group.count }))]);
}

export function describeWorkers(groups: readonly WorkerGroup[]): string {
  const shown = groups
    .slice(0, 3)
    .map((group) => `${group.count} × ${group.instance_type}${group.spot_config ? ' spot' : ''}`);
  return shown.join(', ') + (groups.length > shown.length ? ' and others' : '');
}
