/** Comparing what CAST AI holds with what a spec asks for, both in the spec's words. */
import type * as z from 'zod';
import { diff, isRecord, sameJson, valueAt, type Change, type Path } from '../../../sdk/core.ts';

/** Their keys are the user's, so a key too many is a difference, and so is a missing one whose value is empty. */
const MAPS: Path = ['tags', 'custom_labels'];
/** Its absence means true. */
const ON_BY_DEFAULT = 'consider_anti_affinity';

/**
 * What the spec leaves unset is CAST AI's to choose, unless it still holds what the previous spec set. Outside
 * maps, CAST AI does not tell an empty value from an absent one, so neither does this.
 */
export function differences(live: unknown, wanted: unknown, previous: unknown, path: Path): Change[] {
  const whole: Change[] = diff(live, wanted, () => 'in-place', path);
  if (wanted === undefined) return lingers(live, previous, path) ? whole : [];
  if (isMap(path)) return sameJson(live ?? {}, wanted) ? [] : whole;
  if (isOnByDefault(path)) return (live ?? true) === wanted ? [] : whole;
  if (!isRecord(wanted)) return isAlike(live, wanted) ? [] : whole;

  const keys = new Set([wanted, previous].filter(isRecord).flatMap(Object.keys));
  // A block such as `public_ip: {}` means something by being there.
  if (live === undefined && Object.keys(wanted).length === 0) return whole;
  return [...keys].flatMap((key) =>
    differences(valueAt(live, [key]), wanted[key], valueAt(previous, [key]), [...path, key]),
  );
}

/** `live` once those differences are put right. What they leave out stays as it is. */
export function reconciled(live: unknown, wanted: unknown, previous: unknown, path: Path): unknown {
  if (wanted === undefined) return lingers(live, previous, path) ? undefined : live;
  if (!isRecord(wanted) || isMap(path)) return wanted;
  const keys = new Set([live, wanted].filter(isRecord).flatMap(Object.keys));
  return Object.fromEntries(
    [...keys].map((key) => [
      key,
      reconciled(valueAt(live, [key]), wanted[key], valueAt(previous, [key]), [...path, key]),
    ]),
  );
}

/** What CAST AI holds as a part of a spec, or undefined if no spec could say it. */
export function asSpec<T>(schema: z.ZodType<T>, live: unknown): T | undefined {
  // It writes "unset" as "" or as 0, but 0 can also be meant.
  return (
    schema.safeParse(dropping([''], live ?? {})).data ?? schema.safeParse(dropping(['', 0], live ?? {})).data
  );
}

/** Equal, but for empty values. */
export function isAlike(left: unknown, right: unknown): boolean {
  return sameJson(tidied(left), tidied(right));
}

function lingers(live: unknown, previous: unknown, path: Path): boolean {
  if (previous === undefined || live === undefined) return false;
  const isSet = isRecord(live) || isOnByDefault(path) || tidied(live) !== undefined;
  return isSet && differences(live, previous, undefined, path).length === 0;
}

/** The first two steps of a path are a collection and the user's key for an entry, which may be any word. */
function fieldAt(path: Path): Path[number] {
  return path.slice(2).at(-1) ?? '';
}

function isMap(path: Path): boolean {
  return MAPS.includes(fieldAt(path));
}

function isOnByDefault(path: Path): boolean {
  return fieldAt(path) === ON_BY_DEFAULT;
}

function dropping(blanks: unknown[], value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => dropping(blanks, item));
  if (!isRecord(value)) return value;
  const members = Object.entries(value).filter(([, item]) => item !== undefined && !blanks.includes(item));
  return Object.fromEntries(
    members.map(([key, item]) => [key, MAPS.includes(key) ? item : dropping(blanks, item)]),
  );
}

function tidied(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(tidied) : undefined;
  if (!isRecord(value)) return value || undefined;
  const entries = Object.entries(value).filter(([, item]) => tidied(item) !== undefined);
  return entries.length > 0
    ? Object.fromEntries(entries.map(([key, item]) => [key, tidied(item)]))
    : undefined;
}
