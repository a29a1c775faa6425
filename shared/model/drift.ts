import * as z from 'zod';

const findingSchema = z.enum(['in-sync', 'drifted', 'gone']);

/** How a cluster compares with its stored manifest. */
export const driftSchema = z.object({
  status: z.enum([...findingSchema.options, 'unknown']).describe('`unknown`: the check failed.'),
  checkedAt: z.iso.datetime(),
  fields: z
    .array(
      z.object({
        path: z.string(),
        wanted: z.unknown().optional(),
        found: z.unknown().optional(),
        note: z
          .string()
          .optional()
          .describe('In place of the two values, for a difference that is in no field.'),
      }),
    )
    .describe('Never empty when drifted. After a failed check, those of `lastKnown`.'),
  message: z.string().optional().describe('Why the check failed, or why this will not be repaired.'),
  lastKnown: z
    .object({ status: findingSchema, checkedAt: z.iso.datetime() })
    .optional()
    .describe('After a failed check: the latest one that did not fail.'),
});
export type Drift = z.infer<typeof driftSchema>;
