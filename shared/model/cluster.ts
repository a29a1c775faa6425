import * as z from 'zod';
import { driftSchema } from './drift.ts';
import { healthSchema } from './health.ts';
import { manifestSchema } from './manifest.ts';
import { operationTypeSchema, waitingSchema } from './operation.ts';

const clusterStatusSchema = z.enum([
  'waiting',
  'creating',
  'updating',
  'upgrading',
  'rolling-back',
  'deleting',
  'ready',
  'stopped',
  'failed',
  'needs-attention',
  'gone',
]);
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

export const clusterSchema = z.object({
  name: z.string(),
  kind: z.string(),
  status: clusterStatusSchema.describe(
    '`gone` is a cluster that was deleted outside Slipway. `needs-attention` includes one that is unhealthy, ' +
      'or whose health has been unknown for 30 minutes.',
  ),
  // A service of an earlier release does not send this field.
  health: healthSchema.default({ status: 'unknown', reason: 'This service does not check health.' }),
  attention: z
    .object({
      reason: z.string(),
      operation: z.string().optional().describe('The operation that left it so.'),
      commands: z.array(z.string()).describe('What to run, in this order.'),
    })
    .optional()
    .describe('Why it is `needs-attention`, `failed` or `gone`. A list of clusters leaves this out.'),
  connection: z.string(),
  labels: manifestSchema.shape.labels.unwrap(),
  spec: manifestSchema.shape.spec.describe('As last applied, with its defaults.'),
  lifecycle: manifestSchema.shape.lifecycle.unwrap(),
  outputs: z.record(z.string(), z.unknown()),
  version: z.string().optional().describe('What an upgrade of this kind changes, as the stored spec has it.'),
  runningVersion: z.string().optional().describe('The same, as the vendor reported it.'),
  supportEndsAt: z.iso
    .datetime()
    .optional()
    .describe("When the vendor's standard support for `runningVersion` ends, or ended."),
  rollbackUntil: z.iso
    .datetime()
    .optional()
    .describe(
      'For a vendor that takes an upgrade back only for a time: when that ends, or ended, for the last one.',
    ),
  observedAt: z.iso.datetime().optional().describe('When `outputs` and `runningVersion` were read.'),
  drift: driftSchema.optional().describe('Absent until the first drift check since the last apply.'),
  scheduled: z
    .array(
      z.object({
        action: z.enum(['drift', 'stop', 'start', 'warn', 'expire', 'backup']),
        at: z.iso.datetime(),
        waitsFor: z.string().optional().describe('It does not happen before this operation has ended.'),
      }),
    )
    .describe('The next time of each scheduled action, soonest first.'),
  hasVault: z.boolean().optional().describe('Slipway keeps credentials of its own for it.'),
  generation: z.int().describe('Rises with every operation that changes something.'),
  operation: z.string().optional().describe('The open operation. If two are open, the one that runs.'),
  waiting: z
    .object({
      operation: z.string(),
      type: operationTypeSchema,
      for: waitingSchema.shape.for,
      until: waitingSchema.shape.until,
      meanwhile: clusterStatusSchema.describe('The status that the cluster would have without it.'),
    })
    .optional()
    .describe('The change that waits for approval or for the window.'),
  lastOperation: z
    .string()
    .optional()
    .describe('The newest finished operation, other than a scheduled backup.'),
  updatedAt: z.iso.datetime().describe('When an operation last changed it. A check does not count.'),
});
export type Cluster = z.infer<typeof clusterSchema>;
