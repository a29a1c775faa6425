import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { CONCURRENT_REQUESTS, type Api } from '../api/client.ts';
import { Interrupted } from '../exit.ts';
import { LiveView } from '../progress/live.ts';
import { PlainView } from '../progress/plain.ts';
import type { ProgressView } from '../progress/view.ts';
import { scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';

/** Long enough for a restart or a deployment. */
const OUTAGE_PATIENCE_MS = 120_000;

/** Shows the operations' progress until none is running, and answers them as they then are. */
export async function follow(api: Api, operations: readonly Operation[]): Promise<readonly Operation[]> {
  if (!operations.some(isMoving)) return operations;

  const view = LiveView.suits(process.stderr) ? new LiveView(process.stderr) : new PlainView(printProgress);
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  process.once('SIGINT', interrupt);
  try {
    return await watch(api, operations, view, { signal: interruption.signal });
  } finally {
    process.off('SIGINT', interrupt);
    view.close();
  }
}

export async function watch(
  api: Api,
  initial: readonly Operation[],
  view: ProgressView,
  { signal, patienceMs = OUTAGE_PATIENCE_MS }: { signal: AbortSignal; patienceMs?: number },
): Promise<readonly Operation[]> {
  const aborted = new Promise<undefined>((resolve) =>
    signal.addEventListener('abort', () => resolve(undefined)),
  );
  const startedAt = Date.now();
  let heardAt = startedAt;
  let operations = initial;

  view.show(scrub(operations));
  while (operations.some(isMoving)) {
    const look = sleep(pollDelay(startedAt)).then(() => refresh(api, operations));
    const answer = await Promise.race([look.catch(keepTransient), aborted]);
    if (answer === undefined) throw new Interrupted(`Stopped following. ${howToGoOn(operations)}`);

    if (!(answer instanceof TransientError)) {
      [operations, heardAt] = [answer, Date.now()];
      view.show(scrub(operations));
    } else if (Date.now() - heardAt < patienceMs) {
      view.show(scrub(operations), 'The service is not answering. Waiting for it to come back.');
    } else {
      throw new SlipwayError('unavailable', `${answer.message}\n${howToGoOn(operations)}`);
    }
  }
  return operations;
}

/** Quick at first, when the end may be near, and easing off to one look every two seconds. */
export function pollDelay(startedAt: number): number {
  return Math.min(2000, 50 + (Date.now() - startedAt) / 10);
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

function keepTransient(error: unknown): TransientError {
  if (error instanceof TransientError) return error;
  throw error;
}

function howToGoOn(operations: readonly Operation[]): string {
  const names = operations.filter(isMoving).map(({ cluster }) => cluster);
  const name = names.length === 1 ? names.join() : 'NAME';
  return (
    `The work on ${names.join(', ')} goes on whenever the service runs.\n` +
    `Follow it with \`slipway wait ${name}\`, or stop it with \`slipway cancel ${name}\`.`
  );
}
