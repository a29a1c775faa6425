/** Checks the yaml library's nodes before it converts them, and finds the node behind a converted value. */
import { isAlias, isMap, isScalar, isSeq, Scalar, type Alias, type ParsedNode, type YAMLMap } from 'yaml';
import type { Path } from '../../shared/model/json.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { NOT_TEXT, UNDECODED } from './files.ts';
import { tooDeep, tooLarge } from './limits.ts';
import type { Flaw } from './syntax.ts';

type Pair = YAMLMap.Parsed['items'][number];

/**
 * Removes and reports whatever the library would throw on or silently accept, and puts anchored nodes in
 * place of their aliases. An alias counts at its full size, so a file that would blow up is refused before
 * it does. One checker serves one file.
 */
export function nodeChecker(
  maxBytes: number,
  onFlaw: (flaw: Flaw) => void,
): (root: ParsedNode) => ParsedNode {
  const anchors = new Map<string, ParsedNode>();
  let fileBytes = 0;
  let documentBytes = 0;
  let flaws = 0;
  /** Another document may use one of these, and must not pass for valid. */
  const flawedAnchors = new Set<ParsedNode>();

  function report(flaw: Flaw): void {
    flaws += 1;
    onFlaw(flaw);
  }

  function checkNode(node: ParsedNode, path: Path): ParsedNode {
    if (isAlias(node)) return resolveAlias(node, path);
    const [offset] = node.range;
    const flawsBefore = flaws;
    count(node, path.length, offset);
    if (isScalar(node) && node.source.includes(UNDECODED)) report({ offset, path, message: NOT_TEXT });
    if (isSeq(node)) node.items = node.items.map((item, index) => checkNode(item, [...path, index]));
    if (isMap(node)) node.items = checkPairs(node, path);
    if (node.anchor) anchors.set(node.anchor, node);
    if (node.anchor && flaws > flawsBefore) flawedAnchors.add(node);
    return node;
  }

  function checkPairs({ items }: YAMLMap.Parsed, path: Path): Pair[] {
    const names = new Set<string>();
    return items.filter((pair) => {
      const key = checkNode(pair.key, path);
      const refuse = (at: Path, message: string): false => {
        report({ offset: key.range[0], path: at, message });
        return false;
      };
      if (!isScalar(key))
        return refuse(path, 'has a key that is not text; is a {{ template }} left unfilled?');
      if (isMerge(pair)) {
        pair.value &&= checkNode(pair.value, path);
        return mergeSources(pair).every(isMap) || refuse(path, '<< can only merge mappings');
      }
      const name = key.source;
      pair.key = scalarAt(key, name);
      pair.value &&= checkNode(pair.value, [...path, name]);
      if (names.has(name)) return refuse([...path, name], 'is given twice; keep one');
      names.add(name);
      return true;
    });
  }

  function resolveAlias(alias: Alias.Parsed, path: Path): ParsedNode {
    const [offset] = alias.range;
    const anchored = anchors.get(alias.source);
    if (anchored) countAgain(anchored, path.length, offset);
    else {
      const message = 'is an alias with no finished anchor above it; quote text that starts with "*"';
      report({ offset, path, message });
    }
    if (anchored && flawedAnchors.has(anchored))
      report({ offset, path, message: 'is an alias of a value that has a problem' });
    return anchored ?? scalarAt(alias, null);
  }

  function countAgain(node: ParsedNode, depth: number, offset: number): void {
    count(node, depth, offset);
    const pairs = isMap(node) ? node.items : [];
    for (const child of isSeq(node) ? node.items : pairs.flatMap(({ key, value }) => [key, value]))
      if (child) countAgain(child, depth + 1, offset);
  }

  function count(node: ParsedNode, depth: number, offset: number): void {
    const bytes = isScalar(node) ? node.source.length + 1 : 2;
    documentBytes += bytes;
    fileBytes += bytes;
    if (documentBytes > maxBytes) throw tooLarge(offset, 'document', maxBytes);
    if (fileBytes > LIMITS.manifestFileBytes) throw tooLarge(offset, 'file', LIMITS.manifestFileBytes);
    if (!isScalar(node) && depth >= LIMITS.nesting) throw tooDeep(offset);
  }

  return (root) => {
    documentBytes = 0;
    return checkNode(root, []);
  };
}

/** Where `path` is written, and its node. For something that is missing, the offset of its nearest parent. */
export function locate(
  node: ParsedNode | null,
  path: Path,
  offset: number,
): { offset: number; node?: ParsedNode | null } {
  const [key, ...rest] = path;
  if (key === undefined) return { offset, node };
  if (isSeq(node)) {
    // A block may be written as a list of one.
    if (typeof key === 'string') return locate(node.items[0] ?? null, path, offset);
    const item = node.items[key];
    return item ? locate(item, rest, item.range[0]) : { offset };
  }
  const pair = pairNamed(node, String(key));
  return pair ? locate(pair.value, rest, pair.key.range[0]) : { offset };
}

/** Searching a large mapping once for each of its keys would take quadratic time. */
const PAIRS_BY_KEY = new WeakMap<YAMLMap.Parsed, Map<unknown, Pair>>();

function pairNamed(node: ParsedNode | null, name: string): Pair | undefined {
  if (!isMap(node)) return undefined;
  const own = PAIRS_BY_KEY.get(node) ?? new Map(node.items.map((pair) => [pair.key.toJSON(), pair]));
  PAIRS_BY_KEY.set(node, own);
  if (own.has(name)) return own.get(name);
  const merged = node.items.filter(isMerge).flatMap(mergeSources);
  return merged.map((source) => pairNamed(source, name)).find(Boolean);
}

/** The library parses a `<<` key to a symbol. */
function isMerge({ key }: Pair): boolean {
  return isScalar(key) && typeof key.value === 'symbol';
}

function mergeSources({ value }: Pair): (ParsedNode | null)[] {
  return isSeq(value) ? value.items : [value];
}

/** A scalar in the place of `node`. Its type keeps the text "<<" from being read as a merge key. */
function scalarAt({ range }: ParsedNode, value: string | null): ParsedNode {
  const scalar = new Scalar(value) as Scalar.Parsed;
  return Object.assign(scalar, { range, source: value ?? '', type: Scalar.QUOTE_DOUBLE });
}
