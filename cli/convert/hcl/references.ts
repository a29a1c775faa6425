/** Which blocks refer to which resources. It is read from their text, so it needs no values. */
import { stringsIn } from '../../../shared/model/json.ts';
import { addressIn, withoutKeys } from '../addresses.ts';
import { blocksOf, type HclFile } from './files.ts';

/** `aws_vpc.main`, `local.id` or `module.vpc`, and the attribute or output that follows any instance key. */
const REFERENCE = /(?<![\w.-])((?:data\.)?[\w-]+\.[\w-]+)(?=(?:\[[^\]]*\])?\.([\w-]+)|)/g;

/** Addresses here have no instance keys. */
export class References {
  readonly #modules = new Set<string>();
  /** By each name, those whose text has it. */
  readonly #users = new Map<string, Set<string>>();
  /** Resources and module calls. Locals, outputs and data sources only pass a value on. */
  readonly #managed = new Set<string>();

  addModule(address: string, files: readonly HclFile[]): void {
    const module = withoutKeys(address);
    if (this.#modules.has(module)) return;
    this.#modules.add(module);
    const add = (name: string, written: unknown): string => {
      const user = addressIn(module, name);
      for (const used of namesIn(written).map((each) => addressIn(module, each)))
        this.#users.set(used, (this.#users.get(used) ?? new Set<string>()).add(user));
      return user;
    };
    for (const { labels, body } of blocksOf(files, 'resource', 2))
      this.#managed.add(add(labels.join('.'), body));
    for (const { labels, body } of blocksOf(files, 'module', 1))
      this.#managed.add(add(`module.${labels.join()}`, body));
    for (const { labels, body } of blocksOf(files, 'data', 2)) add(`data.${labels.join('.')}`, body);
    for (const { labels, body } of blocksOf(files, 'output', 1)) add(`output.${labels.join()}`, body.value);
    for (const [name, value] of blocksOf(files, 'locals', 0).flatMap(({ body }) => Object.entries(body)))
      add(`local.${name}`, value);
  }

  dependentsOf(address: string): string[] {
    const start = withoutKeys(address);
    const reached = new Set([start]);
    for (const name of reached) {
      if (name !== start && this.#managed.has(name)) continue;
      for (const user of this.#users.get(name) ?? []) reached.add(user);
    }
    return [...reached].filter((name) => name !== start && this.#managed.has(name));
  }
}

function namesIn(written: unknown): string[] {
  return stringsIn(written)
    .filter(({ text }) => text.includes('${'))
    .flatMap(({ text }) => [...text.matchAll(REFERENCE)])
    .flatMap(([, name = '', output]) =>
      name.startsWith('module.') && output ? [name, `${name}.output.${output}`] : [name],
    );
}
