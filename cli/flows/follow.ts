import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { concurrently, type Api } from '../api/client.ts';
import { isMoving } from '../api/polling.ts';
import type { Context } from '../context.ts';
import { canCancel, isCostlyToCancel } from '../effects.ts';
import { exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { plainView } from '../progress/events.ts';
import { liveView } from '../progress/live.ts';
import { renderOutcome } from '../render/operation.ts';
import { printProgress } from '../terminal.ts';
import { poll } from './polling.ts';

/** A cluster's newest operations, newest first. If one is open, it is the first. */
export async function recentOperations(api: Api, name: string, limit: number): Promise<Operation[]> {
  return (await api.call(ROUTES.listOperations, { name, query: { limit } })).items;
}

/** Follows one operation, unless told not to wait, and prints where it stands. */
export async function conclude(
  context: Context,
  started: Operation,
  exitCodeOf: (operation: Operation) => ExitCode = exitCodeOfOperation,
): Promise<ExitCode> {
  const [operation = started] = context.waits ? await follow(context.api, [started]) : [];
  context.print(operation, renderOutcome);
  return exitCodeOf(operation);
}

/** Shows the operations' progress until none is running, and returns their last state. */
export async function follow(
  api: Api,
  operations: readonly Operation[],
  outageLimitMs?: number,
): Promise<readonly Operation[]> {
  if (!operations.some(isMoving)) return operations;

  const { show, close } = liveView(process.stderr) ?? plainView(printProgress);
  const read = (last: Operation): Operation | Promise<Operation> =>
    isMoving(last) ? api.call(ROUTES.getOperation, { id: last.id }) : last;
  return poll(operations, {
    isActive: (all) => all.some(isMoving),
    refresh: (all) => concurrently(all, read),
    show,
    resumeAdvice,
    outageLimitMs,
  }).finally(close);
}

function resumeAdvice(operations: readonly Operation[]): string {
  const active = operations.filter(isMoving);
  const names = active.map(({ cluster }) => cluster);
  const name = names.length === 1 ? names.join() : 'NAME';
  const orCancel = active.some(canCancel) ? `, or stop it with \`slipway cancel ${name}\`` : '';
  const costs = active
    .filter((operation) => canCancel(operation) && isCostlyToCancel(operation))
    .map(({ cluster, onCancel }) => `If the work on ${cluster} is cancelled now: ${onCancel?.description}`);
  return [
    `The work on ${names.join(', ')} goes on whenever the service runs.`,
    `Follow it with \`slipway wait ${name}\`${orCancel}.`,
    ...costs,
  ].join('\n');
}
