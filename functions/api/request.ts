import * as z from 'zod';
import type { Caller } from '../../shared/engine/operations/submit.ts';
import { attributionOf } from '../../shared/model/attribution.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import type { Route } from '../../shared/model/routes.ts';
import { parse } from '../../shared/model/validation.ts';

const stringsSchema = z.record(z.string(), z.string()).default({});

/** What Slipway reads of an HTTP API event, payload format 2.0. */
export const apiEventSchema = z.object({
  routeKey: z.string(),
  headers: stringsSchema,
  pathParameters: stringsSchema,
  queryStringParameters: stringsSchema,
  stageVariables: stringsSchema.nullable().transform((variables) => variables ?? {}),
  body: z.string().optional(),
  isBase64Encoded: z.boolean().optional(),
  requestContext: z.object({
    requestId: z.string(),
    http: z.object({ method: z.string() }).optional(),
    // Required, so that a route deployed without authorization fails closed.
    authorizer: z.object({ iam: z.object({ userArn: z.string() }) }),
  }),
});
export type ApiEvent = z.infer<typeof apiEventSchema>;

export interface ApiRequest<Query> {
  readonly name: string;
  readonly id: string;
  readonly query: Query;
  readonly body: unknown;
  readonly caller: Caller;
  readonly stageVariables: Record<string, string>;
}

/** Room for a rollout's manifests. In base64 it is still within what a Lambda takes. */
export const MAX_BODY_BYTES = 4 * 1024 * 1024;

const pathSchema = z.object({
  name: nameSchema.default(''),
  id: z
    .string()
    .regex(/^[\w-]{1,80}$/, 'is not an id')
    .default(''),
});
const headersSchema = z.object({ 'idempotency-key': z.string().min(1).max(255).optional() });

export function readRequest(route: Route, event: ApiEvent): ApiRequest<unknown> {
  const path = parse(pathSchema, event.pathParameters, 'The path');
  const query = parse(route.query, event.queryStringParameters, 'The query');
  return {
    ...path,
    query,
    body: route.body && readJson(event),
    stageVariables: event.stageVariables,
    caller: {
      ...('on_behalf_of' in route.query.shape && attributionOf(query)),
      requestedBy: event.requestContext.authorizer.iam.userArn,
      idempotencyKey: parse(headersSchema, event.headers, 'A header')['idempotency-key'],
    },
  };
}

export function bodyTooLarge(): SlipwayError {
  return new SlipwayError(
    'too-large',
    `The body is larger than the limit of 4 MB. The limit for one manifest is ${LIMITS.manifestBytes / 1024} KB.`,
  );
}

function readJson({ body = '', isBase64Encoded }: ApiEvent): unknown {
  const bytes = Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8');
  if (bytes.length > MAX_BODY_BYTES) throw bodyTooLarge();
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    // The parser's own message quotes the body, which may be a connection.
    const position = /at position \d+/.exec(String(error))?.[0];
    throw new SlipwayError(
      'invalid',
      `The body must be JSON in UTF-8${position ? `; it goes wrong ${position}` : ''}.`,
    );
  }
}
