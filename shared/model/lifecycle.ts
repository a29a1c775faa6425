import * as z from 'zod';
import { checksSchema } from './checks.ts';
import { isCron, isTimeZone } from './cron.ts';
import { durationSchema, secondsOf } from './fields.ts';

function deadline(what: string): z.ZodOptional<z.ZodString> {
  return durationSchema
    .refine((duration) => secondsOf(duration) > 0, 'must be longer than zero')
    .optional()
    .describe(`How long ${what} may take. Replaces the kind's own limit.`);
}

function atLeast(shortest: string): z.ZodString {
  return durationSchema.refine(
    (duration) => secondsOf(duration) >= secondsOf(shortest),
    `must be at least ${shortest}`,
  );
}

const cron = z
  .string()
  .refine(isCron, 'must be a cron expression of five fields that fires, such as "0 19 * * 1-5"');
const timeZone = z
  .string()
  .refine(isTimeZone, 'must be the name of a time zone, such as Europe/Stockholm or UTC')
  .describe('The time zone that the schedule is read in.');

export const lifecycleSchema = z.strictObject({
  deletion_protection: z.boolean().default(false).describe('Refuse to delete or replace the cluster.'),
  read_only: z.boolean().default(false).describe('Refuse every change at the vendor. Planning still works.'),
  deadlines: z
    .strictObject({
      create: deadline('each step of a create'),
      update: deadline('each step of an update, stop or start'),
      upgrade: deadline('each step of an upgrade'),
      rollback: deadline('each step of a rollback'),
      delete: deadline('each step of a delete'),
      health: deadline('becoming healthy after the last step'),
    })
    .optional()
    .describe('Time limits. A step that misses its deadline has failed.'),
  upgrade: z
    .strictObject({
      soak: durationSchema
        .default('0s')
        .describe('How long an upgraded cluster must stay healthy before the upgrade is committed.'),
      checks: checksSchema.optional().describe('What has to pass before, during and after an upgrade.'),
      via: z
        .array(z.string().min(1).max(200))
        .max(10)
        .optional()
        .describe('Versions to pass through, in order, where the kind cannot work them out.'),
      restore_backup: z
        .boolean()
        .optional()
        .describe(
          'Let a rollback restore the backup from before the upgrade, where nothing else can. Later writes are lost.',
        ),
    })
    .prefault({})
    .describe('How upgrades are carried out.'),
  drift: z
    .strictObject({
      mode: z.enum(['report', 'repair', 'off']).default('report').describe('What to do about a difference.'),
      interval: atLeast('1m').default('6h').describe('The time between checks.'),
    })
    .prefault({})
    .describe('Comparing the cluster with its stored manifest.'),
  sleep: z
    .strictObject({
      stop: cron.describe('When to stop.'),
      start: cron.describe('When to start.'),
      time_zone: timeZone,
    })
    .refine(({ stop, start }) => stop !== start, { path: ['start'], message: 'must differ from stop' })
    .optional()
    .describe('Stopping and starting on a schedule, for kinds that can.'),
  backup: z
    .strictObject({
      schedule: cron.describe('When to take one.'),
      time_zone: timeZone.default('UTC'),
      keep: z
        .int()
        .min(1)
        .max(1000)
        .optional()
        .describe('How many of them to keep, whatever their age. If left out, they expire like any other.'),
    })
    .optional()
    .describe('Backups on a schedule, for kinds that have them.'),
  expiry: z
    .strictObject({
      ttl: atLeast('1m').describe('How long after its creation or import the cluster is deleted.'),
      warn_before: atLeast('1m')
        .default('1h')
        .describe('The least time between the warning event and the delete.'),
    })
    .optional()
    .describe('Deleting the cluster after a time to live. Deletion protection always wins.'),
  maintenance_window: z
    .strictObject({
      start: cron.describe('When the window opens.'),
      duration: atLeast('5m').describe(
        'How long it stays open. An operation that has begun runs to its end.',
      ),
      time_zone: timeZone,
    })
    .optional()
    .describe('Disruptive operations wait for it.'),
  approval: z
    .boolean()
    .default(false)
    .describe('Every change waits until someone other than its author approves it.'),
});
export type Lifecycle = z.infer<typeof lifecycleSchema>;
