import { randomUUID } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import type * as z from 'zod';
import { parseRequest, Rejection, type Reply } from '../../../sdk/simulator/index.ts';

export function envelope(status: number, response: object): Reply {
  const verdict = { code: status, message: STATUS_CODES[status] };
  return { status, body: { request: { id: randomUUID() }, response: { status: verdict, ...response } } };
}

export function itemsReply(kind: string, items: unknown[]): Reply {
  return envelope(200, { kind: `spotinst:ocean:${kind}`, items, count: items.length });
}

export function errorReply(status: number, message: string): Reply {
  return envelope(status, { errors: [{ message }] });
}

/** Spot returns 400 for every mistake, "not found" included. */
export function refusal(code: string, message: string): Rejection {
  return new Rejection(envelope(400, { errors: [{ code, message }] }));
}

/** Like Spot's validator, it names a value by its last key alone, even when that is a position in a list. */
export function validated<T>(schema: z.ZodType<T>, value: unknown): T {
  return parseRequest(schema, value, (fields) => {
    const errors = fields.map(({ field, message }) => ({
      code: 'ValidationError',
      field,
      message: `"${field.split('.').at(-1) || 'body'}" is not valid: ${message}`,
    }));
    return envelope(400, { errors });
  });
}
