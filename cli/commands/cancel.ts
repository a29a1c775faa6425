import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { isOpen, type Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { isCostlyToCancel } from '../effects.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { newestOperation } from '../flows/newest.ts';
import { printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { nameArgument, noWaitOption } from './options.ts';

export function addCancel(program: Command): void {
  program
    .command('cancel')
    .description('Cancel the open operation, saying first what that will do')
    .addArgument(nameArgument())
    .addOption(noWaitOption())
    .action(action(cancel));
}

async function cancel(context: Context, name: string, options: { wait: boolean }): Promise<ExitCode> {
  await warn(context, name);
  const { status } = await conclude(context, await context.api.call(ROUTES.cancel, { name }), options);
  if (status === 'succeeded') printProgress('The cancel came too late to stop it.');
  const hasFailed = status === 'succeeded' || status === 'failed' || status === 'needs-attention';
  return hasFailed ? EXIT.failure : EXIT.success;
}

/** Prints what cancelling now would do. It prompts only on a terminal: a script's cancel always goes ahead. */
async function warn(context: Context, name: string): Promise<void> {
  let agreed: Operation | undefined;
  // The operation continues during the prompt, so it is read again afterwards.
  for (;;) {
    const operation = await newestOperation(context.api, name);
    if (agreed && operation?.id !== agreed.id) {
      throw new SlipwayError(
        'refused',
        `Another operation on ${name} has begun since, so nothing was cancelled. See \`slipway history ${name}\`.`,
      );
    }
    // The service explains a refusal itself.
    if (!operation?.onCancel || !isOpen(operation) || operation.cancelRequested) return;
    const { outcome, description } = operation.onCancel;
    if (outcome === 'refused' || outcome === agreed?.onCancel?.outcome) return;

    printProgress(`If the ${operation.type} of ${name} is cancelled now:\n  ${printable(description)}`);
    if (!context.asks || !isCostlyToCancel(operation)) return;
    await context.confirm(`cancel the ${operation.type} of ${name} all the same`);
    agreed = operation;
  }
}
