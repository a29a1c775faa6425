import pLimit from 'p-limit';
import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { CONCURRENT_REQUESTS, type Api } from '../api/client.ts';
import type { Context } from '../context.ts';
import { canCancel, isCostlyToCancel } from '../effects.ts';
import { exitCodeOfOperation, interruptibly, type ExitCode } from '../exit.ts';
import { LiveView } from '../progress/live.ts';
import { PlainView } from '../progress/plain.ts';
import type { ProgressView } from '../progress/view.ts';
import { renderOutcome } from '../render/operation.ts';
import { printProgress } from '../terminal.ts';
import { poll, type PollOptions } from './polling.ts';

/** A cluster's newest operations, newest first. If one is open, it is the first. */
export async function recentOperations(api: Api, name: string, limit: number): Promise<Operation[]> {
  return (await api.call(ROUTES.listOperations, { name, query: { limit } })).items;
}

/** Follows one operation, unless told not to wait, and prints where it stands. */
export async function followAndPrint(
  context: Context,
  started: Operation,
  { wait }: { wait: boolean },
): Promise<Operation> {
  const [operation = started] = wait ? await follow(context.api, [started]) : [];
  context.print(operation, renderOutcome);
  return operation;
}

/** As `followAndPrint`, but returns the exit code that the operation stands for. */
export async function conclude(...args: Parameters<typeof followAndPrint>): Promise<ExitCode> {
  return exitCodeOfOperation(await followAndPrint(...args));
}

/** Shows the operations' progress until none is running, and returns their last state. */
export async function follow(api: Api, operations: readonly Operation[]): Promise<readonly Operation[]> {
  if (!operations.some(isActive)) return operations;

  const view = LiveView.suits(process.stderr) ? new LiveView(process.stderr) : new PlainView(printProgress);
  try {
    return await interruptibly((signal) => watch(api, operations, view, { signal }));
  } finally {
    view.close();
  }
}

export function watch(
  api: Api,
  initial: readonly Operation[],
  view: ProgressView,
  options: PollOptions,
): Promise<readonly Operation[]> {
  return poll(initial, options, {
    isActive: (operations) => operations.some(isActive),
    refresh: (operations) => refresh(api, operations),
    show: (operations, warning) => view.show(operations, warning),
    resumeAdvice,
  });
}

/** A `waiting` operation does not change until someone approves it or its window opens, unless it is cancelled. */
function isActive({ status, cancelRequested }: Operation): boolean {
  return status === 'running' || (status === 'waiting' && cancelRequested === true);
}

function refresh(api: Api, operations: readonly Operation[]): Promise<Operation[]> {
  return pLimit(CONCURRENT_REQUESTS).map(operations, (operation) =>
    isActive(operation) ? api.call(ROUTES.getOperation, { id: operation.id }) : operation,
  );
}

function resumeAdvice(operations: readonly Operation[]): string {
  const active = operations.filter(isActive);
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
