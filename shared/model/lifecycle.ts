import * as z from 'zod';
import { durationSchema, secondsOf } from './fields.ts';

function deadline(what: string): z.ZodOptional<z.ZodString> {
  return durationSchema
    .refine((duration) => secondsOf(duration) > 0, 'must be longer than zero')
    .optional()
    .describe(`How long ${what} may take. Replaces the kind's own limit.`);
}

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
      restore_backup: z
        .boolean()
        .optional()
        .describe(
          'Let a rollback restore the backup from before the upgrade, where nothing else can. Later writes are lost.',
        ),
    })
    .prefault({})
    .describe('How upgrades are carried out.'),
});
export type Lifecycle = z.infer<typeof lifecycleSchema>;
