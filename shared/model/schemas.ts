/** Finds the parts of a zod schema. */
import * as z from 'zod';
import { valueAt, type Path } from './json.ts';

/** `schema`, and each schema inside its `.optional()`, `.default()` and the like, outermost first. */
export function layersOf(schema: z.ZodType): z.ZodType[] {
  const isWrapper =
    schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return isWrapper ? [schema, ...layersOf(schema.unwrap() as z.ZodType)] : [schema];
}

export function innermost(schema: z.ZodType): z.ZodType {
  return layersOf(schema).at(-1) ?? schema;
}

/** The fields of an object. Any other schema has none. */
export function fieldsOf(schema: z.ZodType): Record<string, z.ZodType> {
  const inner = innermost(schema);
  return inner instanceof z.ZodObject ? inner.shape : {};
}

/** The schema of the value at `path`. Returns undefined where the schema does not go that deep. */
export function schemaAt(schema: z.ZodType, [key, ...rest]: Path): z.ZodType | undefined {
  if (key === undefined) return schema;
  const inner = innermost(schema);
  let child = valueAt(fieldsOf(inner), [key]);
  if (inner instanceof z.ZodArray) child = inner.element;
  if (inner instanceof z.ZodRecord) child = inner.valueType;
  return child instanceof z.ZodType ? schemaAt(child, rest) : undefined;
}
