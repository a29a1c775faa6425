/** Documents to start from: a kind's own example, with its schema's descriptions as comments. */
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import * as z from 'zod';
import { PATHS } from '../../infra/paths.ts';
import { isRecord } from '../../shared/model/json.ts';
import type { LoadedKind } from '../../shared/model/kind.ts';
import { readText } from './files.ts';
import { connectionJsonSchema, manifestJsonSchema, type JsonSchema } from './json-schema.ts';

type Mapping = Record<string, unknown>;

export interface Starter {
  readonly value: Mapping;
  readonly text: string;
}

const LEGEND = '# A line such as `#key: value` is optional, and shows its default if it has one.';
const COMMENT_LINE = /\S(?:.{0,88}\S)?(?=\s|$)|\S+/g;

export async function manifestStarter(kind: LoadedKind): Promise<Starter> {
  const example = await readText(join(PATHS.examples, kind.name, '1-create.yaml'));
  const { connection, spec } = z.object({ connection: z.string(), spec: z.unknown() }).parse(parse(example));
  const value = {
    kind: kind.name,
    name: `my-${kind.name}`,
    connection,
    spec,
    lifecycle: { deletion_protection: false },
  };
  const lines = [
    `# ${kind.title}. Check it with \`slipway validate -f FILE\`.`,
    `# ${connection} is a simulation. For a real connection, see \`slipway init ${kind.name} --connection\`.`,
    LEGEND,
    '',
    ...mappingLines(value, manifestJsonSchema(kind), false),
  ];
  return { value, text: lines.join('\n') };
}

/** Required fields are left empty, so that `connection set` names any that are forgotten. */
export function connectionStarter(kind: LoadedKind): Starter {
  const schema = connectionJsonSchema(kind);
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

function blankOf(schema: JsonSchema): Mapping {
  const fields = fieldsOf(schema);
  const blanks = (schema.required ?? []).map((key): [string, unknown] => {
    const inner = blankOf(fields.get(key) ?? {});
    return [key, Object.keys(inner).length > 0 ? inner : null];
  });
  return Object.fromEntries(blanks);
}

/** The keys that `value` has and then, commented out, those that it could have. */
function mappingLines(value: Mapping, schema: JsonSchema, opensBlocks: boolean): string[] {
  const fields = fieldsOf(schema, value);
  const given = Object.entries(value).flatMap(([key, item]) => {
    const field = fields.get(key) ?? {};
    return [...commentOn(field), ...entryLines(key, item, field, opensBlocks)];
  });
  const others = [...fields]
    .filter(([key]) => !Object.hasOwn(value, key))
    .flatMap(([key, field]) => {
      const inner = opensBlocks ? mappingLines({}, field, opensBlocks) : [];
      const fallback =
        field.default === undefined || inner.length > 0 ? '' : ` ${JSON.stringify(field.default)}`;
      return [...commentOn(field), `#${key}:${fallback}`, ...indented(inner)];
    });
  return [...given, ...others];
}

function entryLines(key: string, value: unknown, schema: JsonSchema, opensBlocks: boolean): string[] {
  if (isFilled(value) && fieldsOf(schema, value).size > 0)
    return [`${key}:`, ...indented(mappingLines(value, schema, opensBlocks))];

  const items: unknown[] = Array.isArray(value) ? value : [];
  const [first, ...rest] = items;
  if (!isFilled(first) || !isRecord(schema.items)) return plainLines({ [key]: value });
  // The first item explains the rest.
  const item = indented(mappingLines(first, schema.items, opensBlocks));
  const start = item.findIndex((line) => !line.trimStart().startsWith('#'));
  const marked = item.map((line, index) =>
    index > start ? line : (index === start ? '- ' : '') + line.slice(2),
  );
  return [`${key}:`, ...indented([...marked, ...(rest.length > 0 ? plainLines(rest) : [])])];
}

/** Of a union, the fields of the alternative that `value` fits. */
function fieldsOf(schema: JsonSchema, value: Mapping = {}): Map<string, JsonSchema> {
  const fits = ({ properties }: JsonSchema): boolean =>
    properties !== undefined &&
    Object.entries(value).every(([key, item]) => {
      const field = properties[key];
      return isRecord(field) && (field.const === undefined || field.const === item);
    });
  const { properties = {} } = (schema.anyOf ?? schema.oneOf)?.find(fits) ?? schema;
  return new Map(
    Object.entries(properties).flatMap(([key, field]) => (typeof field === 'object' ? [[key, field]] : [])),
  );
}

function commentOn({ description = '', enum: choices = [] }: JsonSchema): string[] {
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

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}
