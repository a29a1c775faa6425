import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { invalidInput, shorten, type Violation } from './errors.ts';
import { isRecord, type Path } from './json.ts';

export type Checked<T> =
  { readonly valid: true; readonly value: T } | { readonly valid: false; readonly violations: Violation[] };

/** Validates `input`, reporting everything that is wrong. No message repeats a value, which may be secret. */
export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  const knownKeys = new Map<string, string[]>();
  const result = schema.safeParse(input, {
    error: (issue) => {
      if (issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject) {
        // Zod has one message for all of an object's unknown keys. It is used below to look up the known keys.
        const keys = Object.keys(issue.inst.shape);
        knownKeys.set(keys.join(), keys);
        return keys.join();
      }
      return explain(issue);
    },
  });
  if (result.success) return { valid: true, value: result.data };

  const violations = result.error.issues.flatMap((issue): Violation[] => {
    const path = [...(issue.path as Path)];
    if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path, message }));
    if (issue.code !== 'unrecognized_keys') return [{ path, message: issue.message }];
    const known = knownKeys.get(issue.message) ?? [];
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `unknown key; ${suggest(key, known)}`,
    }));
  });
  return { valid: false, violations };
}

/** Like `check`, but throws one error that lists every violation. */
export function parse<T>(schema: z.ZodType<T>, input: unknown, subject: string): T {
  const checked = check(schema, input);
  if (!checked.valid) throw invalidInput(subject, checked.violations);
  return checked.value;
}

/** Suggests the closest of `known` if one is close, and otherwise lists them all. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return 'none is allowed here';
  const typed = shorten(word, 100);
  const nearest = closest(typed, known);
  const isNear = distance(typed.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, nearest.length / 3);
  return isNear ? `did you mean "${nearest}"?` : `allowed: ${known.join(', ')}`;
}

const TYPE_NAMES: Record<string, string> = {
  array: 'a list',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  object: 'a mapping',
  record: 'a mapping',
  string: 'text',
};

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type': {
      const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
      return issue.input === undefined
        ? `is required (${expected})`
        : `must be ${expected}, not ${describeType(issue.input)}`;
    }
    case 'invalid_value': {
      const allowed = issue.values.map(String).join(', ');
      if (issue.input === undefined) return `is required (one of ${allowed})`;
      return issue.values.length === 1 ? `must be ${allowed}` : `must be one of ${allowed}`;
    }
    case 'invalid_union':
      return issue.input === undefined ? 'is required' : undefined;
    case 'too_small':
      if (issue.origin === 'string' && issue.minimum === 1) return 'must not be empty';
      return explainBound(issue.origin, issue.inclusive === false ? 'more than' : 'at least', issue.minimum);
    case 'too_big':
      return explainBound(issue.origin, issue.inclusive === false ? 'less than' : 'at most', issue.maximum);
    default:
      return undefined;
  }
}

function explainBound(origin: string, relation: string, bound: number | bigint): string {
  if (origin === 'array') return `must have ${relation} ${bound} ${bound === 1 ? 'item' : 'items'}`;
  if (origin === 'string') return `must have ${relation} ${bound} characters`;
  return `must be ${relation} ${bound}`;
}

function describeType(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (isRecord(value)) return 'a mapping';
  if (typeof value === 'number' && !Number.isInteger(value)) return 'a fraction';
  return typeof value === 'boolean' ? 'a boolean' : (TYPE_NAMES[typeof value] ?? typeof value);
}
