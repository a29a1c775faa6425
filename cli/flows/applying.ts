import { SlipwayError } from '../../shared/model/errors.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Plan } from '../../shared/model/plan.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';
import { queryToRun } from '../api/previews.ts';
import type { Context } from '../context.ts';
import { exitCodeOfError, exitCodeOfOperation, worstOf, type ExitCode } from '../exit.ts';
import { renderOutcome } from '../render/operation.ts';
import { printError } from '../terminal.ts';
import { combine, forEachCluster, type Failure } from './each.ts';
import { follow } from './follow.ts';
import type { Proposal } from './planning.ts';

/** If any plan is refused, none is applied. The reason is shown with the plan. */
export function assertNoneRefused(plans: readonly Plan[]): void {
  const error = refusalOf(plans, 'nothing was changed');
  if (error) throw error;
}

/** An error that names the refused plans, if there are any. */
export function refusalOf(plans: readonly Plan[], consequence: string): SlipwayError | undefined {
  const names = plans.filter(({ refusal }) => refusal !== undefined).map(({ name }) => name);
  if (names.length === 0) return undefined;
  return new SlipwayError('refused', `The plan for ${names.join(', ')} is refused, so ${consequence}.`);
}

/** Starts an operation for each proposal. The service runs it only if the plan is still what was shown. */
export function startProposals(
  api: Api,
  proposals: readonly Proposal[],
): Promise<{ results: Operation[]; failures: Failure[] }> {
  return forEachCluster(
    proposals,
    ({ manifest }) => manifest.name,
    ({ manifest, flags, plan }) => {
      const { waiting } = plan;
      // Only read, so that a change that has been rejected since the plan is not asked for again.
      if (waiting && !flags.now) return api.call(ROUTES.getOperation, { id: waiting.operation });
      const query = { ...flags, ...queryToRun(plan) };
      return api.call(ROUTES.apply, { name: manifest.name, query, body: manifest });
    },
  );
}

/** Reports what could not be started, follows the rest unless told not to wait, and prints where each stands. */
export async function concludeEach(
  context: Context,
  { results: started, failures }: { results: Operation[]; failures: Failure[] },
  verdict: string,
): Promise<ExitCode> {
  if (failures.length > 0) printError(combine(failures, verdict));
  const operations = context.waits ? await follow(context.api, started) : started;
  context.print(operations, (all) => all.map(renderOutcome).join('\n'));
  return worstOf([
    ...operations.map(exitCodeOfOperation),
    ...failures.map(({ error }) => exitCodeOfError(error)),
  ]);
}
