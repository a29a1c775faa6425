/** What Terraform itself reads in a block: `count`, `for_each` and `dynamic`. */
import { isRecord, type Path } from '../../../shared/model/json.ts';
import { LIMITS } from '../../../shared/model/limits.ts';
import { blockOf, textOf, Unknown, type Attributes } from '../../../shared/model/source.ts';
import { binding, evaluate, mapInOrder, type Scope } from './expressions.ts';
import type { Block } from './files.ts';
import { asNumber, asText, entriesOf, plain, Unresolved } from './values.ts';

export interface Instance {
  readonly key?: string | number;
  readonly scope: Scope;
  /** `count` or `for_each`, when it could not be resolved. One instance then stands for them all. */
  readonly unknown?: Attributes;
}

/** These control Terraform itself, and do not describe the cluster. */
const META_ARGUMENTS = ['count', 'for_each', 'depends_on', 'provider', 'providers'];
const MODULE_ARGUMENTS = ['source', 'version'];
const MAX_INSTANCES = 5000;

export async function instancesOf({ body, path, file }: Block, scope: Scope): Promise<Instance[]> {
  const argument = ['count', 'for_each'].find((name) => name in body);
  if (argument === undefined) return [{ scope }];
  const value = await evaluate(body[argument], scope, [...path, argument]);
  try {
    if (argument === 'for_each') {
      return entriesOf(value).map(([key, each]) => {
        const name = asText(plain(typeof key === 'number' ? each : key));
        return { key: name, scope: binding(scope, ['each', { key: name, value: each }]) };
      });
    }
    const length = asNumber(value);
    if (length > MAX_INSTANCES) throw new Unresolved(`is above the limit of ${MAX_INSTANCES}`);
    return Array.from({ length }, (_, key) => ({ key, scope: binding(scope, ['count', { index: key }]) }));
  } catch (error) {
    if (!(error instanceof Unresolved)) throw error;
    const each = new Unknown(`depends on ${argument}`);
    const unknown = { [argument]: error.at(file.placeOf([...path, argument])) };
    return [{ scope: binding(scope, ['each', each], ['count', each]), unknown }];
  }
}

export async function bodyOf({ body, path }: Block, scope: Scope): Promise<Attributes> {
  const skipped = [...META_ARGUMENTS, 'lifecycle', ...(path[0] === 'module' ? MODULE_ARGUMENTS : [])];
  const own = Object.fromEntries(Object.entries(body).filter(([name]) => !skipped.includes(name)));
  // A lifecycle block names attributes, which are not expressions.
  return { ...(await expand(own, scope, path)), lifecycle: body.lifecycle };
}

async function expand(body: Attributes, scope: Scope, path: Path): Promise<Attributes> {
  const { dynamic, ...members } = body;
  const expanded = new Map<string, unknown>();
  for (const [name, value] of Object.entries(members)) {
    const blocks = Array.isArray(value) && value.every(isRecord) && hasDynamic(value) ? value : undefined;
    const at = [...path, name];
    if (blocks)
      expanded.set(name, await mapInOrder(blocks, (block, index) => expand(block, scope, [...at, index])));
    else expanded.set(name, await evaluate(value, scope, at));
  }
  for (const [name, blocks] of Object.entries(blockOf(dynamic))) {
    const generated = await mapInOrder([blocks].flat(), (block, index) =>
      generate(name, blockOf(block), scope, [...path, name, index]),
    );
    const all = [expanded.get(name) ?? [], ...generated];
    expanded.set(name, all.find((part) => part instanceof Unknown) ?? all.flat());
  }
  return Object.fromEntries(expanded);
}

function hasDynamic(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return 'dynamic' in value || Object.values(value).some(hasDynamic);
}

async function generate(name: string, block: Attributes, scope: Scope, path: Path): Promise<unknown> {
  const iterator = textOf(block.iterator)?.replace(/^\$\{(.*)\}$/, '$1') ?? name;
  try {
    const entries = entriesOf(await evaluate(block.for_each, scope, [...path, 'for_each']));
    if (entries.length > LIMITS.members) throw new Unresolved(`has more than ${LIMITS.members} blocks`);
    return await mapInOrder(entries, ([key, value]) =>
      expand(blockOf(block.content), binding(scope, [iterator, { key, value }]), [...path, 'content']),
    );
  } catch (error) {
    if (!(error instanceof Unresolved)) throw error;
    return error.at(scope.file.placeOf([...path, 'for_each']));
  }
}
