/** Comparing what CAST AI holds with what a spec asks for, both in the spec's vocabulary. */
import type * as z from 'zod';
import { compare, ignoringEmpty, type Difference, type Sides, type Traits } from '../../../sdk/compare.ts';
import { isRecord, sameJson } from '../../../sdk/core.ts';
import type { Mapping } from '../../../sdk/mapping.ts';

/**
 * What the spec leaves unset is CAST AI's to choose, unless it still holds what the previous spec set. CAST AI does
 * not tell an empty value from an absent one, but a block such as `public_ip: {}` means something by being there.
 */
const DEFAULT_TRAITS = {
  ifOmitted: 'clear-own-block',
  compareAs: ignoringEmpty,
  countsIfEmpty: true,
} as const;

/** Its keys are the user's, so a key too many is a difference, and so is a missing one whose value is empty. */
export const USER_MAP = { flags: { isWhole: true, compareAs: (map: unknown) => map ?? {} } };
const USER_MAP_FIELDS = ['tags', 'custom_labels'];

export function differences<Block>(mapping: Mapping<Block, Traits>, sides: Sides): Difference[] {
  return compare(mapping, sides as Sides<Block>, DEFAULT_TRAITS).differences;
}

/** Equal, but for empty values. */
export function isAlike(left: unknown, right: unknown): boolean {
  return sameJson(ignoringEmpty(left), ignoringEmpty(right));
}

/** What CAST AI holds as a part of a spec, or undefined if no spec could say it. */
export function asSpec<T>(schema: z.ZodType<T>, live: unknown): T | undefined {
  // It writes "unset" as "" or as 0, but 0 can also be meant.
  return (
    schema.safeParse(dropping([''], live ?? {})).data ?? schema.safeParse(dropping(['', 0], live ?? {})).data
  );
}

function dropping(blanks: unknown[], value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => dropping(blanks, item));
  if (!isRecord(value)) return value;
  const members = Object.entries(value).filter(([, item]) => item !== undefined && !blanks.includes(item));
  return Object.fromEntries(
    members.map(([key, item]) => [key, USER_MAP_FIELDS.includes(key) ? item : dropping(blanks, item)]),
  );
}
