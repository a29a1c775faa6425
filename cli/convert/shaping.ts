/**
 * Puts attributes into the shape of a kind's schema. Terraform keeps every block in a list, and its state
 * has a value for every attribute: null, "", 0, false or -1 for one that nobody set.
 */
import * as z from 'zod';
import { coerce } from '../../shared/model/coercion.ts';
import type { Findings, Importer } from '../../shared/model/importer.ts';
import { sameJson, type Path } from '../../shared/model/json.ts';
import { fieldsOf, innermost } from '../../shared/model/schemas.ts';
import { isMapping, Unknown, unknownsIn } from '../../shared/model/source.ts';
import { suggest } from '../../shared/model/validation.ts';

export interface Shaping extends Pick<Importer, 'computed' | 'unset' | 'unsent'> {
  /** In state a zero value may stand for "not set". In a file, someone wrote it. */
  readonly isState: boolean;
  readonly findings: Findings;
}

export function shape(value: unknown, schema: z.ZodType, shaping: Shaping, path: Path = []): unknown {
  if (value === null || value === undefined) return undefined;
  if (value instanceof Unknown) return withoutUnknowns(value, shaping, path);

  const inner = innermost(schema);
  if (inner instanceof z.ZodObject) return shapeBlock(value, inner, shaping, path);
  if (inner instanceof z.ZodArray) {
    const items: unknown = isMapping(value) ? [value] : value;
    if (!Array.isArray(items)) return value;
    return items
      .map((item: unknown, index) => shape(item, inner.element as z.ZodType, shaping, [...path, index]))
      .filter((item) => item !== undefined && !(item === '' && isSkipped(inner.element as z.ZodType)));
  }
  if (inner instanceof z.ZodRecord && isMapping(value)) {
    const valueType = inner.valueType as z.ZodType;
    const entries = Object.entries(value).map(([key, item]) => [
      key,
      shape(item, valueType, shaping, [...path, key]),
    ]);
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }
  return typeof value === 'object'
    ? withoutUnknowns(value, shaping, path)
    : shapeScalar(value, inner, shaping, path);
}

function shapeBlock(value: unknown, schema: z.ZodObject, shaping: Shaping, path: Path): unknown {
  if (Array.isArray(value) && value.length <= 1) {
    // State has `[null]` for a block that was written with nothing in it.
    return value.length === 0 ? undefined : shape(value[0] ?? {}, schema, shaping, path);
  }
  if (!isMapping(value)) return withoutUnknowns(value, shaping, path);

  const fields = fieldsOf(schema);
  const given = Object.fromEntries(
    Object.entries(value).filter(([key, item]) => !isComputedOrUnset(item, [...path, key], shaping)),
  );
  for (const [key, item] of Object.entries(given)) {
    if (!Object.hasOwn(fields, key)) leaveOut(item, Object.keys(fields), shaping, [...path, key]);
  }

  const members = Object.entries(fields)
    .map(([key, field]) => ({ key, field, item: shape(given[key], field, shaping, [...path, key]) }))
    .filter(({ field, item }) => item !== undefined && !meansUnset(item, field, shaping));
  // State spells out every switch. Those that are off by default are dropped, unless they are all there is.
  const significant = members.filter(({ field, item }) => !(shaping.isState && isBlankDefault(item, field)));
  const kept = significant.length > 0 ? significant : members;
  const block = Object.fromEntries(kept.map(({ key, item }) => [key, item]));
  const isPlaceholder =
    shaping.isState && path.length > 0 && isBlank(value) && !schema.safeParse(block).success;
  return isPlaceholder ? undefined : block;
}

/** An output of the provider's, or its own way to say "not set". */
function isComputedOrUnset(value: unknown, path: Path, shaping: Shaping): boolean {
  const { computed = [], unset = {}, unsent = {}, isState } = shaping;
  const name = `.${path.filter((key) => typeof key === 'string').join('.')}`;
  const family = name.replace(/[^.]*$/, '*');
  const fits = (pattern: string): boolean =>
    [name, family].some((each) =>
      pattern.startsWith('.') ? each === pattern : each.endsWith(`.${pattern}`),
    );
  // A file may have a number in quotes.
  const isUnsent = ([pattern, none]: [string, unknown]): boolean =>
    (value === none || value === String(none)) && fits(pattern);
  const isUnset = ([pattern, none]: [string, unknown]): boolean => value === none && fits(pattern);
  if (Object.entries(unsent).some(isUnsent)) return true;
  return isState && (computed.some(fits) || Object.entries(unset).some(isUnset));
}

/** Providers skip the empty text in a list of names or ids. */
function isSkipped(element: z.ZodType): boolean {
  return innermost(element) instanceof z.ZodString && !element.safeParse('').success;
}

function meansUnset(value: unknown, field: z.ZodType, { isState }: Shaping): boolean {
  const isRefused = (): boolean => !field.safeParse(value).success;
  if (value === '' || sameJson(value, []))
    return isRefused() || (isState && field.safeParse(undefined).success);
  if (value === -1 || (isState && value === 0)) return isRefused();
  return isState && sameJson(value, {}) && innermost(field) instanceof z.ZodRecord;
}

function isBlankDefault(value: unknown, field: z.ZodType): boolean {
  const fallback = field.safeParse(undefined).data;
  return isBlank(value) && fallback !== undefined && sameJson(field.safeParse(value).data, fallback);
}

function isBlank(value: unknown): boolean {
  if (value instanceof Unknown) return false;
  return typeof value === 'object' && value !== null ? Object.values(value).every(isBlank) : !value;
}

function leaveOut(value: unknown, known: string[], shaping: Shaping, path: Path): void {
  if (value instanceof Unknown) return void withoutUnknowns(value, shaping, path);
  if (value === null || value === undefined || (shaping.isState && isBlank(value))) return;
  const hint = suggest(String(path.at(-1)), known);
  const nearest = !shaping.isState && hint.startsWith('did') ? `; ${hint}` : '';
  shaping.findings.warn(path, `Slipway has no such setting, so it is left out${nearest}`);
}

function withoutUnknowns(value: unknown, { findings }: Shaping, path: Path): unknown {
  const unknowns = unknownsIn(value, path);
  for (const { path: at, unknown } of unknowns) findings.unresolved(at, unknown.reason, unknown.place);
  return unknowns.length > 0 ? undefined : value;
}

/** Terraform converts between text, numbers and booleans as an attribute needs. */
function shapeScalar(value: unknown, schema: z.ZodType, shaping: Shaping, path: Path): unknown {
  if (schema instanceof z.ZodString && typeof value === 'number' && !Number.isSafeInteger(value)) {
    shaping.findings.unresolved(
      path,
      'is a number where text belongs, and 1.30 would read as 1.3; put it in quotes',
    );
    return undefined;
  }
  // Providers take most choices in any case.
  const choices = schema instanceof z.ZodEnum && !schema.safeParse(value).success ? schema.options : [];
  const choice = choices.find((each) => String(each).toLowerCase() === String(value).toLowerCase());
  return choice ?? coerce(schema, value);
}
