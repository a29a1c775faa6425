import type { Command } from 'commander';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { markOf } from '../render/status.ts';
import { nameArgument } from './options.ts';

export function addKubeconfig(program: Command): void {
  program
    .command('kubeconfig')
    .description("Fetch an administrator's kubeconfig")
    .addArgument(nameArgument())
    .option('--out <file>', 'write it to this file, readable by you alone, replacing what is there')
    .action(action(kubeconfig));
}

async function kubeconfig(context: Context, name: string, { out }: { out?: string }): Promise<void> {
  const response = await context.api.call(ROUTES.kubeconfig, { name });
  if (out === undefined) return context.print(response, (shown) => shown.kubeconfig.trimEnd());

  const { savePrivately } = await import('../private-file.ts');
  await savePrivately(out, response.kubeconfig);
  context.print({ file: out }, ({ file }) => `${markOf('done')} Wrote the kubeconfig of ${name} to ${file}.`);
}
