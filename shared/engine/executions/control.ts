/** What passes between the states of a machine: a ticket and small control values, never a spec or a secret. */
import * as z from 'zod';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { isRecord } from '../../model/json.ts';
import { parse } from '../../model/validation.ts';

export const controlSchema = z.object({
  /** The ticket is void once the epoch of the cluster or the rollout has moved. */
  epoch: z.int(),
  /** `halt` leaves the track: something failed, or another execution has taken over. */
  next: z.enum(['continue', 'wait', 'halt']),
  waitSeconds: z.int().min(0),
  /** Waits so far in this execution. */
  waits: z.int().min(0),
});
export type Control = z.infer<typeof controlSchema>;

/** How an execution ends. `status` is the operation's or the rollout's, `rejected`, or `CONTINUED`. */
export interface Result {
  readonly status: string;
  readonly error?: string;
}

/** The work goes on in another execution. */
export const CONTINUED = 'continued';
/** A wait and its poll add 9 events to a history that ends at 25,000. The rest is room for retries. */
export const WAITS_PER_EXECUTION = 2000;
/** No epoch is ever 0, so an execution that was taken over gets a ticket that can write nothing. */
export const VOID_EPOCH = 0;
/** A Fail state's cause holds 32,768 characters. */
const CAUSE_LIMIT = 30_000;

/** What the first Task of a machine is given. */
export interface Entry {
  readonly input?: unknown;
  readonly executionName: string;
  readonly startedAt: string;
}

/** The input is a ticket from Slipway, or a person's request, which `admit` turns into one. */
export async function enter<Ticket extends Pick<Control, 'epoch'>>(
  { input }: Entry,
  ticketSchema: z.ZodType<Ticket>,
  admit: () => Promise<Ticket>,
): Promise<(Ticket & Control) | (Result & { next: 'halt' })> {
  const resumeSchema = z.strictObject({ resume: ticketSchema });
  try {
    const ticket =
      isRecord(input) && 'resume' in input ? parse(resumeSchema, input, 'The input').resume : await admit();
    return { ...ticket, next: 'continue', waitSeconds: 0, waits: 0 };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { next: 'halt', status: 'rejected', error: shorten(error.message, CAUSE_LIMIT) };
  }
}

export function thenGo<Own extends Control>(control: Own, next: 'continue' | 'halt'): Own {
  return { ...control, next, waitSeconds: 0 };
}

export function thenWait<Own extends Control>(control: Own, seconds: number): Own {
  return { ...control, next: 'wait', waitSeconds: Math.max(0, Math.ceil(seconds)), waits: control.waits + 1 };
}
