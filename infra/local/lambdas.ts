import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from 'aws-lambda';
import PQueue from 'p-queue';
import type { FunctionName } from '../../functions/environment.ts';
import type { Handler } from '../../functions/middleware.ts';
import { valueAt } from '../../shared/model/json.ts';

/** Wraps every invocation. Tests watch, repeat and crash invocations through it. */
export type Interceptor = (
  name: FunctionName,
  event: unknown,
  invoke: () => Promise<unknown>,
) => Promise<unknown>;

/** Concurrent steps share disk syncs, but without a limit they would starve the API, which runs on the same thread. */
const STEPS_AT_ONCE = 32;
/** A step that takes longer is waiting on the network, and gives its slot to the next. */
const SLOT_HELD_MS = 1000;
/** In a backlog, a poll lets other steps pass for this long. They start work, and a later poll is likelier to be the last. */
const POLL_YIELDS_MS = 10_000;
const CLOSING_GRACE_MS = 5000;

export interface LocalLambdas {
  invoke(name: FunctionName, event: unknown): Promise<unknown>;
  /** Refuses new invocations. Returns whether those under way ended in time. */
  close(): Promise<boolean>;
}

/** The functions' handlers, invoked as Lambda would: only JSON goes in or comes out. */
export function localLambdas(
  handlers: Record<FunctionName, Handler<unknown>>,
  intercept: Interceptor = (_name, _event, invoke) => invoke(),
): LocalLambdas {
  const steps = new PQueue({ concurrency: STEPS_AT_ONCE });
  const inFlight = new Set<Promise<unknown>>();
  let isClosed = false;

  async function run(name: FunctionName, event: unknown): Promise<unknown> {
    if (isClosed) throw new Error('The service is stopping.');
    const invocation = handlers[name](throughJson(event), { functionName: name } as Context);
    inFlight.add(invocation);
    try {
      return throughJson(await invocation);
    } finally {
      inFlight.delete(invocation);
    }
  }

  function runStep(event: unknown): Promise<unknown> {
    const isPoll = valueAt(event, ['control', 'next']) === 'wait';
    const priority = -(performance.now() + (isPoll ? POLL_YIELDS_MS : 0));
    return new Promise((resolve, reject) => {
      const holdSlot = (release: (value: void) => void): void => {
        const timer = setTimeout(release, SLOT_HELD_MS);
        void run('step', event)
          .then(resolve, reject)
          .finally(() => release(clearTimeout(timer)));
      };
      void steps.add(() => new Promise(holdSlot), { priority });
    });
  }

  return {
    invoke: (name, event) =>
      intercept(name, event, () => (name === 'step' ? runStep(event) : run(name, event))),
    async close(): Promise<boolean> {
      isClosed = true;
      await Promise.race([Promise.allSettled(inFlight), sleep(CLOSING_GRACE_MS, undefined, { ref: false })]);
      return inFlight.size === 0;
    },
  };
}

function throughJson(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}
