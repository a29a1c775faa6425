import * as z from 'zod';
import { durationSchema, nameSchema } from './fields.ts';
import { finalStatusSchema, waitingSchema } from './operation.ts';
import { changeSchema } from './plan.ts';
import { ORDER_FORM, parseOrder } from './rollout-order.ts';
import { parseSelector, SELECTOR_FORM } from './selector.ts';
import { waiversSchema } from './services.ts';

export const MAX_ROLLOUT_TARGETS = 1000;

const WAVE_FORM = 'must be a count, or a share such as 25%';
const CANARY_FORM = "must be a count of at least 1, or a list of clusters' names";
const PATH = /^spec(\.[\w-]+|\[\d{1,3}\]|\[[\w.-]+=[^\]\n]+\]){1,16}$/;

export const strategySchema = z.strictObject({
  canary: z.int().min(1).default(1).describe('How many clusters go first. Any failure among them halts.'),
  wave: z
    .union([z.int().min(1), z.string().regex(/^([1-9]\d?|100)%$/, WAVE_FORM)], WAVE_FORM)
    .default('25%')
    .describe(
      'The size of each later wave: a count, or a share of all the clusters or, with an order, of its stage.',
    ),
  soak: durationSchema.default('10m').describe('How long a wave must stay healthy before the next begins.'),
  max_failures: z
    .int()
    .min(0)
    .default(0)
    .describe('The rollout halts when more clusters than this have failed.'),
});
export type Strategy = z.infer<typeof strategySchema>;

export const versionSchema = z.string().min(1).max(200);

const orderSchema = z
  .string()
  .max(1000)
  .refine((text) => parseOrder(text) !== undefined, `must be ${ORDER_FORM}`)
  .describe(
    'A label and its values, such as `env=dev,staging,prod`. Each is a stage, and no wave mixes two.',
  );

export const rolloutRequestSchema = z
  .strictObject({
    selector: z
      .string()
      .max(1000)
      .refine((text) => parseSelector(text) !== undefined, `must be ${SELECTOR_FORM}`)
      .optional()
      .describe('Which clusters, by label. With `manifests`, which of those.'),
    set: z
      .record(
        z.string().regex(PATH, 'must be a path such as spec.version or spec.nodepool.NAME.count'),
        z.unknown(),
      )
      .optional()
      .describe(
        'The change: new values by path. An item of a list is `.NAME`, `[FIELD=VALUE]` or `[POSITION]`. ' +
          'Text is read as a number or a boolean where the field is one.',
      ),
    version: versionSchema
      .optional()
      .describe("Or the version to upgrade to, wherever each cluster's kind has it."),
    manifests: z
      .array(z.unknown())
      .min(1)
      .max(MAX_ROLLOUT_TARGETS)
      .optional()
      .describe('Or whole manifests.'),
    ...strategySchema.shape,
    canary: z
      .union([z.int().min(1, CANARY_FORM), z.array(nameSchema).min(1).max(MAX_ROLLOUT_TARGETS)], CANARY_FORM)
      .default(1)
      .describe('How many clusters go first, or which. Any failure among them halts.'),
    order: orderSchema.optional(),
    now: z.boolean().optional().describe('Do not wait for maintenance windows.'),
    waive: waiversSchema
      .optional()
      .describe('The checks and readiness findings that may not stop it, in any cluster.'),
  })
  .refine(
    ({ selector, set, version, manifests }) =>
      manifests
        ? !set && !version
        : selector !== undefined && (Object.keys(set ?? {}).length > 0 || !!version),
    'needs either a selector and a change to set, or manifests',
  );
export type RolloutRequest = z.infer<typeof rolloutRequestSchema>;

const targetStatusSchema = z.enum([
  'pending',
  'waiting',
  'running',
  ...finalStatusSchema.options,
  'unhealthy',
  'unverified',
  'skipped',
]);
export type TargetStatus = z.infer<typeof targetStatusSchema>;

export const targetStateSchema = z.object({
  status: targetStatusSchema.describe(
    '`unhealthy`: it succeeded, and failed its soak. `unverified`: it succeeded, and could not be checked.',
  ),
  operation: z.string().optional(),
  rollback: z
    .string()
    .optional()
    .describe('The rollback that the rollout asked for, after a check failed in the soak.'),
  message: z.string().optional(),
});

export const rolloutStatusSchema = z.enum(['preview', 'running', 'succeeded', 'halted', 'cancelled']);

export const rolloutSummarySchema = z.object({
  id: z.string(),
  status: rolloutStatusSchema,
  description: z.string().describe('What it changes, in a few words.'),
  strategy: strategySchema,
  order: orderSchema.optional(),
  wave: z.int().describe('The position of the wave under way. The canary is 0.'),
  soakEndsAt: z.iso.datetime().optional(),
  total: z.int(),
  succeeded: z.int(),
  failed: z.int(),
  waiting: z
    .object({ approval: z.int(), window: z.int() })
    .optional()
    .describe('How many of its operations wait for each, if any waits.'),
  error: z.string().optional(),
  requestedBy: z.string(),
  onBehalfOf: z.string().optional(),
  message: z.string().optional(),
  createdAt: z.iso.datetime(),
  finishedAt: z.iso.datetime().optional(),
});
export type RolloutSummary = z.infer<typeof rolloutSummarySchema>;

const targetSchema = z.object({
  cluster: z.string(),
  stage: z.string().optional().describe("With an order: the cluster's value of that label."),
  ...targetStateSchema.shape,
  waiting: waitingSchema
    .omit({ digest: true })
    .extend({ command: z.string().optional().describe('Shows the plan, and approves it.') })
    .optional()
    .describe('What its operation, its rollback or the change that holds it up is waiting for.'),
  heldBy: z
    .string()
    .optional()
    .describe("Another's waiting operation, which has to end before its own can start."),
  changes: z.array(changeSchema).optional().describe('In a preview: against the stored manifest.'),
  hops: z
    .array(z.string())
    .optional()
    .describe('In a preview: the versions that its upgrade goes to, if several.'),
});

export const rolloutSchema = rolloutSummarySchema.extend({
  waves: z.array(z.array(targetSchema)),
  unchanged: z.array(z.string()).describe('Clusters that match and already have the change.'),
  digest: z.string().describe('Covers the change and the waves.'),
});
export type Rollout = z.infer<typeof rolloutSchema>;
export type RolloutTarget = z.infer<typeof targetSchema>;
