import * as z from 'zod';
import { nameSchema } from '../../model/fields.ts';
import { phaseSchema } from '../../model/phases.ts';
import { isLocked, type ClusterRecord, type LockedRecord } from '../../store/records.ts';
import { controlSchema } from '../executions/control.ts';
import type { Execution } from '../executions/executions.ts';

/** The right to advance an operation. */
export const ticketSchema = z.object({ cluster: nameSchema, operation: z.string().max(80), epoch: z.int() });
export type Ticket = z.infer<typeof ticketSchema>;

export const operationControlSchema = controlSchema.extend({
  ...ticketSchema.shape,
  /** When the latest Wait was to end. A Task that runs much later shows that Slipway was down. */
  dueAt: z.number().optional(),
  /** As of the last Task. These two only spare calls to the table. */
  phase: phaseSchema.optional(),
  connection: nameSchema.optional(),
});
export type OperationControl = z.infer<typeof operationControlSchema>;

export function isCurrent(record: ClusterRecord | undefined, ticket: Ticket): record is LockedRecord {
  return isLocked(record) && record.open.id === ticket.operation && record.epoch === ticket.epoch;
}

export function ticketOf({ name, open, epoch }: LockedRecord): Ticket {
  return { cluster: name, operation: open.id, epoch };
}

export function executionOf(record: LockedRecord): Execution {
  return { machine: record.open.machine, name: record.open.execution, ticket: ticketOf(record) };
}
