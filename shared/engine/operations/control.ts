/** What passes between the states of a machine: ids and small control values, never a spec or a secret. */
import * as z from 'zod';
import { nameSchema } from '../../model/fields.ts';

/** The right to advance an operation. It is void once the cluster's epoch has moved. */
export const ticketSchema = z.object({ cluster: nameSchema, operation: z.string().max(80), epoch: z.int() });
export type Ticket = z.infer<typeof ticketSchema>;

export const controlSchema = ticketSchema.extend({
  /** `halt` leaves the way ahead: something failed, or another execution has the operation. */
  next: z.enum(['continue', 'wait', 'halt']),
  waitSeconds: z.int().min(0),
  /** Waits so far in this execution. */
  waits: z.int().min(0),
  /** When the latest Wait was to end. A Task that runs much later shows that Slipway was down. */
  dueAt: z.number().optional(),
});
export type Control = z.infer<typeof controlSchema>;

/** How an execution ends. `status` is the operation's, or one of the two below. */
export interface Result {
  readonly status: string;
  readonly cluster?: string;
  readonly operation?: string;
  readonly error?: string;
}

/** The input was refused, and no operation began. */
export const REJECTED = 'rejected';
/** The operation goes on in another execution. */
export const CONTINUED = 'continued';
