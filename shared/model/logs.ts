import * as z from 'zod';

/** Evidence of a failure that is too long for an operation's error. Secrets are masked in it. */
export const logEntrySchema = z.object({
  at: z.iso.datetime().describe('When it was collected.'),
  source: z.string(),
  text: z.string(),
});
export type LogEntry = z.infer<typeof logEntrySchema>;
