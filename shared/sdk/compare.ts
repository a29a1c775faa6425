/**
 * The three-way diff: what the vendor has, against what the manifest wants, given what was last applied. All three
 * are in the manifest's vocabulary. The rules are each field's `Traits`, which a kind writes as the flags of its
 * mapping, so that one table says where a field lives on the wire and what changing it does.
 */
import { diff } from '../model/diff.ts';
import {
  canonicalJson,
  formatPath,
  isRecord,
  sameJson,
  valueAt,
  withValueAt,
  type Path,
} from '../model/json.ts';
import type { Change } from '../model/plan.ts';
import type { ErasedMapping, Mapping } from './mapping.ts';

export interface Traits {
  /** @default 'in-place' */
  readonly effect: Change['effect'];
  /**
   * It differs only if the manifest has changed it too, or there is no previous spec. For fields that replace the
   * cluster: a rotated secret, or the vendor's own spelling of a value, is no reason to destroy one.
   */
  readonly needsEdit: boolean;
  /**
   * What becomes of the vendor's value when the manifest omits the field.
   * - `clear`: it is a difference.
   * - `keep`: the vendor chooses. A 0 or an empty list in the manifest counts as omitted.
   * - `clear-own-value`: it is a difference only while it is what the previous spec set.
   * - `clear-own-block`: the same, but a block is cleared or kept as a whole.
   * @default 'clear'
   */
  readonly ifOmitted: 'clear' | 'keep' | 'clear-own-value' | 'clear-own-block';
  /** What the field's absence means, on either side. */
  readonly unset: unknown;
  /** What the vendor means by leaving the field out of a block that it returns. A manifest's omission differs from it. */
  readonly implied: unknown;
  /** Returns equal results for values that mean the same. */
  readonly compareAs: (value: unknown) => unknown;
  /** The field is ignored unless this returns true for the wanted block that contains it. */
  readonly appliesIf: (block: unknown) => boolean;
  /** For a map whose keys are the user's: it is one value, and not a block of fields. */
  readonly isWhole: boolean;
  /** For a block whose presence matters, even as `{}`. */
  readonly countsIfEmpty: boolean;
  /** For a list whose order means nothing: items with the same key are compared by their fields' traits. */
  readonly itemKey: (item: unknown) => string;
}

export interface Sides<Block = unknown> {
  readonly observed: Block;
  readonly wanted: Block;
  readonly previous?: Block | undefined;
}

/** A list is always one difference, as vendors replace lists whole. */
export interface Difference {
  readonly path: readonly string[];
  readonly from: unknown;
  readonly to: unknown;
  readonly effect: Change['effect'];
}

export interface Comparison<Block = unknown> {
  /** In the order of the mapping, and then of the data. */
  readonly differences: Difference[];
  /** What is observed, with the wanted value wherever there is nothing to change. */
  readonly current: Block;
}

/**
 * `defaults` are the traits of every field that does not override them, including those that the mapping leaves
 * out. A field that is not on the wire cannot be observed, and never differs.
 */
export function compare<Block, Flags extends Partial<Traits>>(
  mapping: Partial<Mapping<Block, Flags>>,
  sides: Sides<Block>,
  defaults: Partial<Traits> = {},
): Comparison<Block> {
  const fields = mapping as ErasedMapping<Traits>;
  const root = { path: [], fields, traits: defaults, hasPrevious: sides.previous !== undefined };
  return compareField(sides, root) as Comparison<Block>;
}

/** `block`, with each of these changes made. */
export function withDifferences<Block>(block: Block, changes: readonly { path: Path; to: unknown }[]): Block {
  return changes.reduce((changed, { path, to }) => withValueAt(changed, path, to), block);
}

/** For a plan's reader: a map or a block is shown entry by entry, and a list whole unless `byItem` is set. */
export function asChanges(
  differences: readonly Difference[],
  parent: Path = [],
  { byItem = false }: { byItem?: boolean } = {},
): Change[] {
  return differences.flatMap(({ path, from, to, effect }) =>
    byItem || isRecord(from) || isRecord(to)
      ? diff(from, to, () => effect, [...parent, ...path])
      : [{ path: formatPath([...parent, ...path]), from, to, effect }],
  );
}

/** A `compareAs` for a vendor that cannot tell false, 0, "" or an empty list or block from none. */
export function ignoringEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(ignoringEmpty) : undefined;
  if (!isRecord(value)) return value || undefined;
  const members = Object.entries(value)
    .map(([key, member]) => [key, ignoringEmpty(member)])
    .filter(([, member]) => member !== undefined);
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

