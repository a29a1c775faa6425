import * as z from 'zod';

type Optional<Value, Input = Value> = z.ZodOptional<z.ZodType<Value, Input>>;

export const nonEmpty = z.string().min(1);
export const textMap = z.record(nonEmpty, z.string());

/** Sentences that end the descriptions of many fields. */
export const CHOSEN = 'Left to Azure when omitted.';
export const REPLACES = 'A change replaces the cluster.';

export function optionalEnum<const Value extends string>(
  values: Value[],
  description: string,
): Optional<Value> {
  return z.enum(values).optional().describe(description);
}

export function optionalList<Item, Input>(
  item: z.ZodType<Item, Input>,
  description: string,
): Optional<Item[], Input[]> {
  return z.array(item).optional().describe(description);
}
