import type { Command } from 'commander';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { renderHistory } from '../render/operation.ts';
import { nameArgument } from './options.ts';

export function addHistory(program: Command): void {
  program
    .command('history')
    .description("List a cluster's operations, newest first")
    .addArgument(nameArgument())
    .action(action(history));
}

async function history(context: Context, name: string): Promise<void> {
  context.print(await context.api.list(ROUTES.listOperations, { name }), renderHistory);
}
