import * as z from 'zod';
import { optionalFlag, optionalInt, withRules } from '../../../sdk/rules.ts';

export const autoscalerSchema = withRules(
  z.strictObject({
    is_enabled: optionalFlag('Whether the autoscaler runs. Spot takes it to be true.'),
    is_auto_config: optionalFlag('Let Ocean work out the headroom. Spot takes it to be true.'),
    cooldown: optionalInt(180, 'Seconds between scaling actions.'),
    auto_headroom_percentage: z
      .int()
      .min(0)
      .max(200)
      .optional()
      .describe('Automatic headroom, as a share of the cluster.'),
    should_scale_down_non_service_tasks: optionalFlag('Also remove instances that run standalone tasks.'),
    enable_automatic_and_manual_headroom: optionalFlag('Keep both kinds of headroom at once.'),
    headroom: z
      .strictObject({
        cpu_per_unit: optionalInt(0, 'CPU units in each unit of headroom; 1024 are one vCPU.'),
        memory_per_unit: optionalInt(0, 'MiB in each unit of headroom.'),
        num_of_units: optionalInt(0, 'How many units to keep spare.'),
      })
      .optional()
      .describe('Spare capacity, so that new tasks need not wait for an instance.'),
    down: z
      .strictObject({
        max_scale_down_percentage: z
          .number()
          .min(1)
          .max(100)
          .optional()
          .describe('The share of removable instances that may go at once.'),
      })
      .optional()
      .describe('Scaling down.'),
    resource_limits: z
      .strictObject({
        max_vcpu: optionalInt(1, 'The most vCPUs.'),
        max_memory_gib: optionalInt(1, 'The most memory, in GiB.'),
      })
      .optional()
      .describe('Limits for the whole cluster.'),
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
