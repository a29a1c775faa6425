/** Documents to start from, with the schema's descriptions as comments. */
import { stringify } from 'yaml';
import * as z from 'zod';
import { connectionSchema } from '../../shared/model/connection.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { isRecord } from '../../shared/model/json.ts';
import { load, type LoadedKind } from '../../shared/model/kind.ts';
import { fieldsOf, innermost, layersOf, schemaAt } from '../../shared/model/schemas.ts';
import { indent } from '../render/text.ts';
import { manifestSchemaOf } from './json-schema.ts';

type Mapping = Record<string, unknown>;

export interface Starter {
  readonly value: Mapping;
  readonly text: string;
}

const LEGEND = '# A line such as `#key: value` is optional, and shows its default if it has one.';
const COMMENT_LINE = /\S(?:.{0,88}\S)?(?=\s|$)|\S+/g;

export async function manifestStarter(kind: LoadedKind): Promise<Starter> {
  if (!kind.starter) {
    throw new SlipwayError(
      'invalid',
      `The kind ${kind.name} has no starter. \`slipway schema ${kind.name}\` describes its manifests.`,
    );
  }
  const connection = kind.simulator ? `sandbox-${kind.name}` : kind.name;
  const simulated = kind.simulator ? `${connection} is a simulation. For a real` : 'For its';
  const value = {
    kind: kind.name,
    name: `my-${kind.name}`,
    connection,
    spec: await load(kind.starter),
    lifecycle: { deletion_protection: false },
  };
  const lines = [
    `# ${kind.title}. Check it with \`slipway validate -f FILE\`.`,
    `# ${simulated} connection, see \`slipway init ${kind.name} --connection\`.`,
    LEGEND,
    '',
    ...mappingLines(value, manifestSchemaOf(kind), false),
  ];
  return { value, text: lines.join('\n') };
}

/** Required fields are left empty, so that `connection set` names any that are forgotten. */
export function connectionStarter(kind: LoadedKind): Starter {
  const { kind: kindField, ...common } = connectionSchema.shape;
  const schema = z.object({ kind: kindField, ...kind.connection.shape, ...common });
  const value = { ...blankOf(schema), kind: kind.name };
  const lines = [
    `# ${kind.title}. Fill this in, and store it with \`slipway connection set NAME -f FILE\`.`,
    '# It then holds credentials: keep it out of version control.',
    LEGEND,
    '',
    ...mappingLines(value, schema, true),
  ];
  return { value, text: lines.join('\n') };
}

function blankOf(schema: z.ZodType): Mapping {
  const required = Object.entries(fieldsOf(schema)).filter(
    ([, field]) => !field.safeParse(undefined).success,
  );
  return Object.fromEntries(
    required.map(([key, field]) => [key, isFilled(blankOf(field)) ? blankOf(field) : null]),
  );
}

/** The keys that `value` has and then, commented out, those that it could have. */
function mappingLines(value: Mapping, schema: z.ZodType, opensBlocks: boolean): string[] {
  const fields = fieldsFor(value, schema);
  const given = Object.entries(value).flatMap(([key, item]) => {
    const field = fields[key] ?? z.unknown();
    return [...commentOn(field), ...entryLines(key, item, field, opensBlocks)];
  });
  const others = Object.entries(fields)
    .filter(([key]) => !Object.hasOwn(value, key))
    .flatMap(([key, field]) => {
      const inner = opensBlocks ? mappingLines({}, field, opensBlocks) : [];
      return [
        ...commentOn(field),
        `#${key}:${inner.length > 0 ? '' : defaultOf(field)}`,
        ...inner.map(indent),
      ];
    });
  return [...given, ...others];
}

function entryLines(key: string, value: unknown, schema: z.ZodType, opensBlocks: boolean): string[] {
  if (isFilled(value) && isFilled(fieldsFor(value, schema)))
    return [`${key}:`, ...mappingLines(value, schema, opensBlocks).map(indent)];

  const items: unknown[] = Array.isArray(value) ? value : [];
  const [first, ...rest] = items;
  const itemSchema = schemaAt(schema, [0]);
  if (!isFilled(first) || !itemSchema) return plainLines({ [key]: value });
  // Only the first item of a list gets comments.
  const item = mappingLines(first, itemSchema, opensBlocks).map(indent);
  const start = item.findIndex((line) => !line.trimStart().startsWith('#'));
  const marked = item.map((line, index) =>
    index > start ? line : (index === start ? '- ' : '') + line.slice(2),
  );
  return [`${key}:`, ...[...marked, ...(rest.length > 0 ? plainLines(rest) : [])].map(indent)];
}

/** Of a union, the fields of the alternative that `value` fits. */
function fieldsFor(value: Mapping, schema: z.ZodType): Record<string, z.ZodType> {
  const inner = innermost(schema);
  const options = inner instanceof z.ZodUnion ? (inner.options as z.ZodType[]) : [];
  return fieldsOf(options.find((option) => option.safeParse(value).success) ?? options[0] ?? schema);
}

function defaultOf(field: z.ZodType): string {
  const layer = layersOf(field).find((each) => each instanceof z.ZodDefault || each instanceof z.ZodPrefault);
  return layer ? ` ${JSON.stringify(layer.def.defaultValue)}` : '';
}

function commentOn(field: z.ZodType): string[] {
  const description = layersOf(field).find((layer) => layer.description)?.description ?? '';
  const inner = innermost(field);
  const choices = inner instanceof z.ZodEnum ? inner.options : [];
  const text = choices.length > 1 ? `${description} One of ${choices.join(', ')}.` : description;
  return (text.match(COMMENT_LINE) ?? []).map((line) => `# ${line}`);
}

function isFilled(value: unknown): value is Mapping {
  return isRecord(value) && Object.keys(value).length > 0;
}

function plainLines(value: unknown): string[] {
  return stringify(value, { nullStr: '', lineWidth: 0, aliasDuplicateObjects: false })
    .replace(/\n$/, '')
    .split('\n');
}
