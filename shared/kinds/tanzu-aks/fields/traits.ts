/** What the driver knows about a field besides its place on the wire, and the comparison that follows from it. */
import { canonicalJson, isRecord, sameJson, valueAt, type Change, type Path } from '../../../sdk/core.ts';
import { flagsAt, fromWire, type Mapping } from '../../../sdk/mapping.ts';

export interface Traits {
  /** @default 'in-place' */
  readonly effect: Change['effect'];
  /** The vendor fills it in, so a spec that omits it accepts any value. */
  readonly isChosen: boolean;
  /** What its absence means, where that is not simply "nothing". */
  readonly unset: unknown;
  /** Gives equal results for values that mean the same. */
  readonly compareAs: (value: unknown) => unknown;
  /** It is ignored unless this holds of the block that is wanted around it. */
  readonly appliesIf: (block: unknown) => boolean;
}

export interface Difference {
  readonly path: Path;
  readonly from: unknown;
  readonly to: unknown;
  readonly effect: Change['effect'];
}

interface Tree {
  readonly [name: string]: { readonly wire?: string | false; readonly fields?: Tree };
}

interface Leaf extends Partial<Traits> {
  readonly path: Path;
}

/** Every field in which what exists falls short of what is wanted. */
export function differences<Block>(
  mapping: Mapping<Block, Traits>,
  current: Block,
  wanted: Block,
): Difference[] {
  return leavesOf(mapping).flatMap(({ path, effect = 'in-place', isChosen, unset, compareAs, appliesIf }) => {
    const [from, to] = [valueAt(current, path), valueAt(wanted, path)];
    if (appliesIf?.(valueAt(wanted, path.slice(0, -1))) === false) return [];
    if (isChosen && isLeftOpen(to)) return [];
    const [left, right] = [from ?? unset, to ?? unset].map((value) =>
      meaningOf(compareAs ? compareAs(value) : value),
    );
    return sameJson(left, right) ? [] : [{ path, from, to, effect }];
  });
}

export function withDifferences<Block>(
  block: Block,
  changes: readonly Pick<Difference, 'path' | 'to'>[],
): Block {
  return changes.reduce((changed, { path, to }) => withValueAt(changed, path, to) as Block, block);
}

/** Protobuf has several ways of saying nothing: no member, an empty one, a zero, or `*_UNSPECIFIED`. */
export function readFields<Block>(mapping: Mapping<Block, Traits>, wire: unknown): Block {
  const block = fromWire(mapping, wire);
  const values = leavesOf(mapping).flatMap(({ path, unset }) => {
    const value = valueAt(block, path);
    const isAbsent =
      value === '' || isLeftOpen(value) || (typeof value === 'string' && /^[A-Z_]+_UNSPECIFIED$/.test(value));
    const hasBlock = valueAt(block, path.slice(0, -1)) !== undefined;
    const to = isAbsent ? unset : value;
    return hasBlock && to !== undefined ? [{ path, to }] : [];
  });
  return withDifferences({} as Block, values);
}

export function inAnyOrder(value: unknown): unknown {
  return Array.isArray(value) ? value.map(canonicalJson).sort() : value;
}

/** Azure changes the case of ids, sizes and regions. */
export function inAnyCase(value: unknown): unknown {
  return typeof value === 'string' ? value.toLowerCase().replaceAll(' ', '') : value;
}

function leavesOf<Block>(
  mapping: Mapping<Block, Traits>,
  tree: Tree = mapping as Tree,
  parent: Path = [],
): Leaf[] {
  return Object.entries(tree).flatMap(([name, { wire, fields }]) => {
    const path = [...parent, name];
    if (wire === false) return [];
    return fields ? leavesOf(mapping, fields, path) : [{ path, ...flagsAt(mapping, path) }];
  });
}

function isLeftOpen(value: unknown): boolean {
  return value === undefined || value === 0 || (Array.isArray(value) && value.length === 0);
}

/** The wire cannot tell false, zero or empty from absent. */
function meaningOf(value: unknown): unknown {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0) ? undefined : value;
}

function withValueAt(target: unknown, [key, ...deeper]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const block = isRecord(target) ? target : {};
  return { ...block, [key]: withValueAt(block[key], deeper, value) };
}
