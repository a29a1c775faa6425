/** Reads .tf files: finds the clusters in a module and the local modules that it calls. */
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf, SlipwayError } from '../../../shared/model/errors.ts';
import { LIMITS } from '../../../shared/model/limits.ts';
import { textOf, type Resource } from '../../../shared/model/source.ts';
import { readText } from '../../documents/files.ts';
import { addressIn } from '../addresses.ts';
import type { Importers } from '../importers.ts';
import type { ReadSource } from '../source.ts';
import { bodyOf, instancesOf } from './blocks.ts';
import { evaluate, mapInOrder, type Scope } from './expressions.ts';
import { blocksOf, filesIn, isConfigurationFile, parseFile, type Block, type HclFile } from './files.ts';
import { References } from './references.ts';
import { Unresolved } from './values.ts';
import { rootInputs, variableValue, type Inputs } from './variables.ts';

export interface ConfigurationOptions {
  readonly importers: Importers;
  readonly varFiles?: readonly string[];
  readonly environment: Readonly<Record<string, string | undefined>>;
}

interface Module {
  readonly address: string;
  readonly folder: string;
  readonly files: readonly HclFile[];
  readonly inputs: Inputs;
  readonly depth: number;
}

/** What the modules of one configuration share. */
interface Reading {
  readonly importers: Importers;
  readonly rootFolder: string;
  readonly resources: Resource[];
  readonly warnings: string[];
  readonly secrets: Map<string, string>;
  readonly moduleVersions: Map<string, string>;
  readonly references: References;
  modules: number;
}

const MAX_MODULES = 5000;

/** Of a single file only its own clusters are read, but it may use the variables and locals beside it. */
export async function readConfiguration(
  target: { folder: string } | { path: string; text: string },
  options: ConfigurationOptions,
): Promise<ReadSource> {
  const folder = 'folder' in target ? target.folder : dirname(target.path);
  const isPiped = 'path' in target && target.path === '-';
  const reading: Reading = {
    importers: options.importers,
    rootFolder: folder,
    resources: [],
    warnings: [],
    secrets: new Map(),
    moduleVersions: new Map(),
    references: new References(),
    modules: 0,
  };
  const own = 'folder' in target ? await parseFolder(folder) : [await parseFile(target.path, target.text)];
  const beside = 'folder' in target || isPiped ? [] : await neighboursOf(target.path, reading);
  const inputs = await rootInputs(isPiped ? undefined : folder, options.varFiles ?? [], options.environment);

  await readModule({ address: '', folder, files: [...own, ...beside], inputs, depth: 0 }, own, reading);
  const { resources, warnings, secrets, moduleVersions, references } = reading;
  return {
    format: 'configuration',
    folder,
    resources,
    warnings: [...new Set(warnings)],
    secrets,
    moduleVersions,
    dependentsOf: (address) => references.dependentsOf(address),
  };
}

async function parseFolder(folder: string): Promise<HclFile[]> {
  return mapInOrder(await configurationIn(folder), (path) => parseFile(path));
}

async function neighboursOf(path: string, { warnings }: Reading): Promise<HclFile[]> {
  const parsed = await mapInOrder(await configurationIn(dirname(path), basename(path)), (neighbour) =>
    parseFile(neighbour).catch((error: unknown) => {
      warnings.push(`${messageOf(error)} Its variables and locals are not used`);
      return [];
    }),
  );
  return parsed.flat();
}

async function configurationIn(folder: string, except?: string): Promise<string[]> {
  const paths = await filesIn(folder, (name) => isConfigurationFile(name) && name !== except);
  const override = paths.find((path) => /(^|_)override\.tf/.test(basename(path)));
  if (override === undefined) return paths;
  throw new SlipwayError(
    'invalid',
    `${override} overrides other files, and such files are not merged. Convert the state instead.`,
  );
}

