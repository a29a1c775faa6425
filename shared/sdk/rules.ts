/** Parts of a spec's schema: the common kinds of field, and rules that span several fields. */
import * as z from 'zod';
import { isRecord, type Path } from '../model/json.ts';
import { LIMITS } from '../model/limits.ts';

/** Non-empty text. Vendors read an empty string as "not set", so a spec leaves the field out instead. */
export function text(description: string): z.ZodString {
  return z.string().min(1).describe(description);
}

export function optionalText(description: string): z.ZodOptional<z.ZodString> {
  return z.string().min(1).optional().describe(description);
}

export function flag(byDefault: boolean, description: string): z.ZodDefault<z.ZodBoolean> {
  return z.boolean().default(byDefault).describe(description);
}

export function optionalFlag(description: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().optional().describe(description);
}

export function optionalInt(minimum: number, description: string): z.ZodOptional<z.ZodInt> {
  return z.int().min(minimum).optional().describe(description);
}

export function optionalBlock<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
): z.ZodOptional<z.ZodObject<Shape, z.core.$strict>> {
  return z.strictObject(shape).optional().describe(description);
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item).max(LIMITS.members);
}

/** A `listOf` in which no two items have the same identity. */
export function setOf<Item extends z.ZodType>(
  item: Item,
  identityOf: (value: z.output<Item>) => unknown = (value) => value,
): z.ZodArray<Item> {
  return listOf(item).superRefine((values, context) => {
    const identities = values.map(identityOf);
    for (const [index, identity] of identities.entries()) {
      const first = identities.indexOf(identity);
      if (first < index)
        context.addIssue({ code: 'custom', path: [index], message: `repeats item ${first}` });
    }
  });
}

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

/** Where both are given, `lower` must not exceed `upper`. */
export function notAbove<T>(lower: keyof T & string, upper: keyof T & string): Rule<T> {
  return {
    path: [lower],
    message: `must not be more than ${upper}`,
    reads: [lower, upper],
    isBroken: (block) => Number(block[lower] ?? -Infinity) > Number(block[upper] ?? Infinity),
  };
}

export function notBoth<T>(one: keyof T & string, other: keyof T & string): Rule<T> {
  return {
    path: [other],
    message: `cannot be given together with ${one}; remove one of them`,
    isBroken: (block) => block[one] !== undefined && block[other] !== undefined,
  };
}
