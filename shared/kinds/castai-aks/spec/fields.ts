import * as z from 'zod';
import { LIMITS, textMatching } from '../../../sdk/core.ts';
import { listOf } from '../../../sdk/rules.ts';

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export function uuid(description: string): z.ZodString {
  return textMatching(UUID, 'a UUID').describe(description);
}

export function texts(description: string): z.ZodDefault<z.ZodArray<z.ZodString>> {
  return listOf(z.string().min(1)).default([]).describe(description);
}

export function textMap(description: string): z.ZodDefault<z.ZodRecord<z.ZodString, z.ZodString>> {
  return z.record(z.string().min(1), z.string()).default({}).describe(description);
}

/** A map of things that CAST AI knows by name: the entry's `name`, or else its key. */
export function namedMap<Item extends z.ZodType<{ name?: string }>>(
  item: Item,
  pattern: RegExp = /\S/,
  expectation: string = 'not blank',
): z.ZodDefault<z.ZodRecord<z.ZodString, Item>> {
  return z
    .record(z.string().min(1), item)
    .superRefine((entries, context) => {
      const seen = new Set<string>();
      for (const [key, { name = key }] of Object.entries<{ name?: string }>(entries)) {
        const report = (message: string): void => context.addIssue({ code: 'custom', path: [key], message });
        if (seen.has(name)) report('has the name of an earlier entry');
        if (!pattern.test(name)) report(`must have a name that is ${expectation}`);
        seen.add(name);
      }
      if (seen.size > LIMITS.members) context.addIssue(`must have at most ${LIMITS.members} entries`);
    })
    .default({});
}
