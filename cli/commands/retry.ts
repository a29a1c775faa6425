import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { kindFlagsIn } from '../../shared/model/flags.ts';
import { withFallback } from '../../shared/model/json.ts';
import { isOpen, type Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Flags } from '../../shared/model/services.ts';
import { action, type Context } from '../context.ts';
import { isLeftMidway, RETRY_HISTORY, retryOf } from '../effects.ts';
import { exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { newestOperation } from '../flows/newest.ts';
import { renderOperationPlan, withOverrides } from '../render/operation.ts';
import { indent, printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import {
  addOptions,
  flagsGiven,
  kindOptions,
  nameArgument,
  noWaitOption,
  nowOption,
  queryOf,
  restoreBackupOption,
  type Overrides,
} from './options.ts';

export function addRetry(program: Command): void {
  const command = program
    .command('retry')
    .description("Continue a cluster's newest operation; after a failed rollback, go forward to the upgrade")
    .addArgument(nameArgument());
  addOptions(command, [restoreBackupOption(), ...kindOptions(), nowOption(), noWaitOption()]);
  command.action(action(retry));
}

async function retry(
  context: Context,
  name: string,
  options: Overrides & { wait: boolean },
): Promise<ExitCode> {
  const { api } = context;
  const { items: history } = await api.call(ROUTES.listOperations, { name, query: { limit: RETRY_HISTORY } });
  const [newest] = history;
  if (!newest) throw new SlipwayError('not-found', `${name} has had no operation yet.`);
  // Refused in the CLI: the operation could end before the request arrives, and would be retried without a prompt.
  if (isOpen(newest)) {
    throw new SlipwayError(
      'locked',
      `The ${newest.type} of ${name} has not ended, so there is nothing to retry. Follow it with \`slipway wait ${name}\`.`,
    );
  }
  // The service says why these cannot be retried.
  if ((newest.status !== 'succeeded' || isLeftMidway(history)) && newest.errorCode !== 'stale-plan')
    await confirm(context, newest, history, flagsGiven(options));

  const query = { ...queryOf(options), operation: newest.id };
  return exitCodeOfOperation(await conclude(context, await api.call(ROUTES.retry, { name, query }), options));
}

async function confirm(
  context: Context,
  newest: Operation,
  history: readonly Operation[],
  flags: Flags,
): Promise<void> {
  const repeated = retryOf(newest, history, flags.restoreBackup === true);
  if (!repeated.isDangerous && !flags.restoreBackup && kindFlagsIn(flags).length === 0) return;

  const plan = renderOperationPlan(scrub(repeated));
  if (plan !== '') printProgress(`A retry does what is left of this ${repeated.type}:\n${indent(plan)}\n`);
  // A retry inherits every flag but `now`.
  const overrides = withFallback(flags, { ...repeated.flags, now: undefined });
  await context.confirm(printable(withOverrides(repeated.proposal, overrides)));

  // An older service does not check the operation's id, and another may have started during the prompt.
  const { id, cluster } = newest;
  if (context.asks && (await newestOperation(context.api, cluster))?.id !== id) {
    throw new SlipwayError(
      'refused',
      `Operation ${id} is no longer the newest of ${cluster}, so nothing was retried. See \`slipway history ${cluster}\`.`,
    );
  }
}
