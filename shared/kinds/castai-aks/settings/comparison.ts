/** Comparing what CAST AI holds with what a spec asks for, both in the spec's words. */
import type * as z from 'zod';
import { diff } from '../../../model/diff.ts';
import { isRecord, sameJson, valueAt, type Path } from '../../../model/json.ts';
import type { Change } from '../../../model/plan.ts';

/** Their keys are the user's, so a key too many is a difference. */
const MAPS: Path = ['tags', 'custom_labels'];

/**
 * What the spec leaves unset is CAST AI's to choose, unless it still holds what the previous spec set. CAST AI
 * does not tell an empty value from an absent one, so neither does this.
 */
export function differences(live: unknown, wanted: unknown, previous: unknown, path: Path): Change[] {
  const whole: Change[] = diff(live, wanted, () => 'in-place', path);
  if (wanted === undefined) {
    const lingers =
      previous !== undefined &&
      live !== undefined &&
      differences(live, previous, undefined, path).length === 0;
    return lingers && (isRecord(live) || tidied(live) !== undefined) ? whole : [];
  }
  if (!isRecord(wanted) || MAPS.includes(path.at(-1) ?? ''))
    return sameJson(tidied(live), tidied(wanted)) ? [] : whole;

  const keys = new Set([wanted, previous].filter(isRecord).flatMap(Object.keys));
  // A block such as `public_ip: {}` means something by being there.
  if (live === undefined && Object.keys(wanted).length === 0) return whole;
  return [...keys].flatMap((key) =>
    differences(valueAt(live, [key]), wanted[key], valueAt(previous, [key]), [...path, key]),
  );
}

/** What CAST AI holds as a part of a spec, or undefined if no spec could say it. */
export function asSpec<T>(schema: z.ZodType<T>, live: unknown): T | undefined {
  const dropping = (...blanks: unknown[]): T | undefined =>
    schema.safeParse(
      JSON.parse(
        JSON.stringify(live ?? {}, (_key, value: unknown) => (blanks.includes(value) ? undefined : value)),
      ),
    ).data;
  // It writes "unset" as "" or as 0, but 0 can also be meant.
  return dropping('') ?? dropping('', 0);
}

function tidied(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(tidied) : undefined;
  if (!isRecord(value)) return value || undefined;
  const entries = Object.entries(value).filter(([, item]) => tidied(item) !== undefined);
  return entries.length > 0
    ? Object.fromEntries(entries.map(([key, item]) => [key, tidied(item)]))
    : undefined;
}
