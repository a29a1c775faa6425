/** Evaluates what the parser leaves as text. An expression that cannot be resolved becomes an `Unknown`. */
import type { TFExpressionSyntaxTree as Syntax } from '@cdktn/hcl2json';
import { isRecord, type Path } from '../../../shared/model/json.ts';
import { LIMITS } from '../../../shared/model/limits.ts';
import { Unknown } from '../../../shared/model/source.ts';
import { loadParser, parseValue, type HclFile } from './files.ts';
import { FUNCTIONS, OPERATORS } from './functions.ts';
import { commonType, typed } from './types.ts';
import { asBoolean, asText, entriesOf, known, memberOf, plain, Unresolved } from './values.ts';

type Node = Syntax.ExpressionType;
type Loop = Syntax.ForExpressionMeta;

export interface Scope {
  readonly file: HclFile;
  /** `each`, `count`, and the variables of loops. */
  readonly bound: ReadonlyMap<string, unknown>;
  /** The value of `var.NAME`, `local.NAME` or `path.NAME`. */
  lookUp(root: string, name: string): Promise<unknown>;
  readFile(path: string): Promise<string>;
}

export function binding(scope: Scope, ...values: [name: string, value: unknown][]): Scope {
  return { ...scope, bound: new Map([...scope.bound, ...values]) };
}

/** `written` is a part of the parser's JSON, at `path` in the scope's file. */
export async function evaluate(written: unknown, scope: Scope, path: Path): Promise<unknown> {
  if (Array.isArray(written))
    return mapInOrder(written, (item: unknown, index) => evaluate(item, scope, [...path, index]));
  try {
    if (typeof written === 'string') return known(await template(written, scope, path));
    if (!isRecord(written)) return written;
    const entries = await mapInOrder(Object.entries(written), async ([key, value]) => [
      asText(plain(await template(key, scope, path))),
      await evaluate(value, scope, [...path, key]),
    ]);
    return Object.fromEntries(entries);
  } catch (error) {
    if (!(error instanceof Unresolved)) throw error;
    const source = typeof written === 'string' ? /^\$\{(.+)\}$/s.exec(written)?.[1] : undefined;
    return error.at(scope.file.placeOf(path, source));
  }
}

/** Sequential, so that a request for a value that is still being evaluated always means a cycle. */
export async function mapInOrder<Item, Result>(
  items: readonly Item[],
  work: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [index, item] of items.entries()) results.push(await work(item, index));
  return results;
}

