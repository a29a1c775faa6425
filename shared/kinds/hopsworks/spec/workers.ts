import * as z from 'zod';
import { flag, listOf, notAbove, text, withRules } from '../../../sdk/rules.ts';
import { diskSize } from './fields.ts';

const spotSchema = z.strictObject({
  max_price_percent: z
    .int()
    .min(1)
    .max(200)
    .default(100)
    .describe('The highest price to pay, as a percentage of the on-demand price.'),
  fall_back_on_demand: flag(true, 'Use on-demand instances when no spot instance can be had.'),
});

const worker = {
  instance_type: text('The instance type.'),
  disk_size: diskSize(512),
  spot_config: spotSchema.optional().describe('Use spot instances. `{}` takes the defaults.'),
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
