import type { Command } from 'commander';
import { action, type Context } from '../context.ts';
import { kindCalled, nameArgument } from './options.ts';

export function addInit(program: Command): void {
  program
    .command('init')
    .description('Print a commented manifest to start from')
    .addArgument(nameArgument('the kind of cluster', '<kind>'))
    .option('--connection', 'print the skeleton of a connection instead')
    .action(action(init));
}

async function init(context: Context, name: string, { connection }: { connection?: boolean }): Promise<void> {
  const kind = await kindCalled(name);
  const { connectionStarter, manifestStarter } = await import('../documents/starter.ts');
  const { value, text } = connection ? connectionStarter(kind) : await manifestStarter(kind);
  context.print(value, () => text);
}
