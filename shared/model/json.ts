// oxlint-disable-next-line typescript/triple-slash-reference -- every tsconfig that reaches this file needs it
/// <reference path="./ramda.d.ts" />
import assocPath from 'ramda/es/assocPath';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json | undefined };

/** Keys and list positions leading to a value. */
export type Path = readonly (string | number)[];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return (
    JSON.stringify(value, (_key, item: unknown) =>
      isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
    ) ?? 'undefined'
  );
}

/** Deep equality as JSON sees it: key order and undefined members do not count. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  // A changed copy shares most members with its original, and those need no serializing.
  if (!isRecord(left) || !isRecord(right) || 'toJSON' in left || 'toJSON' in right)
    return canonicalJson(left) === canonicalJson(right);
  return Object.keys({ ...left, ...right }).every((key) =>
    sameJson(valueAt(left, [key]), valueAt(right, [key])),
  );
}

export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (parent, key) =>
      typeof parent === 'object' && parent !== null && Object.hasOwn(parent, key)
        ? (parent as Record<string, unknown>)[key]
        : undefined,
    value,
  );
}

/**
 * A copy of `target` with `value` at `path`. Missing levels are made: a list for a number, a mapping for a string.
 * Any key is data, `constructor` and `"0"` included, except `__proto__`, which throws.
 */
export function withValueAt<T>(target: T, path: Path, value: unknown): T {
  if (path.includes('__proto__')) throw new Error(`${formatPath(path)} cannot be set.`);
  return assocPath(path, value, target);
}

/** Spells a path as people write it: `spec.workers[0].count`. */
export function formatPath(path: Path): string {
  return path
    .map((key, index) => {
      if (typeof key === 'number') return `[${key}]`;
      if (!/^[\w-]+$/.test(key)) return `[${JSON.stringify(key)}]`;
      return index === 0 ? key : `.${key}`;
    })
    .join('');
}

/** A copy of `value` with every string in it rewritten. Keys stay as they are. */
export function mapStrings<T>(value: T, rewrite: (text: string, path: Path) => string, path: Path = []): T {
  if (typeof value === 'string') return rewrite(value, path) as T;
  if (Array.isArray(value)) {
    return value.map((item: unknown, index) => mapStrings(item, rewrite, [...path, index])) as T;
  }
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapStrings(item, rewrite, [...path, key])]),
  ) as T;
}

export function stringsIn(value: unknown): { path: Path; text: string }[] {
  const found: { path: Path; text: string }[] = [];
  function visit(item: unknown, path: Path): void {
    if (typeof item === 'string') found.push({ path, text: item });
    else if (Array.isArray(item)) item.forEach((each, index) => visit(each, [...path, index]));
    else if (isRecord(item)) for (const key of Object.keys(item)) visit(item[key], [...path, key]);
  }
  visit(value, []);
  return found;
}

/** `value`, with whatever it leaves out taken from `fallback`. Lists are not merged. */
export function withFallback<T>(value: T, fallback: unknown): T {
  if (value === undefined) return fallback as T;
  if (!isRecord(value) || !isRecord(fallback)) return value;
  const keys = new Set([...Object.keys(value), ...Object.keys(fallback)]);
  return Object.fromEntries(
    [...keys].map((key) => [key, withFallback(valueAt(value, [key]), valueAt(fallback, [key]))]),
  ) as T;
}
