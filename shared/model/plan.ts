import * as z from 'zod';
import { driftSchema } from './drift.ts';
import { errorCodeSchema } from './errors.ts';
import { stepPhaseSchema } from './phases.ts';
import { readinessSchema } from './readiness.ts';

export const stepSchema = z.object({
  action: z.string(),
  subject: z.string().describe('What the step acts on. It never holds an observed value.'),
  phase: stepPhaseSchema,
  title: z.string(),
  goal: z
    .unknown()
    .optional()
    .describe('The state to arrive at; never a delta, or an id that is yet to exist.'),
  destructive: z
    .boolean()
    .optional()
    .describe('The step destroys something that holds data or work. Deletion protection refuses it.'),
  disruptive: z
    .boolean()
    .optional()
    .describe('The step stops or restarts something. It waits for the window.'),
  gated: z
    .boolean()
    .optional()
    .describe("The step upgrades some of the nodes. The upgrade's checks have to pass before it goes on."),
  baked: z
    .boolean()
    .optional()
    .describe('After the step, the cluster has to stay healthy for a whole soak before the upgrade goes on.'),
  batch: z.string().optional().describe('Neighbouring steps of the same batch run side by side.'),
});
export type Step = z.infer<typeof stepSchema>;

export const changeSchema = z.object({
  path: z.string(),
  from: z.unknown().optional(),
  to: z.unknown().optional(),
  effect: z
    .enum(['in-place', 'restart', 'upgrade', 'delete', 'recreate', 'replace'])
    .describe(
      '`delete` destroys one part. `recreate` makes one anew, and `replace` the whole cluster; both need `replace`.',
    ),
});
export type Change = z.infer<typeof changeSchema>;

/** Each is a sentence for the person who is about to cancel. */
export const cancelCaveatSchema = z.object({
  /** Why a cancelled upgrade cannot be rolled back. */
  irreversible: z.string().optional(),
  /** What its rollback would lose. */
  loses: z.string().optional(),
});
export type CancelCaveat = z.infer<typeof cancelCaveatSchema>;

export const planTypeSchema = z.enum(['none', 'create', 'update', 'upgrade', 'replace', 'import']);
export type PlanType = z.infer<typeof planTypeSchema>;

/** What applying a manifest would do. */
export const planSchema = z.object({
  name: z.string(),
  kind: z.string(),
  type: planTypeSchema.describe('`none` when there is nothing to do and nothing to store.'),
  steps: z.array(stepSchema.omit({ goal: true })),
  changes: z.array(changeSchema),
  hops: z
    .array(z.string())
    .optional()
    .describe(
      "The versions that an upgrade goes to in turn, if several. `steps` has the first hop's, and the other edits.",
    ),
  readiness: readinessSchema
    .optional()
    .describe('For an upgrade of a cluster whose Kubernetes API can be reached.'),
  notes: z.array(z.string()),
  refusal: z.string().optional().describe('Why applying this plan would be refused.'),
  waiting: z
    .object({
      operation: z.string(),
      for: z.enum(['approval', 'window']),
      until: z.iso.datetime().optional().describe('When the window opens.'),
      isHurried: z.boolean().optional().describe('Applying this plan lets it go without its window.'),
      isOutdated: z
        .boolean()
        .optional()
        .describe('The cluster has changed, so this plan will not run as it is.'),
    })
    .optional()
    .describe('This very change is waiting already. Applying the plan returns that operation.'),
  supersedes: z.string().optional().describe('The waiting operation that applying this plan withdraws.'),
  generation: z.int().describe('The generation of the cluster that the plan was made for.'),
  digest: z
    .string()
    .describe("Covers the manifest, the generation, the hops, and each step's action and subject."),
});
export type Plan = z.infer<typeof planSchema>;

/** A plan being made. Planning calls the vendor, so it outlasts the request that asks for it. */
export const previewSchema = z.object({
  id: z.string(),
  status: z.enum(['pending', 'ready', 'failed']),
  plan: planSchema.optional(),
  drift: driftSchema.optional().describe('In place of a plan, when drift was asked for.'),
  readiness: readinessSchema.optional().describe('In place of a plan, when a scan was asked for.'),
  error: z.string().optional(),
  errorCode: errorCodeSchema.optional().describe('`unavailable` may pass if you ask again.'),
  retryAfterSeconds: z.number().optional(),
  existingId: z
    .string()
    .optional()
    .describe('If planning failed because another cluster has the name: the id by which to import it.'),
  existingVersion: z.string().optional().describe('The version that that cluster runs, if it is known.'),
});
export type Preview = z.infer<typeof previewSchema>;
