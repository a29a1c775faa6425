import type * as z from 'zod';
import { isRecord, type Path } from '../model/json.ts';

export interface Rule<T> {
  /** Where the violation is reported, starting inside the object. */
  readonly path: Path;
  readonly message: string;
  /** The members that must be valid first. Leave out those that are only tested for presence. */
  readonly reads?: readonly (keyof T)[];
  readonly isBroken: (value: T) => boolean;
}

/**
 * Adds rules that span several members of an object. Zod skips an ordinary refinement once any member is
 * invalid; these wait only for the members they read, so that a manifest's errors are reported together.
 */
export function withRules<Schema extends z.ZodObject>(
  schema: Schema,
  rules: readonly Rule<z.output<Schema>>[],
): Schema {
  return rules.reduce(
    (ruled, { path, message, reads = [], isBroken }) =>
      ruled.refine((value) => !isBroken(value), {
        path: [...path],
        message,
        when: ({ value, issues }) =>
          isRecord(value) && !issues.some((issue) => reads.some((key) => key === issue.path?.[0])),
      }),
    schema,
  );
}
