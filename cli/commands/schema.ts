import type { Command } from 'commander';
import { action, type Context } from '../context.ts';
import { printableJson } from '../render/text.ts';
import { kindCalled, nameArgument } from './options.ts';

export function addSchema(program: Command): void {
  program
    .command('schema')
    .description('Print the JSON Schema of manifests, for an editor')
    .addArgument(nameArgument('just this kind of cluster', '[kind]'))
    .action(action(schema));
}

async function schema(context: Context, name: string | undefined): Promise<void> {
  const { fleetJsonSchema, manifestJsonSchema } = await import('../documents/json-schema.ts');
  context.print(
    name === undefined ? await fleetJsonSchema() : manifestJsonSchema(await kindCalled(name)),
    printableJson,
  );
}
