import * as z from 'zod';
import { checkTargetsSchema } from './check-targets.ts';
import { valueAt } from './json.ts';
import { findKind, load, type Kinds } from './kind.ts';
import { assertWithinLimits, LIMITS } from './limits.ts';
import { parse } from './validation.ts';

export const secretNameSchema = z.string().regex(/^[A-Za-z_][\w.-]*$/, 'is not a valid secret name');
export const secretValueSchema = z
  .string()
  .min(4, 'must have at least 4 characters, or masking it would garble other text');

/** What every connection has. The kind adds its endpoint and credentials. */
export const connectionSchema = z.looseObject({
  kind: z.string().describe('The kind of cluster that this connection reaches.'),
  rate_limit: z
    .int()
    .min(1)
    .default(60)
    .describe('How many clusters a minute may get a scheduled check or operation through this connection.'),
  check_targets: checkTargetsSchema
    .optional()
    .describe("What its clusters' checks may call: origins, each with an optional path, and ARNs."),
  secrets: z
    .record(secretNameSchema, secretValueSchema)
    .default({})
    .describe('Values for `${secret:NAME}` in specs.'),
});
export type Connection = z.infer<typeof connectionSchema>;

/** The only part of a connection that the API returns. */
export const connectionSummarySchema = z.object({
  name: z.string(),
  kind: z.string(),
  secrets: z.array(z.string()).describe('The names of its secrets.'),
  added: z.array(z.string()).default([]).describe('Those of them that were added one by one.'),
  checkTargets: z.array(z.string()).optional(),
  rateLimit: z.int().default(60),
  updatedAt: z.iso.datetime(),
});
export type ConnectionSummary = z.infer<typeof connectionSummarySchema>;

/** The schema that a document has to meet, given the kind that it names. */
export async function connectionSchemaFor(document: unknown, kinds: Kinds): Promise<z.ZodType<Connection>> {
  const kind = findKind(kinds, valueAt(document, ['kind']));
  const common = { ...connectionSchema.shape, kind: z.enum(kinds.map(({ name }) => name)) };
  const schema = kind ? (await load(kind.connection)).safeExtend(common) : z.looseObject(common);
  return schema as z.ZodType<Connection>;
}

export async function parseConnection(document: unknown, kinds: Kinds): Promise<Connection> {
  assertWithinLimits(document, 'The connection', LIMITS.connectionBytes);
  return parse(await connectionSchemaFor(document, kinds), document, 'The connection');
}
