import * as z from 'zod';
import { canonicalJson } from '../../../sdk/core.ts';
import { flag, listOf, notAbove, optionalBlock, text, withRules } from '../../../sdk/rules.ts';
import { diskSize } from './nodes.ts';

const worker = {
  instance_type: text('The instance type.'),
  disk_size: diskSize(512),
  spot_config: optionalBlock('Use spot instances. `{}` takes the defaults.', {
    max_price_percent: z
      .int()
      .min(1)
      .max(200)
      .default(100)
      .describe('The highest price to pay, as a percentage of the on-demand price.'),
    fall_back_on_demand: flag(true, 'Use on-demand instances when no spot instance can be had.'),
  }),
};

const workerGroupSchema = z.strictObject({
  ...worker,
  count: z.int().min(0).default(1).describe('The number of workers in the group.'),
});
export type WorkerGroup = z.infer<typeof workerGroupSchema>;

export const workersSchema = listOf(workerGroupSchema);

const autoscaledWorkersSchema = withRules(
  z.strictObject({
    ...worker,
    min_workers: z.int().min(0).default(0).describe('The fewest workers to keep.'),
    max_workers: z.int().min(0).default(10).describe('The most workers to run.'),
    standby_workers: z.number().min(0).default(0.5).describe("How many workers' worth of room to keep free."),
    downscale_wait_time: z.int().min(0).default(300).describe('Seconds before an idle worker is removed.'),
  }),
  [notAbove('min_workers', 'max_workers')],
);

export const autoscaleSchema = z.strictObject({
  non_gpu_workers: autoscaledWorkersSchema.describe('The workers that autoscale adds and removes.'),
});
export type Autoscale = z.infer<typeof autoscaleSchema>;

/** Worker groups have no names. Two are the same group when everything but the count is equal. */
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
