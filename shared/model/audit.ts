/** The audit: what was done, and what was revealed, across the fleet. */
import * as z from 'zod';
import { operationSchema } from './operation.ts';
import { parseSelector, SELECTOR_FORM } from './selector.ts';

const { requestedBy, onBehalfOf, message, approvedBy, rejectedBy, cancelledBy, decisions, flags, changes } =
  operationSchema.shape;

export const auditEntrySchema = z.object({
  id: z.string().describe("For an operation, the operation's own."),
  time: z.iso.datetime().describe('When it was asked for.'),
  action: z.string().describe("An operation's type, or what else was done, such as `fetch-kubeconfig`."),
  status: z
    .enum([...operationSchema.shape.status.options, 'unknown'])
    .describe('`unknown`: the request is being served, or was cut off and may have taken effect.'),
  cluster: z.string().optional(),
  connection: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional().describe("The cluster's, at that time."),
  subject: z.string().optional().describe('The backup, credential or secret concerned.'),
  requestedBy,
  onBehalfOf,
  message,
  approvedBy,
  rejectedBy,
  cancelledBy,
  decisions,
  flags,
  changes: changes.optional().describe('Left out for a create.'),
  finishedAt: z.iso.datetime().optional(),
  error: z.string().optional().describe("For what is no operation, only the error's code."),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

const dateOrTime = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

export const auditTimeSchema = z
  .string()
  .refine(
    (text) => dateOrTime.safeParse(text).success,
    'must be a date such as 2030-01-31, or a time with its zone such as 2030-01-31T09:00:00Z',
  );

export const auditFilterShape = {
  since: auditTimeSchema.optional().describe('From this time on. A date is its midnight in UTC.'),
  until: auditTimeSchema.optional().describe('Before this time.'),
  selector: z
    .string()
    .max(1000)
    .refine((text) => parseSelector(text) !== undefined, `must be ${SELECTOR_FORM}`)
    .optional()
    .describe('Only clusters that had these labels, before or after.'),
};
