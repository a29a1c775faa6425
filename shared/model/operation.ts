import * as z from 'zod';
import { checkReportSchema } from './checks.ts';
import { errorCodeSchema } from './errors.ts';
import { flagsSchema, taskSchema } from './services.ts';
import { phaseSchema } from './phases.ts';
import { changeSchema } from './plan.ts';
import { readinessSchema } from './readiness.ts';

export const operationTypeSchema = z.enum([
  'create',
  'update',
  'upgrade',
  'replace',
  'delete',
  'import',
  'forget',
  'stop',
  'start',
  'rollback',
  ...taskSchema.options,
]);
export type OperationType = z.infer<typeof operationTypeSchema>;

export const finalStatusSchema = z.enum([
  'succeeded',
  'failed',
  'rolled-back',
  'needs-attention',
  'cancelled',
]);
export type FinalStatus = z.infer<typeof finalStatusSchema>;

export const stepReportSchema = z.object({
  title: z.string(),
  phase: phaseSchema,
  hop: z.string().optional().describe('The version of the hop that it belongs to.'),
  destructive: z.boolean().optional(),
  status: z.enum(['pending', 'running', 'done', 'failed', 'interrupted', 'skipped']),
  startedAt: z.iso.datetime().optional(),
  finishedAt: z.iso.datetime().optional(),
  expectedEndAt: z.iso.datetime().optional().describe('From how long this action took before.'),
  message: z.string().optional().describe('Its progress, or why it failed.'),
});
export type StepReport = z.infer<typeof stepReportSchema>;

export const waitingSchema = z.object({
  for: z.enum(['approval', 'window']),
  digest: z.string().describe('Of the plan that is waiting. An approval names it.'),
  until: z.iso.datetime().optional().describe('When the window opens.'),
});

/** What someone did about an operation after it was asked for. */
export const decisionSchema = z.object({
  action: z.enum(['approve', 'reject', 'cancel', 'hurry', 'supersede']),
  by: z.string(),
  onBehalfOf: z.string().optional(),
  message: z.string().optional(),
  at: z.iso.datetime(),
});

const cancelEffectSchema = z.object({
  outcome: z
    .enum(['withdraws', 'stops', 'rolls-back', 'restores-backup', 'needs-attention', 'too-late', 'refused'])
    .describe('`withdraws`: nothing has been sent. `stops`: what was done stays.'),
  description: z.string(),
});
export type CancelEffect = z.infer<typeof cancelEffectSchema>;

const hopReportSchema = z.object({
  version: z.string(),
  status: z.enum([
    'pending',
    'waiting',
    'running',
    'committed',
    'skipped',
    ...finalStatusSchema.exclude(['succeeded']).options,
  ]),
});
export type HopReport = z.infer<typeof hopReportSchema>;

const soakReportSchema = z.object({
  seconds: z.number(),
  earnedSeconds: z.number(),
  endsAt: z.iso.datetime().optional().describe('If all goes on well. Absent while the soak earns no time.'),
});

export const operationSchema = z.object({
  id: z.string(),
  cluster: z.string(),
  type: operationTypeSchema.describe('For an apply without a plan, provisional until it has been planned.'),
  status: z.enum(['waiting', 'running', ...finalStatusSchema.options]),
  error: z.string().optional().describe('What went wrong, and what to do next.'),
  errorCode: errorCodeSchema.optional(),
  phase: phaseSchema.optional().describe('Where an open operation is.'),
  progress: z.string().optional().describe('What an open operation is waiting for, outside its steps.'),
  cancelRequested: z.boolean().optional(),
  cancelledBy: z.string().optional(),
  onCancel: cancelEffectSchema.optional().describe('For an open operation: what cancelling it now would do.'),
  continues: z.string().optional().describe('The operation that this one retries or rolls back.'),
  waiting: waitingSchema.optional(),
  requestedBy: z
    .string()
    .describe('An IAM ARN, or `local:`, `schedule:`, `execution:` or `rollout:` and a name.'),
  onBehalfOf: z
    .string()
    .optional()
    .describe('The person whom the caller named, or who asked for the rollout that asked for this.'),
  message: z.string().optional().describe('Why it was asked for.'),
  approvedBy: z.string().optional(),
  rejectedBy: z.string().optional().describe('A rejected change ends as `cancelled`.'),
  supersededBy: z.string().optional().describe('The operation that took its place.'),
  decisions: z.array(decisionSchema).optional().describe('The latest 20, oldest first.'),
  flags: flagsSchema
    .optional()
    .describe(
      "What was overridden, such as the window with `now`. Each of a kind's flags is a list of strings.",
    ),
  createdAt: z.iso.datetime(),
  resumedAt: z.iso
    .datetime()
    .optional()
    .describe(
      'When the last backup, stop or start that passed it ended. It is ordered by this in the history.',
    ),
  finishedAt: z.iso.datetime().optional(),
  changes: z.array(changeSchema),
  steps: z.array(stepReportSchema),
  hops: z.array(hopReportSchema).optional().describe('For an upgrade over several versions.'),
  soak: soakReportSchema.optional().describe('While an open operation soaks.'),
  checks: z.array(checkReportSchema).optional().describe('Each check over time.'),
  readiness: readinessSchema.optional().describe('The worst findings of the latest scan at preflight.'),
});
export type Operation = z.infer<typeof operationSchema>;

export function isOpen({ status }: Pick<Operation, 'status'>): boolean {
  return status === 'running' || status === 'waiting';
}
