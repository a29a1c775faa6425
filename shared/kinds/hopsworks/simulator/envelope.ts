import type * as z from 'zod';
import { parseRequest, Rejection, type Reply } from '../../../sdk/simulator/index.ts';

export function ok(payload?: object): Reply {
  return { status: 200, body: { apiVersion: 'v1', status: 'ok', code: 200, payload } };
}

/** The envelope's code is the verdict. The HTTP status does not always agree with it. */
export function errorReply(code: number, message: string, httpStatus: number = code): Reply {
  return { status: httpStatus, body: { apiVersion: 'v1', status: 'error', code, message } };
}

export function ensure(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Rejection(errorReply(400, message));
}

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  return parseRequest(schema, input, (fields) => {
    const problems = fields.map(({ field, message }) => `${field}: ${message}`);
    return errorReply(400, `Invalid request. ${problems.join('; ')}`);
  });
}
