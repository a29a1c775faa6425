/** `Kind` and `Driver` as schemas, for kinds that no compiler has checked. */
import * as z from 'zod';
import type { Action, Driver } from '../../shared/model/driver.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import type { KindFlag } from '../../shared/model/flags.ts';
import { isRecord } from '../../shared/model/json.ts';
import type { Kind, RequiredTool, Requirements } from '../../shared/model/kind.ts';
import type { Query } from '../../shared/model/query.ts';
import { taskSchema } from '../../shared/model/services.ts';

/** With `satisfies`, a member that is added to the interface has to be added here. */
type ShapeOf<T> = Record<keyof T, z.ZodType>;

function member(expected: string, test: (value: unknown) => boolean): z.ZodType {
  return z.custom(test, {
    error: ({ input }) => (input === undefined ? `is required (${expected})` : `must be ${expected}`),
  });
}

const isFunction = (value: unknown): boolean => typeof value === 'function';
const method = member('a function', isFunction);
const lazy = (expected: string, test: (value: unknown) => boolean): z.ZodType =>
  member(`${expected}, or a function that loads one`, (value) => isFunction(value) || test(value));

const isSchema = (value: unknown): boolean => value instanceof z.ZodType;
const isObjectSchema = (value: unknown): boolean => value instanceof z.ZodObject;
export const anySchema = member('a zod schema', isSchema);
export const objectSchema = member('a zod object schema', isObjectSchema);

const querySchema = z.strictObject({
  summary: z.string(),
  grant: z.enum(['read', 'plan', 'apply', 'approve', 'credentials', 'connections']),
  input: objectSchema,
  output: anySchema,
  run: method,
  command: z.strictObject({ description: z.string(), run: method }).optional(),
} satisfies ShapeOf<Query>);

const flagSchema = z.strictObject({
  option: nameSchema,
  value: z.string().min(1),
  summary: z.string(),
  describe: method,
} satisfies ShapeOf<KindFlag>);

const toolSchema = z.strictObject({
  name: nameSchema,
  title: z.string().min(1),
  purpose: z.string(),
  versionArgs: z.array(z.string()).min(1),
  layer: z.strictObject({
    source: z.union(
      [
        z.strictObject({ package: z.string(), construct: z.string() }),
        z.strictObject({ arn: z.string() }),
        z.strictObject({ folder: z.string() }),
      ],
      'must be { package, construct }, { arn } or { folder }',
    ),
    path: z.string(),
    architecture: z.enum(['x86_64', 'arm64']).optional(),
  }),
} satisfies ShapeOf<RequiredTool>);

const requirementsSchema = z.strictObject({
  vault: z.boolean().optional(),
  tools: z.array(toolSchema).optional(),
  iam: z
    .array(
      z.strictObject({
        actions: z.array(z.string()).min(1),
        resources: z.array(z.string()).min(1),
        reason: z.string().min(1),
      }),
    )
    .optional(),
} satisfies ShapeOf<Requirements>);

export const kindSchema = z.strictObject({
  // `sandbox-<name>` has to be a connection's name.
  name: nameSchema.max(55),
  title: z.string().min(1),
  spec: lazy('a zod schema', isSchema),
  connection: lazy('a zod object schema', isObjectSchema),
  publicConnectionFields: z.array(z.string()),
  versionPath: z
    .string()
    .regex(/^[\w-]+(\.[\w-]+)*$/, 'must be field names joined by dots')
    .optional(),
  version: method.optional(),
  requestedPower: method.optional(),
  whyNeverDeleted: method.optional(),
  tasks: z.array(taskSchema).optional(),
  queries: z.record(z.string(), querySchema).optional(),
  flags: z.record(z.string(), flagSchema).optional(),
  requires: requirementsSchema.optional(),
  attachFiles: method.optional(),
  uploads: method.optional(),
  driver: lazy('a driver', isRecord),
  starter: lazy('a spec', isRecord).optional(),
  importer: lazy('an importer', isRecord).optional(),
  simulator: method.optional(),
} satisfies ShapeOf<Kind>);

const actionSchema = z.strictObject({
  goal: anySchema,
  deadlineSeconds: z.number().positive(),
  deadlineFor: method.optional(),
  settleSeconds: z.number().min(0).optional(),
  isQuick: z.boolean().optional(),
  start: method,
  check: method,
} satisfies ShapeOf<Action>);

/** A driver has to plan whatever its kind declares. */
export function driverSchemaFor(kind: Kind): z.ZodType {
  const { tasks = [] } = kind;
  const taskPlanners = z.strictObject(Object.fromEntries(tasks.map((task) => [task, method])));
  return z.strictObject({
    version: z.int(),
    state: anySchema.refine((state) => (state as z.ZodType).safeParse({}).success, 'must accept {}'),
    actions: z.record(z.string(), actionSchema),
    observe: method,
    sawRemoval: method.optional(),
    adopt: method,
    health: method,
    plan: z.strictObject({
      apply: method,
      delete: method,
      leftovers: method.optional(),
      power: kind.requestedPower ? method : method.optional(),
    }),
    upgrade: z
      .strictObject({
        specAfter: method,
        runningSpec: method.optional(),
        planRollback: method,
        hops: method.optional(),
        specAt: method.optional(),
      })
      .optional(),
    tasks: taskPlanners.prefault({}),
    preflight: z.strictObject({ connection: method.optional(), creation: method.optional() }).optional(),
    discovery: z.strictObject({ list: method, describe: method }).optional(),
    kubeconfig: method.optional(),
    kubernetes: z
      .strictObject({
        withApi: method,
        version: method.optional(),
        drains: method,
        objects: method.optional(),
        findings: method.optional(),
      })
      .optional(),
    logs: method.optional(),
  } satisfies ShapeOf<Driver>);
}
