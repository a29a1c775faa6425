/** A document as it was written: each value knows where it stands in the file, and how it was spelled. */
import type { Path } from '../../shared/model/json.ts';

export type Tree = Scalar | List | Mapping;

export interface Scalar {
  readonly type: 'scalar';
  readonly offset: number;
  readonly value: unknown;
  /** `1.30`, where the value is 1.3. */
  readonly spelling: string;
}

export interface List {
  readonly type: 'list';
  readonly offset: number;
  readonly items: readonly Tree[];
}

export interface Mapping {
  readonly type: 'mapping';
  readonly offset: number;
  readonly entries: ReadonlyMap<string, Entry>;
}

export interface Entry {
  /** Where the key stands. */
  readonly offset: number;
  readonly value: Tree;
}

/** Something wrong at one place in a file. The message never quotes the file. */
export interface Flaw {
  readonly offset: number;
  readonly path: Path;
  readonly message: string;
}

export function valueOf(tree: Tree): unknown {
  if (tree.type === 'scalar') return tree.value;
  if (tree.type === 'list') return tree.items.map(valueOf);
  return Object.fromEntries([...tree.entries].map(([key, { value }]) => [key, valueOf(value)]));
}

export function heightOf(tree: Tree): number {
  if (tree.type === 'scalar') return 0;
  const children = tree.type === 'list' ? tree.items : [...tree.entries.values()].map(({ value }) => value);
  return 1 + children.reduce((height, child) => Math.max(height, heightOf(child)), 0);
}

/** What stands at `path`. For something that is missing, the offset is that of its nearest parent. */
export function locate(tree: Tree, path: Path, offset = tree.offset): { offset: number; found?: Tree } {
  const [key, ...rest] = path;
  if (key === undefined) return { offset, found: tree };

  const item = tree.type === 'list' ? tree.items[Number(key)] : undefined;
  if (item) return locate(item, rest);
  const entry = tree.type === 'mapping' ? tree.entries.get(String(key)) : undefined;
  return entry ? locate(entry.value, rest, entry.offset) : { offset };
}
