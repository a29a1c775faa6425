/** Schemas for the members of a response that vendors leave out, or send as null, when they are empty. */
import * as z from 'zod';

const orEmpty = <Item>(items: Item[] | null | undefined): Item[] => items ?? [];

/** A response's main list. Null reads as empty, but a body without the member is invalid. */
export function nullableList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.array(item).nullable().transform(orEmpty);
}

/** A list that reads as empty when it is absent or null. */
export function maybeList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.array(item).nullish().transform(orEmpty);
}

/** Text that reads as empty when it is absent or null. */
export const maybeText = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