async function template(text: string, scope: Scope, path: Path): Promise<unknown> {
  const marks = /\$\$\{|%%\{|\$\{|%\{/g;
  let [result, from] = ['', 0];
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    result += text.slice(from, mark.index);
    if (mark[0] === '%{') throw new Unresolved('uses a %{ } directive, which is not evaluated');
    if (mark[0] === '${') {
      const end = closingBrace(text, marks.lastIndex);
      const value = await expression(await parseExpression(text.slice(marks.lastIndex, end)), scope, path);
      if (mark.index === 0 && end === text.length - 1) return value;
      result += asText(value);
      marks.lastIndex = end + 1;
    } else {
      result += mark[0].slice(1);
    }
    from = marks.lastIndex;
    if (result.length > LIMITS.manifestBytes) throw new Unresolved('is longer than a manifest may be');
  }
  return result + text.slice(from);
}

/** The `}` that ends the interpolation that begins at `start`. */
function closingBrace(text: string, start: number): number {
  const open = ['{'];
  const tokens = /\\.|\$\$\{|\$\{|#.*|\/\/.*|["{}]/g;
  tokens.lastIndex = start;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    if (open.at(-1) === '"') {
      if (token === '"') open.pop();
      else if (token === '${') open.push('{');
      else if (/^[#/]/.test(token)) tokens.lastIndex = match.index + 1;
    } else if (token === '}') open.pop();
    else if (token === '"' || token.endsWith('{')) open.push(token.slice(-1));
    if (open.length === 0) return match.index;
  }
  throw unsupported();
}

/** Every instance of a block has the same expressions, and a call of the parser is slow. */
const PARSED = new Map<string, Node>();

async function parseExpression(source: string): Promise<Node> {
  const earlier = PARSED.get(source);
  if (earlier) return earlier;
  const { getExpressionAst } = await loadParser();
  const root = await getExpressionAst('file', `"\${${source}\n}"`).catch(() => undefined);
  const node = root?.children[0];
  if (!node) throw unsupported();
  PARSED.set(source, node);
  return node;
}

async function expression(node: Node, scope: Scope, path: Path): Promise<unknown> {
  const child = (index: number): Promise<unknown> => {
    const found = node.children[index];
    if (!found) throw unsupported();
    return expression(found, scope, path);
  };
  const operands = (): Promise<unknown[]> => mapInOrder(node.children, (_node, index) => child(index));
  await refuseOutsideReference(node, scope, path);

  switch (node.type) {
    case 'literalValue':
    case 'template':
    case 'templateWrap':
    case 'tuple':
    case 'object':
      // The tree leaves out keys and does not undo escapes, so these go through the parser as files do.
      return evaluate(await parseValue(node.meta.value, unsupported()), scope, path);
    case 'scopeTraversal':
      return reference(node.meta, scope);
    case 'relativeTraversal':
      return node.meta.traversal.map(keyOf).reduce(memberOf, await child(0));
    case 'index':
      return memberOf(await child(0), await child(1));
    case 'conditional': {
      const [taken, other] = asBoolean(await child(0)) ? [1, 2] : [2, 1];
      return unified(await child(taken), () => child(other));
    }
    case 'unaryOp':
    case 'binaryOp':
      return operation(OPERATORS, node.meta.operator, 'an operator')(...(await operands()));
    case 'function': {
      const { name, expandedFinalArgument } = node.meta;
      if (expandedFinalArgument)
        throw new Unresolved(`spreads a list into ${name}(), which is not evaluated`);
      if (name === 'file') return scope.readFile(asText(plain(await child(0))));
      return operation(FUNCTIONS, name, `${name}()`)(...(await operands()));
    }
    case 'for':
      return loop(node.meta, await child(0), scope, path);
    default:
      // Parentheses are the one node that has no type.
      if (String(node.type) === '' && node.children.length === 1) return child(0);
      throw unsupported();
  }
}

/**
 * A conditional's result has the type that both of its branches fit. If the other branch is not known, the result is
 * left as it is: a field reads 5 and "5" alike, and a comparison between the two is reported.
 */
async function unified(taken: unknown, otherBranch: () => Promise<unknown>): Promise<unknown> {
  if (taken === null || typeof taken === 'string' || taken instanceof Unknown) return taken;
  const other = await otherBranch().catch((error: unknown) => {
    if (!(error instanceof Unresolved)) throw error;
    return null;
  });
  return other === null || other instanceof Unknown ? taken : typed(taken, commonType([taken, other]));
}

function operation(table: typeof FUNCTIONS, name: string, title: string): (typeof FUNCTIONS)[string] {
  const found = Object.hasOwn(table, name) ? table[name] : undefined;
  if (!found) throw new Unresolved(`uses ${title}, which is not evaluated`);
  return found;
}

function keyOf({ segment }: Syntax.TerraformTraversalPart): string {
  return segment.replace(/^"(.*)"$/s, '$1');
}

/** The error carries the whole reference, with computed keys such as `[each.key]` filled in, for an importer to read. */
async function refuseOutsideReference(node: Node, scope: Scope, path: Path): Promise<void> {
  const steps: Node[] = [];
  let start: Node | undefined = node;
  for (; start?.type === 'index' || start?.type === 'relativeTraversal'; start = start.children[0])
    steps.unshift(start);
  if (start?.type !== 'scopeTraversal') return;
  const keys = start.meta.traversal.map(keyOf);
  const [root = ''] = keys;
  if (scope.bound.has(root) || ['var', 'local', 'path'].includes(root)) return;

  for (const step of steps) {
    const [, key] = step.children;
    if (step.type === 'relativeTraversal') keys.push(...step.meta.traversal.map(keyOf));
    else if (key) keys.push(asText(plain(await expression(key, scope, path))));
  }
  throw new Unresolved(`depends on ${start.meta.value}, which only Terraform knows`, keys);
}

async function reference(meta: Syntax.ScopeTraversalExpressionMeta, scope: Scope): Promise<unknown> {
  const [root = '', ...keys] = meta.traversal.map(keyOf);
  if (scope.bound.has(root)) return keys.reduce(memberOf, scope.bound.get(root));
  const [name = '', ...rest] = keys;
  return rest.reduce(memberOf, await scope.lookUp(root, name));
}

async function loop(meta: Loop, over: unknown, scope: Scope, path: Path): Promise<unknown> {
  if (meta.groupedValue) throw unsupported();
  const entries: [string, unknown][] = [];
  for (const [key, value] of entriesOf(over)) {
    const inner = binding(scope, [meta.keyVar, key], [meta.valVar, value]);
    const part = (source: string): Promise<unknown> => evaluate(`\${${source}}`, inner, path);
    if (meta.conditionalExpression && !asBoolean(await part(meta.conditionalExpression))) continue;
    const name = meta.keyExpression ? asText(plain(await part(meta.keyExpression))) : '';
    entries.push([name, await part(meta.valueExpression)]);
  }
  return meta.keyExpression ? Object.fromEntries(entries) : entries.map(([, value]) => value);
}

function unsupported(): Unresolved {
  return new Unresolved('is an expression of a form that is not evaluated');
}
