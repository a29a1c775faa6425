import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { newestOperation } from '../flows/newest.ts';
import { renderRequest, renderWait } from '../render/operation.ts';
import { scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { meeting, nameArgument, noWaitOption } from './options.ts';

export function addApprove(program: Command): void {
  program
    .command('approve')
    .description("Review and approve someone else's waiting operation")
    .addArgument(nameArgument())
    .option(
      '--digest <digest>',
      'approve only the plan with this digest',
      meeting(ROUTES.approve.query.shape.digest),
    )
    .addOption(noWaitOption())
    .action(action(approve));
}

async function approve(
  context: Context,
  name: string,
  options: { digest?: string; wait: boolean },
): Promise<ExitCode> {
  const operation = await newestOperation(context.api, name);
  if (operation?.waiting?.for !== 'approval') {
    const instead = operation?.waiting ? ` ${renderWait(operation)}` : '';
    throw new SlipwayError('refused', `${name} has no operation that is waiting for approval.${instead}`);
  }

  const { digest } = operation.waiting;
  printProgress(`${renderRequest(scrub(operation))}\n`);
  if (options.digest !== undefined && options.digest !== digest) {
    throw new SlipwayError(
      'stale-plan',
      `The plan that is waiting has the digest ${digest}, not ${options.digest}, so nothing was approved. Review it again.`,
    );
  }
  await context.confirm(`approve this ${operation.type} of ${name}`);
  const approved = await context.api.call(ROUTES.approve, { name, query: { digest } });
  return exitCodeOfOperation(await conclude(context, approved, options));
}
