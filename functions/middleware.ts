import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import type * as z from 'zod';
import type { Log } from '../shared/engine/runtime.ts';
import { parse } from '../shared/model/validation.ts';

export type Handler<Result> = (event: unknown, context: Context) => Promise<Result>;

/** A middy handler that takes only events of this schema, and logs what it throws. */
export function handlerFor<Event, Result>(
  schema: z.ZodType<Event>,
  log: Log,
  handle: (event: Event) => Promise<Result>,
): Handler<Result> {
  // Lambda enforces the timeout itself, and the engine interrupts drivers before that.
  return middy<unknown, Result>({ timeoutEarlyInMillis: 0 })
    .before((request) => {
      request.event = parse(schema, request.event, 'The event');
    })
    .onError(({ error }) => {
      log.error('The invocation failed', { stack: error?.stack });
    })
    .handler((event) => handle(event as Event));
}
