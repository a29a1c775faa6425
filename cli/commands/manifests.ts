/** The commands that write, check and print manifests, and how every command is given them. */
import { Option } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import { suggest } from '../../shared/model/validation.ts';
import type { CommandDefinition, Context } from '../context.ts';
import type { ValidEntry } from '../documents/entries.ts';
import type { ManifestPaths } from '../flows/reading.ts';
import { KINDS } from '../kinds.ts';
import { markOf } from '../render/status.ts';
import { printableJson } from '../render/text.ts';
import { KIND, nameArgument } from './options.ts';

/** `-f`, and `-R`, which goes with it. */
export function manifestsOption({ isRequired = false }: { isRequired?: boolean } = {}): Option[] {
  return [
    new Option(
      '-f, --file <paths...>',
      'YAML or JSON files, folders of them, or - for standard input; repeatable',
    ).makeOptionMandatory(isRequired),
    // These take the place of `-f` in the commands that have them.
    new Option('-R, --recursive', 'read the subfolders of those folders too').conflicts([
      'plan',
      'from',
      'set',
    ]),
  ];
}

/** Reads the manifests that `manifestsOption` names and, if all are valid, uploads the local files that they refer to. */
export async function manifestsAt({ api, command }: Context, file: readonly string[]): Promise<Manifest[]> {
  const entries = await validEntries({ file, recursive: command.getOptionValue('recursive') === true });
  const { uploadFilesOf } = await import('../flows/uploading.ts');
  const [error] = (await uploadFilesOf(api, entries)).values();
  if (error) throw error;
  return entries.map(({ manifest }) => manifest);
}

async function validEntries(paths: ManifestPaths): Promise<readonly ValidEntry[]> {
  const { read, allValid } = await import('../flows/reading.ts');
  return allValid((await read(paths)).entries);
}

/** The kind of this name, with its schemas loaded. */
export async function kindCalled(name: string): Promise<LoadedKind> {
  const kind = KINDS.find((each) => each.name === name);
  if (kind) return withSchemas(kind);
  const names = KINDS.map((each) => each.name);
  throw new SlipwayError('invalid', `There is no kind named "${name}"; ${suggest(name, names)}`);
}

export const init: CommandDefinition = {
  description: 'Print a commented manifest to start from',
  takes: () => [KIND, new Option('--connection', 'print the skeleton of a connection instead')],
  async run(context, name: string, { connection }: { connection?: boolean }) {
    const kind = await kindCalled(name);
    const { connectionStarter, manifestStarter } = await import('../documents/starter.ts');
    const { value, text } = connection ? connectionStarter(kind) : await manifestStarter(kind);
    context.print(value, () => text);
  },
};

export const schema: CommandDefinition = {
  description: 'Print the JSON Schema of manifests, for an editor',
  takes: () => [
    nameArgument('just this kind of cluster', '[kind]'),
    new Option('--base', 'for a base, in which nothing is required'),
  ],
  async run(context, name: string | undefined, { base }: { base?: boolean }) {
    const { manifestJsonSchema } = await import('../documents/json-schema.ts');
    const kind = name === undefined ? undefined : await kindCalled(name);
    context.print(await manifestJsonSchema(kind, base), printableJson);
  },
};

export const validate: CommandDefinition = {
  description: 'Check manifests, without a service or a connection',
  takes: () => [manifestsOption({ isRequired: true })],
  async run(context, paths: ManifestPaths) {
    const manifests = (await validEntries(paths)).map(({ manifest }) => manifest);
    context.print(manifests, (all) =>
      all.map(({ name, kind }) => `${markOf('done')} ${name} (${kind}) is valid`).join('\n'),
    );
  },
};

export const render: CommandDefinition = {
  description: 'Print manifests merged with their bases, without a service or a connection',
  takes: () => [manifestsOption({ isRequired: true })],
  async run(context, paths: ManifestPaths) {
    const entries = await validEntries(paths);
    const { toYaml } = await import('../documents/print.ts');
    context.print(
      entries.map(({ written }) => written),
      () => toYaml(entries),
    );
  },
};