/** A `compareAs` for a list that is a set. An empty one is the same as none. */
export function inAnyOrder(value: unknown): unknown {
  return ignoringEmpty(Array.isArray(value) ? value.map(canonicalJson).sort() : value);
}

interface Place {
  readonly path: readonly string[];
  readonly fields: ErasedMapping<Traits>;
  readonly traits: Partial<Traits>;
  /** Whether there is a previous spec at all, which may still lack this field. */
  readonly hasPrevious: boolean;
}

function compareField(sides: Sides, place: Place): Comparison {
  const { observed, wanted, previous } = sides;
  const { ifOmitted, isWhole, countsIfEmpty, itemKey, unset, compareAs = (value) => value } = place.traits;
  const isBlock = !isWhole && isRecord(wanted ?? observed);

  if (ifOmitted === 'keep' && isOmitted(wanted)) return verdict(false, sides, place);
  if (itemKey && Array.isArray(observed)) return compareItems(observed, sides, place, itemKey);
  if (
    wanted === undefined &&
    (ifOmitted === 'clear-own-block' || (ifOmitted === 'clear-own-value' && !isBlock))
  ) {
    const isSet = observed !== undefined && (isRecord(observed) || compareAs(observed) !== undefined);
    return verdict(isSet && previous !== undefined && matches(observed, previous, place), sides, place);
  }
  if (countsIfEmpty && isBlock && observed === undefined && sameJson(wanted, {}))
    return verdict(true, sides, place);
  if (isBlock) return compareMembers(sides, place);
  return verdict(!sameJson(compareAs(observed ?? unset), compareAs(wanted ?? unset)), sides, place);
}

function compareMembers({ observed, wanted, previous }: Sides, place: Place): Comparison {
  const names = new Set([place.fields, observed, wanted].filter(isRecord).flatMap(Object.keys));
  const members = [...names].map((name) => {
    const { wire, fields = {}, flags } = place.fields[name] ?? {};
    const traits = { ...place.traits, ...flags };
    const member = { ...place, path: [...place.path, name], fields, traits };
    const sides = {
      observed: valueAt(observed, [name]),
      wanted: valueAt(wanted, [name]),
      previous: valueAt(previous, [name]),
    };
    if (observed !== undefined && sides.wanted !== undefined) sides.observed ??= traits.implied;
    const isIgnored = wire === false || traits.appliesIf?.(wanted) === false;
    return { name, ...(isIgnored ? verdict(false, sides, member) : compareField(sides, member)) };
  });
  const differences = members.flatMap((member) => member.differences);
  if (differences.length === 0) return { differences, current: wanted };
  const current = Object.fromEntries(members.map((member) => [member.name, member.current]));
  return { differences, current: { ...(isRecord(observed) && observed), ...current } };
}

/** The observed items are put in the wanted order, so that a plan shows only what changes. */
function compareItems(observed: unknown[], sides: Sides, place: Place, keyOf: Traits['itemKey']): Comparison {
  const byKey = (list: unknown): Map<string, unknown> =>
    new Map(Array.isArray(list) ? list.map((item: unknown) => [keyOf(item), item]) : []);
  const [wanted, previous] = [byKey(sides.wanted), byKey(sides.previous)];
  const ranks = new Map([...wanted.keys()].map((key, rank) => [key, rank]));
  const rankOf = (item: unknown): number => ranks.get(keyOf(item)) ?? ranks.size;
  const current = observed
    .toSorted((left, right) => rankOf(left) - rankOf(right))
    .map((item) => {
      const key = keyOf(item);
      return compareField({ observed: item, wanted: wanted.get(key), previous: previous.get(key) }, place)
        .current;
    });
  return verdict(!sameJson(current, sides.wanted ?? []), { ...sides, observed: current }, place);
}

function verdict(differs: boolean, { observed, wanted, previous }: Sides, place: Place): Comparison {
  const { effect = 'in-place', needsEdit } = place.traits;
  if (!differs || (needsEdit && place.hasPrevious && matches(previous, wanted, place))) {
    return { differences: [], current: wanted };
  }
  return { differences: [{ path: place.path, from: observed, to: wanted, effect }], current: observed };
}

/** Compares two sides only, by the same traits. */
function matches(observed: unknown, wanted: unknown, place: Place): boolean {
  return compareField({ observed, wanted }, { ...place, hasPrevious: false }).differences.length === 0;
}

function isOmitted(value: unknown): boolean {
  return value === undefined || value === 0 || sameJson(value, []);
}
