/** Documents as people write them, in JSON Schema: a field that has a default may be left out. */
import * as z from 'zod';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { KINDS } from '../kinds.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const EXTENDS: Schema = {
  type: 'string',
  minLength: 1,
  description: 'The file of a base to merge this over: mappings by key, lists replaced, null removes.',
};

/**
 * Without `kind`, a manifest of any kind. Editors tell which by its `kind` field. They cannot follow `extends`, so
 * nothing is required of a manifest that has it, nor of a base.
 */
export async function manifestJsonSchema(kind?: LoadedKind, isBase: boolean = false): Promise<Schema> {
  const schema = kind
    ? manifestSchemaOf(kind)
    : z
        .union((await Promise.all(KINDS.map(withSchemas))).map(manifestSchemaOf))
        .meta({ title: 'Slipway manifest' });
  // Draft 7 is the newest that editors support in full.
  const whole = z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });

  function extensible(manifest: Schema): Schema {
    const { properties, ...rest } = partial(manifest);
    const { type, required } = manifest;
    const complete = { type, properties: manifest.properties, required };
    const extending = { type, properties: { extends: EXTENDS }, required: ['extends'] };
    return {
      ...rest,
      properties: { extends: EXTENDS, ...properties },
      anyOf: isBase ? undefined : [complete, extending],
    };
  }
  return whole.anyOf ? { ...whole, anyOf: whole.anyOf.map(extensible) } : extensible(whole);
}

/** Any key of a mapping may be left out, or be null. A list replaces the base's, so its items stay whole. */
function partial({ required: _required, oneOf, ...schema }: Schema): Schema {
  const { properties, additionalProperties, anyOf = oneOf, allOf } = schema;
  return {
    ...schema,
    properties:
      properties &&
      Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, removable(each)])),
    additionalProperties: additionalProperties && removable(additionalProperties),
    anyOf: anyOf?.map(partial),
    allOf: allOf?.map(partial),
  };
}

function removable(schema: Schema | boolean): Schema | boolean {
  if (typeof schema === 'boolean') return schema;
  // A field that is left out has the base's value, which need not be the default.
  const { description, default: _default, ...rest } = schema;
  return { description, anyOf: [partial(rest), { type: 'null' }] };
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
