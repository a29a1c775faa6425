/** Requests, responses and errors, as a gRPC gateway spells them in JSON. */
import type * as z from 'zod';
import { parseRequest, Rejection, type Reply } from '../../../sdk/simulator/index.ts';

const GRPC_CODE_OF: Record<number, number> = { 400: 3, 401: 16, 403: 7, 404: 5, 409: 6 };

export function errorReply(status: number, message: string): Reply {
  return { status, body: { error: message, code: GRPC_CODE_OF[status] ?? 13, message } };
}

export function ensure(condition: unknown, message: string, status: number = 400): asserts condition {
  if (!condition) throw new Rejection(errorReply(status, message));
}

/** Reads a body as protobuf does: `null` is the same as leaving a member out. */
export function readBody<T>(schema: z.ZodType<T>, body: unknown): T {
  const input = without(body, (value) => value === null);
  return parseRequest(schema, input, ([first]) =>
    errorReply(400, `invalid request: ${first?.field}: ${first?.message}`),
  );
}

/** Protobuf leaves out what is false, zero or empty. The entries of maps are kept. */
export function sparse(value: unknown): unknown {
  return without(value, (member) => !member || (Array.isArray(member) && member.length === 0));
}

export function ok(body: object): Reply {
  return { status: 200, body: sparse(body) };
}

const MAPS = new Set(['labels', 'annotations', 'tags', 'nodeLabels']);

function without(value: unknown, isLeftOut: (member: unknown) => boolean): unknown {
  if (Array.isArray(value)) return value.map((item) => without(item, isLeftOut));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, member]) => !isLeftOut(member))
      .map(([key, member]) => [key, MAPS.has(key) ? member : without(member, isLeftOut)]),
  );
}