async function readModule(module: Module, files: readonly HclFile[], reading: Reading): Promise<void> {
  const scopeOf = scopesIn(module, reading);
  reading.references.addModule(module.address, module.files);
  async function add(type: string, name: string, block: Block, version?: string): Promise<void> {
    for (const { key, scope, unknown } of await instancesOf(block, scopeOf(block.file))) {
      const address = addressIn(module.address, name, key);
      reading.resources.push({
        type,
        module: module.address,
        address,
        place: block.file.placeOf(block.path),
        attributes: { ...(await bodyOf(block, scope)), ...unknown },
      });
      if (version !== undefined) reading.moduleVersions.set(address, version);
    }
  }

  for (const block of blocksOf(files, 'resource', 2)) {
    const [type = ''] = block.labels;
    const { byType, partTypes } = reading.importers;
    if (byType.has(type) || partTypes.has(type)) await add(type, block.labels.join('.'), block);
  }
  for (const block of blocksOf(files, 'module', 1)) {
    const name = `module.${block.labels.join()}`;
    const source = textOf(block.body.source) ?? '';
    const type = reading.importers.modules.find((each) => each.source.test(source))?.type;
    const place = `${block.file.placeOf(block.path)} ${addressIn(module.address, name)}`;
    const version = textOf(block.body.version) ?? /[?&]ref=([^&]+)/.exec(source)?.[1];
    if (type !== undefined) await add(type, name, block, version);
    else if (/^\.\.?\//.test(source)) await readCall(module, block, scopeOf(block.file), reading);
    else
      reading.warnings.push(
        `${place}: is not a local module, so it was not read; its clusters are in the state`,
      );
  }
}

async function readCall(parent: Module, call: Block, outer: Scope, reading: Reading): Promise<void> {
  const folder = join(parent.folder, String(call.body.source));
  const files = await parseFolder(folder);
  for (const { key, scope, unknown } of await instancesOf(call, outer)) {
    reading.modules += 1;
    if (parent.depth >= LIMITS.nesting || reading.modules > MAX_MODULES) {
      const limits = `${LIMITS.nesting} levels or ${MAX_MODULES} modules`;
      const place = call.file.placeOf(call.path);
      throw new SlipwayError('too-large', `${place} goes past the limit of ${limits}.`);
    }
    const address = addressIn(parent.address, `module.${call.labels.join()}`, key);
    const inputs: Inputs = async (name) =>
      Object.hasOwn(call.body, name) ? evaluate(call.body[name], scope, [...call.path, name]) : undefined;
    const before = reading.resources.length;
    await readModule({ address, folder, files, inputs, depth: parent.depth + 1 }, files, reading);
    for (const { attributes } of reading.resources.slice(before)) Object.assign(attributes, unknown);
  }
}

/** Variables and locals are evaluated when they are first used, so an unused one causes no error. */
function scopesIn(module: Module, reading: Reading): (file: HclFile) => Scope {
  const values = new Map<string, unknown>();
  const inProgress = new Set<string>();
  const scopeOf = (file: HclFile): Scope => ({ file, bound: new Map(), lookUp, readFile });

  async function lookUp(root: string, name: string): Promise<unknown> {
    const key = `${root}.${name}`;
    if (values.has(key)) return values.get(key);
    if (inProgress.has(key)) throw new Unresolved(`depends on ${key}, which depends on itself`);
    inProgress.add(key);
    try {
      values.set(key, await evaluateName(root, name));
      return values.get(key);
    } finally {
      inProgress.delete(key);
    }
  }

  async function evaluateName(root: string, name: string): Promise<unknown> {
    if (root === 'path') return resolve(name === 'module' ? module.folder : reading.rootFolder);
    if (root === 'var') {
      const declaration = blocksOf(module.files, 'variable', 1).find(({ labels }) => labels[0] === name);
      const prefix = module.address === '' ? '' : `${module.address}.`;
      return variableValue(name, declaration, module.inputs, { prefix, values: reading.secrets });
    }
    const block = blocksOf(module.files, 'locals', 0).find(({ body }) => Object.hasOwn(body, name));
    if (!block) throw new Unresolved(`depends on local.${name}, which is not defined`);
    return evaluate(block.body[name], scopeOf(block.file), [...block.path, name]);
  }

  function readFile(path: string): Promise<string> {
    return readText(resolve(reading.rootFolder, path)).catch((error: unknown) => {
      throw new Unresolved(`needs a file, and ${messageOf(error).replace(/\.$/, '')}`);
    });
  }

  return scopeOf;
}
