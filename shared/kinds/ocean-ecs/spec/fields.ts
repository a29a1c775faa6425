import * as z from 'zod';
import { LIMITS } from '../../../sdk/core.ts';
import type { Rule } from '../../../sdk/rules.ts';

export function toggle(description: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().optional().describe(description);
}

export function wholeNumber(least: number, description: string): z.ZodOptional<z.ZodInt> {
  return z.int().min(least).optional().describe(description);
}

/** A list in which no two items have the same identity. */
export function setOf<Item extends z.ZodType>(
  item: Item,
  identityOf: (value: z.output<Item>) => unknown = (value) => value,
): z.ZodArray<Item> {
  return z
    .array(item)
    .max(LIMITS.members)
    .superRefine((values, context) => {
      const identities = values.map(identityOf);
      for (const [index, identity] of identities.entries()) {
        const first = identities.indexOf(identity);
        if (first < index)
          context.addIssue({ code: 'custom', path: [index], message: `repeats item ${first}` });
      }
    });
}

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
