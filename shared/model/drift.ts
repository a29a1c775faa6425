import * as z from 'zod';

/** How a cluster compares with its stored manifest. */
export const driftSchema = z.object({
  status: z.enum(['in-sync', 'drifted', 'gone', 'unknown']).describe('`unknown`: the look failed.'),
  checkedAt: z.iso.datetime(),
  fields: z.array(
    z.object({ path: z.string(), wanted: z.unknown().optional(), found: z.unknown().optional() }),
  ),
  message: z.string().optional().describe('Why the look failed, or why this will not be repaired.'),
});
export type Drift = z.infer<typeof driftSchema>;
