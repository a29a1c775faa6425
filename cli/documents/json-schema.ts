/** Documents as people write them, in JSON Schema: a field that has a default may be left out. */
import * as z from 'zod';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { KINDS } from '../kinds.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

export function manifestJsonSchema(kind: LoadedKind): JsonSchema {
  return convert(manifestSchemaOf(kind));
}

/** A manifest of any kind. Editors tell which by its `kind`. */
export async function fleetJsonSchema(): Promise<JsonSchema> {
  const kinds = await Promise.all(KINDS.map(withSchemas));
  return convert(z.union(kinds.map(manifestSchemaOf)).meta({ title: 'Slipway manifest' }));
}

/** With the descriptions that editors and starters show. */
export function manifestSchemaOf({ name, title, spec }: LoadedKind): z.ZodType {
  const { shape } = manifestSchema;
  return manifestSchema
    .extend({
      kind: z.literal(name).meta({ ...shape.kind.meta() }),
      spec: spec.meta({ ...shape.spec.meta() }),
    })
    .meta({ title: `Slipway manifest: ${title}` });
}

function convert(schema: z.ZodType): JsonSchema {
  // Draft 7 is the newest that editors support in full.
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });
}
