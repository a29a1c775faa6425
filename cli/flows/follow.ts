import pLimit from 'p-limit';
import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { CONCURRENT_REQUESTS, type Api } from '../api/client.ts';
import { canCancel, isCostlyToCancel } from '../effects.ts';
import { interruptibly } from '../exit.ts';
import { LiveView } from '../progress/live.ts';
import { PlainView } from '../progress/plain.ts';
import type { ProgressView } from '../progress/view.ts';
import { printProgress } from '../terminal.ts';
import { poll, type Patience } from './polling.ts';

/** Shows the operations' progress until none is running, and answers them as they then are. */
export async function follow(api: Api, operations: readonly Operation[]): Promise<readonly Operation[]> {
  if (!operations.some(isMoving)) return operations;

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
  patience: Patience,
): Promise<readonly Operation[]> {
  return poll(initial, patience, {
    isMoving: (operations) => operations.some(isMoving),
    refresh: (operations) => refresh(api, operations),
    show: (operations, trouble) => view.show(operations, trouble),
    howToGoOn,
  });
}

/** A `waiting` operation stays put until someone approves it or its window opens, unless it is cancelled. */
function isMoving({ status, cancelRequested }: Operation): boolean {
  return status === 'running' || (status === 'waiting' && cancelRequested === true);
}

function refresh(api: Api, operations: readonly Operation[]): Promise<Operation[]> {
  return pLimit(CONCURRENT_REQUESTS).map(operations, (operation) =>
    isMoving(operation) ? api.call(ROUTES.getOperation, { id: operation.id }) : operation,
  );
}

function howToGoOn(operations: readonly Operation[]): string {
  const moving = operations.filter(isMoving);
  const names = moving.map(({ cluster }) => cluster);
  const name = names.length === 1 ? names.join() : 'NAME';
  const orCancel = moving.some(canCancel) ? `, or stop it with \`slipway cancel ${name}\`` : '';
  const costs = moving
    .filter((operation) => canCancel(operation) && isCostlyToCancel(operation))
    .map(({ cluster, onCancel }) => `If the work on ${cluster} is cancelled now: ${onCancel?.description}`);
  return [
    `The work on ${names.join(', ')} goes on whenever the service runs.`,
    `Follow it with \`slipway wait ${name}\`${orCancel}.`,
    ...costs,
  ].join('\n');
}
