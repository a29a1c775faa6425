import * as z from 'zod';

export const healthStatusSchema = z.enum(['healthy', 'unhealthy', 'unknown']);
export type HealthStatus = z.infer<typeof healthStatusSchema>;

/** What the latest check of a cluster showed. */
export const healthSchema = z.object({
  status: healthStatusSchema.describe('`unknown`: the check failed, or could not tell.'),
  reason: z.string().optional().describe('Why it is not healthy.'),
  checkedAt: z.iso.datetime().optional().describe('Absent until the first check.'),
  since: z.iso.datetime().optional().describe('The first of the checks in a row that had this status.'),
});
export type Health = z.infer<typeof healthSchema>;
