import { isAlias, isMap, isScalar, isSeq, type Alias, type ParsedNode, type YAMLMap } from 'yaml';
import type { Path } from '../../shared/model/json.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { documentTooLarge, fileTooLarge, tooDeep } from './limits.ts';
import { heightOf, type Entry, type Flaw, type Mapping, type Scalar, type Tree } from './tree.ts';

/**
 * Turns one file's YAML nodes into trees, resolving aliases and merge keys. An alias shares its anchor's
 * tree but is charged its full size, so a file that would blow up is refused before it does.
 */
export class TreeBuilder {
  readonly #maxBytes: number;
  readonly #anchors = new Map<string, { tree: Tree; bytes: number }>();
  #flaws: Flaw[] = [];
  #fileBytes = 0;
  #documentBytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  build(node: ParsedNode): { tree: Tree; flaws: Flaw[] } {
    this.#flaws = [];
    this.#documentBytes = 0;
    return { tree: this.#node(node, []), flaws: this.#flaws };
  }

  #node(node: ParsedNode, path: Path): Tree {
    if (isAlias(node)) return this.#alias(node, path);
    const bytesBefore = this.#fileBytes;
    const tree = this.#contents(node, path);
    if (node.anchor) this.#anchors.set(node.anchor, { tree, bytes: this.#fileBytes - bytesBefore });
    return tree;
  }

  #contents(node: Exclude<ParsedNode, Alias.Parsed>, path: Path): Tree {
    const [offset] = node.range;
    if (isScalar(node)) {
      this.#charge(node.source.length + 1, offset);
      // The decoder's stand-in for a byte it could not read. In a comment it does no harm.
      if (node.source.includes('\uFFFD')) this.#report(offset, path, 'is not UTF-8; save the file as UTF-8');
      return { type: 'scalar', offset, value: node.value, spelling: node.source };
    }
    this.#charge(2, offset);
    if (path.length >= LIMITS.nesting) throw tooDeep(offset);
    if (isMap(node)) return this.#mapping(node, path);
    const items = isSeq(node) ? node.items.map((item, index) => this.#node(item, [...path, index])) : [];
    return { type: 'list', offset, items };
  }

  #mapping(node: YAMLMap.Parsed, path: Path): Mapping {
    const entries = new Map<string, Entry>();
    const merged: Mapping[] = [];
    for (const pair of node.items) {
      const key = this.#node(pair.key, path);
      const { offset } = key;
      if (key.type !== 'scalar') {
        this.#report(offset, path, 'has a key that is not text; is a {{ template }} left unfilled?');
        continue;
      }
      const name = key.spelling;
      const isMerge = name === '<<';
      const value = pair.value ? this.#node(pair.value, isMerge ? path : [...path, name]) : emptyAt(offset);
      if (isMerge) merged.push(...this.#mergeSources(value, offset, path));
      else if (entries.has(name)) this.#report(offset, [...path, name], 'is given twice; keep one');
      else entries.set(name, { offset, value });
    }
    // A mapping's own keys win over merged ones, and an earlier source over a later one.
    for (const [name, entry] of merged.flatMap((source) => [...source.entries])) {
      if (!entries.has(name)) entries.set(name, entry);
    }
    return { type: 'mapping', offset: node.range[0], entries };
  }

  #mergeSources(value: Tree, offset: number, path: Path): Mapping[] {
    const sources = value.type === 'list' ? value.items : [value];
    const mappings = sources.filter((source) => source.type === 'mapping');
    if (mappings.length < sources.length) this.#report(offset, path, '<< can only merge mappings');
    return mappings;
  }

  #alias({ source, range: [offset] }: Alias.Parsed, path: Path): Tree {
    const anchor = this.#anchors.get(source);
    if (!anchor) {
      this.#report(
        offset,
        path,
        'is an alias with no finished anchor above it; quote text that starts with "*"',
      );
      return emptyAt(offset);
    }
    this.#charge(anchor.bytes, offset);
    if (path.length + heightOf(anchor.tree) > LIMITS.nesting) throw tooDeep(offset);
    return anchor.tree;
  }

  #charge(bytes: number, offset: number): void {
    this.#documentBytes += bytes;
    this.#fileBytes += bytes;
    if (this.#documentBytes > this.#maxBytes) throw documentTooLarge(offset, this.#maxBytes);
    if (this.#fileBytes > LIMITS.manifestFileBytes) throw fileTooLarge(offset);
  }

  #report(offset: number, path: Path, message: string): void {
    this.#flaws.push({ offset, path, message });
  }
}

function emptyAt(offset: number): Scalar {
  return { type: 'scalar', offset, value: null, spelling: '' };
}
