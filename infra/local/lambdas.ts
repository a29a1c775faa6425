import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from 'aws-lambda';
import pLimit from 'p-limit';
import type { FunctionName } from '../../functions/environment.ts';
import type { Handler } from '../../functions/middleware.ts';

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
const CLOSING_GRACE_MS = 5000;

/** The functions' handlers, invoked as Lambda would: only JSON goes in or comes out. */
export class LocalLambdas {
  readonly #handlers: Record<FunctionName, Handler<unknown>>;
  readonly #intercept: Interceptor;
  readonly #stepSlots = pLimit(STEPS_AT_ONCE);
  readonly #inFlight = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(
    handlers: Record<FunctionName, Handler<unknown>>,
    intercept: Interceptor = (_name, _event, invoke) => invoke(),
  ) {
    this.#handlers = handlers;
    this.#intercept = intercept;
  }

  invoke(name: FunctionName, event: unknown): Promise<unknown> {
    return this.#intercept(name, event, () =>
      name === 'step' ? this.#runWhenSlotIsFree(name, event) : this.#run(name, event),
    );
  }

  /** Refuses new invocations. Returns whether those under way ended in time. */
  async close(): Promise<boolean> {
    this.#isClosed = true;
    await Promise.race([
      Promise.allSettled(this.#inFlight),
      sleep(CLOSING_GRACE_MS, undefined, { ref: false }),
    ]);
    return this.#inFlight.size === 0;
  }

  #runWhenSlotIsFree(name: FunctionName, event: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      void this.#stepSlots(
        () =>
          new Promise((release) => {
            const timer = setTimeout(release, SLOT_HELD_MS);
            void this.#run(name, event)
              .then(resolve, reject)
              .finally(() => release(clearTimeout(timer)));
          }),
      );
    });
  }

  async #run(name: FunctionName, event: unknown): Promise<unknown> {
    if (this.#isClosed) throw new Error('The service is stopping.');
    const invocation = this.#handlers[name](throughJson(event), { functionName: name } as Context);
    this.#inFlight.add(invocation);
    try {
      return throughJson(await invocation);
    } finally {
      this.#inFlight.delete(invocation);
    }
  }
}

function throughJson(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}
