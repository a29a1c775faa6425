import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { action, type Context } from '../context.ts';
import { exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { newestOperation } from '../flows/newest.ts';
import { nameArgument } from './options.ts';

export function addWait(program: Command): void {
  program
    .command('wait')
    .description("Follow a cluster's open operation, or report its last one")
    .addArgument(nameArgument())
    .action(action(wait));
}

async function wait(context: Context, name: string): Promise<ExitCode> {
  const newest = await newestOperation(context.api, name);
  if (!newest) throw new SlipwayError('not-found', `${name} has had no operation yet.`);
  return exitCodeOfOperation(await conclude(context, newest, { wait: true }));
}
