import type { Command } from 'commander';
import { action, type Context } from '../context.ts';
import { markOf } from '../render/status.ts';
import { manifestsOption } from './options.ts';

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('Check manifests, without a service or a connection')
    .addOption(manifestsOption().makeOptionMandatory())
    .action(action(validate));
}

async function validate(context: Context, options: { file: string[] }): Promise<void> {
  const { readManifests } = await import('../documents/manifests.ts');
  context.print(await readManifests(options.file), (manifests) =>
    manifests.map(({ name, kind }) => `${markOf('done')} ${name} (${kind}) is valid`).join('\n'),
  );
}
