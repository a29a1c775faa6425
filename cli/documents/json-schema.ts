/** Documents as people write them, in JSON Schema: a field that has a default may be left out. */
import * as z from 'zod';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { KINDS } from '../kinds.ts';

/** Without `kind`, a manifest of any kind. Editors tell which by its `kind` field. */
export async function manifestJsonSchema(kind?: LoadedKind): Promise<z.core.JSONSchema.JSONSchema> {
  const schema = kind
    ? manifestSchemaOf(kind)
    : z
        .union((await Promise.all(KINDS.map(withSchemas))).map(manifestSchemaOf))
        .meta({ title: 'Slipway manifest' });
  // Draft 7 is the newest that editors support in full.
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });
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
