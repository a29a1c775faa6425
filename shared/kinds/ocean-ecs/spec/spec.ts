import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import {
  flag,
  notAbove,
  notBoth,
  optionalBlock,
  optionalFlag,
  optionalInt,
  optionalText,
  setOf,
  withRules,
} from '../../../sdk/rules.ts';
import { filtersSchema, types } from './instance-types.ts';
import { launchFields, optionalIntBetween } from './launch.ts';
import { optimizeImagesSchema, scheduledTaskSchema } from './schedules.ts';

export const DEFAULT_MAX_SIZE = 1000;
export const DEFAULT_ROLL = { batch_size_percentage: 20 };

const percentage = z.int().min(0).max(100);

const autoscalerSchema = withRules(
  z.strictObject({
    is_enabled: optionalFlag('Whether the autoscaler runs. Spot takes it to be true.'),
    is_auto_config: optionalFlag('Let Ocean work out the headroom. Spot takes it to be true.'),
    cooldown: optionalInt(180, 'Seconds between scaling actions.'),
    auto_headroom_percentage: optionalIntBetween(0, 200, 'Automatic headroom, as a share of the cluster.'),
    should_scale_down_non_service_tasks: optionalFlag('Also remove instances that run standalone tasks.'),
    enable_automatic_and_manual_headroom: optionalFlag('Keep both kinds of headroom at once.'),
    headroom: optionalBlock('Spare capacity, so that new tasks need not wait for an instance.', {
      cpu_per_unit: optionalInt(0, 'CPU units in each unit of headroom; 1024 are one vCPU.'),
      memory_per_unit: optionalInt(0, 'MiB in each unit of headroom.'),
      num_of_units: optionalInt(0, 'How many units to keep spare.'),
    }),
    down: optionalBlock('Scaling down.', {
      max_scale_down_percentage: z
        .number()
        .min(1)
        .max(100)
        .optional()
        .describe('The share of removable instances that may go at once.'),
    }),
    resource_limits: optionalBlock('Limits for the whole cluster.', {
      max_vcpu: optionalInt(1, 'The most vCPUs.'),
      max_memory_gib: optionalInt(1, 'The most memory, in GiB.'),
    }),
  }),
  [
    {
      path: ['enable_automatic_and_manual_headroom'],
      message: 'needs is_auto_config to be true',
      isBroken: (scaler) =>
        scaler.enable_automatic_and_manual_headroom === true && scaler.is_auto_config === false,
    },
  ],
);

const updatePolicySchema = withRules(
  z.strictObject({
    should_roll: z.boolean().describe('Replace the running instances after a change.'),
    conditioned_roll: flag(false, 'Roll only for a change in how instances are launched.'),
    auto_apply_tags: flag(false, 'Retag running instances, so that tags need no roll.'),
    roll_config: optionalBlock('How to roll.', {
      batch_size_percentage: percentage.describe('The share of the instances to replace at once.'),
      batch_min_healthy_percentage: percentage
        .min(1)
        .optional()
        .describe('The share of a batch that has to become healthy. Spot takes it to be 50.'),
    }),
  }),
  [
    {
      path: ['roll_config'],
      message: 'is required when should_roll is true; give its batch_size_percentage',
      isBroken: (policy) => policy.should_roll && policy.roll_config === undefined,
      reads: ['should_roll'],
    },
  ],
);

const fields = z.strictObject({
  name: optionalText("Ocean's name for the cluster. The manifest's name by default."),
  cluster_name: textMatching(
    /^[\w-]{1,255}$/,
    "the ECS cluster's name: up to 255 letters, digits, - or _",
  ).describe(
    "ECS's name for the cluster, which has to exist already. Changing it replaces the Ocean cluster.",
  ),
  region: textMatching(/^[a-z]+(-[a-z]+)+-\d+$/, 'an AWS region such as us-west-2').describe(
    'The AWS region. Changing it replaces the Ocean cluster.',
  ),
  min_size: optionalInt(0, 'The fewest instances.'),
  max_size: optionalInt(0, `The most instances. Spot takes it to be ${DEFAULT_MAX_SIZE}.`),
  desired_capacity: optionalInt(
    0,
    'How many instances to run. The autoscaler moves it, so it is sent only when you change it.',
  ),
  subnet_ids: setOf(textMatching(/^subnet-[\w-]+$/, 'a subnet id such as subnet-0123abcd'))
    .min(1)
    .describe('The subnets to launch instances in.'),
  whitelist: types.optional().describe('The only instance types to use. Not with `blacklist` or `filters`.'),
  blacklist: types.optional().describe('Instance types never to use. Not with `whitelist` or `filters`.'),
  filters: filtersSchema.optional().describe('Use the instance types that pass all of these.'),
  ...launchFields,
  autoscaler: autoscalerSchema.optional().describe("Ocean's autoscaler. What you leave out is left to Spot."),
  draining_timeout: optionalInt(0, 'Seconds that an instance is given to drain.'),
  utilize_reserved_instances: flag(true, 'Use reserved instances before spot ones.'),
  utilize_commitments: flag(false, 'Use savings plans before spot instances.'),
  fallback_to_ondemand: flag(true, 'Launch on demand when there is no spot capacity.'),
  spot_percentage: percentage.optional().describe('The share of the instances that are spot instances.'),
  cluster_orientation: optionalBlock('How Ocean chooses spot markets.', {
    availability_vs_cost: z
      .enum(['balanced', 'costOriented', 'cheapest'])
      .default('balanced')
      .describe('What to favour.'),
  }),
  scheduled_task: scheduledTaskSchema.optional().describe('What Ocean does on a schedule.'),
  optimize_images: optimizeImagesSchema
    .optional()
    .describe('Automatic image updates. While they are on, `image_id` is sent only when you change it.'),
  logging: optionalBlock("The export of Ocean's log.", {
    export: z
      .strictObject({
        s3: z
          .strictObject({
            id: textMatching(/^di-\w+$/, 'a data integration id such as di-1234abcd').describe(
              'The Spot data integration that names the bucket.',
            ),
          })
          .describe('Export to S3.'),
      })
      .describe('Where the log goes.'),
  }),
  update_policy: updatePolicySchema
    .optional()
    .describe('What a change does to running instances. Without it they stay as they are.'),
});
export type Spec = z.output<typeof fields>;

export const specSchema = withRules(fields, [
  notAbove('min_size', 'max_size'),
  notAbove('min_size', 'desired_capacity'),
  notAbove('desired_capacity', 'max_size'),
  ...(['min_size', 'desired_capacity'] as const).map((field) => ({
    path: [field],
    message: `must not be more than ${DEFAULT_MAX_SIZE} unless max_size is given`,
    reads: [field],
    isBroken: (spec: Spec) => spec.max_size === undefined && (spec[field] ?? 0) > DEFAULT_MAX_SIZE,
  })),
  notBoth('whitelist', 'blacklist'),
  notBoth('whitelist', 'filters'),
  notBoth('blacklist', 'filters'),
  notBoth('user_data', 'user_data_base64'),
]);
