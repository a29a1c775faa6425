import * as z from 'zod';

export function table(header: string[], rows: string[][]) {
  const line = (cells) =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('\n', ' ')).join(' | ')} |`;
  return [line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n');
}

export const code = (text) => `\`${text}\``;

/** A row for each field that may be written, nested ones under their dotted paths. */
export function fieldTable(schema: z.ZodType) {
  const root = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return table(['Field', 'Type', 'Default', 'Meaning'], rowsOf(root, ''));
}

function rowsOf(parent, prefix): string[][] {
  return Object.entries<any>(parent.properties ?? {}).flatMap(([key, field]) => {
    const path = prefix + key;
    const isBlock = field.properties !== undefined;
    const fallback = field.default === undefined || isBlock ? '' : code(JSON.stringify(field.default));
    return [
      [
        code(path),
        typeOf(field),
        parent.required?.includes(key) ? 'required' : fallback,
        field.description ?? '',
      ],
      ...rowsOf(field, `${path}.`),
      ...rowsOf(field.items ?? {}, `${path}[].`),
      ...rowsOf(field.additionalProperties || {}, `${path}.<name>.`),
    ];
  });
}

function typeOf(field): string {
  const choices = field.enum ?? (field.const === undefined ? undefined : [field.const]);
  if (choices) return choices.map(code).join(', ');
  if (field.anyOf) return field.anyOf.map(typeOf).join(' or ');
  if (field.type === 'array') return `list of ${typeOf(field.items ?? {})}`;
  if (field.type === 'object')
    return field.properties ? 'block' : `map of ${typeOf(field.additionalProperties || {})}`;
  const [least, most] = [field.minimum, field.maximum].map((bound) =>
    Math.abs(bound) < Number.MAX_SAFE_INTEGER ? bound : undefined,
  );
  const bounds = [least !== undefined && `≥ ${least}`, most !== undefined && `≤ ${most}`].filter(Boolean);
  return [field.type === 'string' ? 'text' : (field.type ?? 'any'), ...bounds].join(' ');
}
