/**
 * Reads a document the way its schema means it. YAML guesses types from spelling, so `1.30` is a number and
 * `"2"` is text. Wherever the schema objects and only one reading is possible, that reading is taken.
 */
import type * as z from 'zod';
import { formatPath, type Path } from '../../shared/model/json.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { valueOf, type Entry, type Scalar, type Tree } from './tree.ts';

/** The types that the schema wanted, by the path at which it found something else. */
type Wishes = Map<string, Set<string>>;

const NUMBER = /^[-+]?\d+(\.\d+)?$/;
const TRUE = /^(true|yes|on)$/i;
const FALSE = /^(false|no|off)$/i;

export function repair(tree: Tree, schema: z.ZodType): Tree {
  let repaired = tree;
  // Unwrapping a block shows the schema what is inside it, so each level may take a round of its own.
  for (let round = 0; round <= LIMITS.nesting; round += 1) {
    const issues = schema.safeParse(valueOf(repaired)).error?.issues;
    const next = issues ? rewrite(repaired, [], collectWishes(issues)) : repaired;
    if (next === repaired) break;
    repaired = next;
  }
  return repaired;
}

/** Why a value that is still refused could not be repaired, where the schema's own message does not say. */
export function ambiguityOf(tree: Tree | undefined, message: string): string | undefined {
  if (tree?.type === 'list' && message.startsWith('must be a mapping')) {
    return tree.items.length > 1 ? 'this block may appear only once' : undefined;
  }
  if (tree?.type === 'scalar' && /^must be a (whole )?number, not text/.test(message)) {
    return 'write digits only, with no separator or unit, and a dot for decimals';
  }
  return undefined;
}

function collectWishes(
  issues: readonly z.core.$ZodIssue[],
  base: Path = [],
  wishes: Wishes = new Map(),
): Wishes {
  for (const issue of issues) {
    const path = [...base, ...(issue.path as Path)];
    const key = formatPath(path);
    const types = wishes.get(key) ?? new Set();
    wishes.set(key, types);
    if (issue.code === 'invalid_type') types.add(issue.expected);
    if (issue.code === 'invalid_value') for (const value of issue.values) types.add(typeof value);
    if (issue.code === 'invalid_union') collectWishes(issue.errors.flat(), path, wishes);
  }
  return wishes;
}

/** Answers the very same tree when there is nothing to repair in it. */
function rewrite(tree: Tree, path: Path, wishes: Wishes): Tree {
  const wanted = wishes.get(formatPath(path));
  if (tree.type === 'scalar') return wanted ? reread(tree, wanted) : tree;

  if (tree.type === 'list') {
    const [first, second] = tree.items;
    if (wantsBlock(wanted) && first?.type === 'mapping' && !second) return first;
    const items = tree.items.map((item, index) => rewrite(item, [...path, index], wishes));
    return items.every((item, index) => item === tree.items[index]) ? tree : { ...tree, items };
  }

  const entries = new Map<string, Entry>();
  for (const [key, { offset, value }] of tree.entries) {
    const inner = [...path, key];
    if (standsForAbsence(value, wishes.get(formatPath(inner)))) continue;
    entries.set(key, { offset, value: rewrite(value, inner, wishes) });
  }
  const isSame = [...tree.entries].every(([key, { value }]) => entries.get(key)?.value === value);
  return isSame ? tree : { ...tree, entries };
}

function reread(scalar: Scalar, wanted: ReadonlySet<string>): Scalar {
  const { value, spelling } = scalar;
  if (value === null) return scalar;
  if (typeof value !== 'string') return wanted.has('string') ? { ...scalar, value: spelling } : scalar;

  const text = value.trim();
  if (wanted.has('number') && NUMBER.test(text)) return { ...scalar, value: Number(text) };
  if (wanted.has('boolean') && (TRUE.test(text) || FALSE.test(text))) {
    return { ...scalar, value: TRUE.test(text) };
  }
  return scalar;
}

/** A key with nothing after it, or Terraform's `[]` for a block that is not there. */
function standsForAbsence(tree: Tree, wanted: ReadonlySet<string> | undefined): boolean {
  if (tree.type === 'scalar') return tree.value === null && wanted !== undefined;
  return tree.type === 'list' && tree.items.length === 0 && wantsBlock(wanted);
}

function wantsBlock(wanted: ReadonlySet<string> | undefined): boolean {
  return wanted !== undefined && (wanted.has('object') || wanted.has('record'));
}
