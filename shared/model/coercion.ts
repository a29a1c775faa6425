/**
 * Converts values to the types that their schema expects. YAML guesses types from spelling, Terraform converts them
 * freely, and a command line has only text. A value that the schema accepts is never changed.
 */
import type * as z from 'zod';
import { formatPath, isRecord, type Path } from './json.ts';
import { LIMITS } from './limits.ts';

/** A path at which the schema rejects the value. */
export interface Mismatch {
  readonly path: Path;
  /** Zod's names for the types that it expects there. Empty if the type is not what is wrong. */
  readonly expected: ReadonlySet<string>;
}

/** Returns a replacement for a rejected value: the same value to keep it, or undefined to remove its key. */
export type Convert = (value: unknown, mismatch: Mismatch) => unknown;

type ExpectedTypes = Map<string, Set<string>>;

const NUMBER = /^[-+]?\d+(\.\d+)?$/;
const TRUE = /^(true|yes|on)$/i;
const FALSE = /^(false|no|off)$/i;

/** Returns `input` with `convert` applied wherever `schema` refuses it. The result may still be invalid. */
export function coerce(schema: z.ZodType, input: unknown, convert: Convert = convertScalar): unknown {
  let value = input;
  // Converting a block may expose new mismatches inside it, so each level of nesting may need its own round.
  for (let round = 0; round <= LIMITS.nesting; round += 1) {
    const issues = schema.safeParse(value).error?.issues;
    const next = issues ? rewrite(value, [], expectedTypes(issues), convert) : value;
    if (Object.is(next, value)) break;
    value = next;
  }
  return value;
}

/**
 * Converts between text, numbers and booleans where only one reading is possible. Without its `spelling`,
 * a fraction does not become text: 1.3 may have been written 1.30.
 */
export function convertScalar(value: unknown, { expected }: Mismatch, spelling?: string): unknown {
  if (typeof value === 'number' || typeof value === 'boolean') {
    const isExact = typeof value === 'boolean' || Number.isSafeInteger(value);
    return expected.has('string') ? (spelling ?? (isExact ? String(value) : value)) : value;
  }
  if (typeof value !== 'string') return value;
  if (expected.has('number') && NUMBER.test(value.trim())) return Number(value);
  return expected.has('boolean') ? (booleanOf(value.trim()) ?? value) : value;
}

/** Reads a boolean, or one of YAML 1.1's words for one. Returns undefined for anything else. */
export function booleanOf(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return typeof value === 'boolean' ? value : undefined;
  return TRUE.test(value) || FALSE.test(value) ? TRUE.test(value) : undefined;
}

function expectedTypes(
  issues: readonly z.core.$ZodIssue[],
  base: Path = [],
  byPath: ExpectedTypes = new Map(),
): ExpectedTypes {
  for (const issue of issues) {
    const path = [...base, ...(issue.path as Path)];
    const types = byPath.get(formatPath(path)) ?? new Set();
    byPath.set(formatPath(path), types);
    if (issue.code === 'invalid_type') types.add(issue.expected);
    if (issue.code === 'invalid_value') for (const value of issue.values) types.add(typeof value);
    if (issue.code === 'invalid_union') expectedTypes(issue.errors.flat(), path, byPath);
  }
  return byPath;
}

/** Returns the very same value if nothing in it was converted. */
function rewrite(value: unknown, path: Path, byPath: ExpectedTypes, convert: Convert): unknown {
  const expected = byPath.get(formatPath(path));
  const converted = expected ? convert(value, { path, expected }) : value;
  if (!Object.is(converted, value)) return converted;

  if (Array.isArray(value)) {
    // Items are never removed, as that would shift the indexes that error messages give.
    const items = value.map(
      (item: unknown, index) => rewrite(item, [...path, index], byPath, convert) ?? item,
    );
    return items.every((item, index) => Object.is(item, value[index])) ? value : items;
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(
    ([key, item]) => [key, rewrite(item, [...path, key], byPath, convert)] as const,
  );
  if (entries.every(([key, item]) => Object.is(item, value[key]))) return value;
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}
