import * as z from 'zod';
import { verdictSchema } from '../model/checks.ts';

const runSchema = z.object({ at: z.number(), value: z.string() });

/** For each check that has run in the present stage: its latest run, and what counts toward its limit. */
export const tallySchema = z.array(
  runSchema.extend({
    name: z.string(),
    verdict: verdictSchema,
    failures: z.array(runSchema),
    /** How much of its `ready_within` a `workloads` check has used. */
    unreadySeconds: z.number(),
  }),
);
export type Tally = z.infer<typeof tallySchema>;
