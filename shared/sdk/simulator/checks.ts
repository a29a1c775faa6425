/** How a simulator rejects a request, in the vendor's own error format, or an outside action. */
import type * as z from 'zod';
import { SlipwayError } from '../../model/errors.ts';
import { Rejection, type Reply } from './http-vendor.ts';

export interface InvalidField {
  /** Its path, joined by dots. Empty for the input as a whole. */
  readonly field: string;
  readonly message: string;
}

/** Parses part of a request, or rejects the request with the reply that `errorReply` builds. */
export function parseRequest<T>(
  schema: z.ZodType<T>,
  input: unknown,
  errorReply: (fields: InvalidField[]) => Reply,
): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const fields = result.error.issues.map(({ path, message }) => ({ field: path.join('.'), message }));
  throw new Rejection(errorReply(fields));
}

/** For `Simulator.actOutside`, when the cluster's state may rule the action out. */
export function allowIf(condition: unknown, reason: string): asserts condition {
  if (!condition) throw new SlipwayError('refused', reason);
}
