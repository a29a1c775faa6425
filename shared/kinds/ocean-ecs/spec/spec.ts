import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import {
  flag,
  notAbove,
  notBoth,
  optionalInt,
  optionalText,
  setOf,
  withRules,
  type Rule,
} from '../../../sdk/rules.ts';
import { autoscalerSchema } from './autoscaler.ts';
import { instanceTypeFields } from './instance-types.ts';
import { launchFields } from './launch.ts';
import { optimizeImagesSchema, scheduledTaskSchema } from './schedules.ts';

export const DEFAULT_MAX_SIZE = 1000;

const percentage = z.int().min(0).max(100);

const updatePolicySchema = withRules(
  z.strictObject({
    should_roll: z.boolean().describe('Replace the running instances after a change.'),
    conditioned_roll: flag(false, 'Roll only for a change in how instances are launched.'),
    auto_apply_tags: flag(false, 'Retag running instances, so that tags need no roll.'),
    roll_config: z
      .strictObject({
        batch_size_percentage: percentage.describe('The share of the instances to replace at once.'),
        batch_min_healthy_percentage: percentage
          .min(1)
          .optional()
          .describe('The share of a batch that has to become healthy. Spot takes it to be 50.'),
      })
      .optional()
      .describe('How to roll.'),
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

const loggingSchema = z.strictObject({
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
});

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
  ...instanceTypeFields,
  ...launchFields,
  autoscaler: autoscalerSchema.optional().describe("Ocean's autoscaler. What you leave out is left to Spot."),
  draining_timeout: optionalInt(0, 'Seconds that an instance is given to drain.'),
  utilize_reserved_instances: flag(true, 'Use reserved instances before spot ones.'),
  utilize_commitments: flag(false, 'Use savings plans before spot instances.'),
  fallback_to_ondemand: flag(true, 'Launch on demand when there is no spot capacity.'),
  spot_percentage: percentage.optional().describe('The share of the instances that are spot instances.'),
  cluster_orientation: z
    .strictObject({
      availability_vs_cost: z
        .enum(['balanced', 'costOriented', 'cheapest'])
        .default('balanced')
        .describe('What to favour.'),
    })
    .optional()
    .describe('How Ocean chooses spot markets.'),
  scheduled_task: scheduledTaskSchema.optional().describe('What Ocean does on a schedule.'),
  optimize_images: optimizeImagesSchema
    .optional()
    .describe('Automatic image updates. While they are on, `image_id` is sent only when you change it.'),
  logging: loggingSchema.optional().describe("The export of Ocean's log."),
  update_policy: updatePolicySchema
    .optional()
    .describe('What a change does to running instances. Without it they stay as they are.'),
});
export type Spec = z.output<typeof fields>;

function withinDefaultMaximum(field: 'min_size' | 'desired_capacity'): Rule<Spec> {
  return {
    path: [field],
    message: `must not be more than ${DEFAULT_MAX_SIZE} unless max_size is given`,
    reads: [field],
    isBroken: (spec) => spec.max_size === undefined && (spec[field] ?? 0) > DEFAULT_MAX_SIZE,
  };
}

export const specSchema = withRules(fields, [
  notAbove('min_size', 'max_size'),
  notAbove('min_size', 'desired_capacity'),
  notAbove('desired_capacity', 'max_size'),
  withinDefaultMaximum('min_size'),
  withinDefaultMaximum('desired_capacity'),
  notBoth('whitelist', 'blacklist'),
  notBoth('whitelist', 'filters'),
  notBoth('blacklist', 'filters'),
  notBoth('user_data', 'user_data_base64'),
]);
