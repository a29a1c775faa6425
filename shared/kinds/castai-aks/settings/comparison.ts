/** Comparing what CAST AI holds with what a spec asks for, and working the differences into an update. */
import type * as z from 'zod';
import { compare, ignoringEmpty, type Difference, type Sides, type Traits } from '../../../sdk/compare.ts';
import { formatPath, isRecord, sameJson, valueAt, type Change, type Path } from '../../../sdk/core.ts';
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
function isAlike(left: unknown, right: unknown): boolean {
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

interface Rewritten {
  readonly value: unknown;
  /** The values that Slipway has no field for, and that go with the block or list item around them. */
  readonly losses: Change[];
}

/**
 * An update replaces a whole entry, so its body is the live entry with Slipway's edits made to it. All three are in
 * CAST AI's form. `known` is the part of `live` that Slipway has fields for, and `next` replaces it.
 */
export function rewritten(live: unknown, known: unknown, next: unknown, path: Path): Rewritten {
  if (sameJson(known, next)) return { value: live, losses: [] };
  if (Array.isArray(live) && Array.isArray(known) && Array.isArray(next))
    return rewrittenList(live, known, next, path);
  if (next === undefined) return { value: undefined, losses: unknownIn(live, known, path) };
  if (!isRecord(next)) return { value: next, losses: [] };

  const keys = new Set([live, next].filter(isRecord).flatMap(Object.keys));
  const members = [...keys].map((key) => ({
    key,
    ...rewritten(valueAt(live, [key]), valueAt(known, [key]), valueAt(next, [key]), [...path, key]),
  }));
  return {
    value: Object.fromEntries(
      members.flatMap(({ key, value }) => (value === undefined ? [] : [[key, value]])),
    ),
    losses: members.flatMap(({ losses }) => losses),
  };
}

/** Items have no names. One that is unchanged stays whole, wherever it moves, and any other is replaced. */
function rewrittenList(live: unknown[], known: unknown[], next: unknown[], path: Path): Rewritten {
  const unmatched = new Set(known.keys());
  const value = next.map((item) => {
    const index = [...unmatched].find((candidate) => isAlike(known[candidate], item));
    if (index === undefined) return item;
    unmatched.delete(index);
    return live[index];
  });
  return {
    value,
    losses: [...unmatched].flatMap((index) => unknownIn(live[index], known[index], [...path, index])),
  };
}

function unknownIn(live: unknown, known: unknown, path: Path): Change[] {
  if (known === undefined)
    return isAlike(live, undefined) ? [] : [{ path: formatPath(path), from: live, effect: 'in-place' }];
  const keys: Path = Array.isArray(live) ? [...live.keys()] : Object.keys(isRecord(live) ? live : {});
  return keys.flatMap((key) => unknownIn(valueAt(live, [key]), valueAt(known, [key]), [...path, key]));
}
