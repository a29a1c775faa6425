/** The checks that gate an upgrade on the cluster's applications: how a manifest writes them, and their results. */
import * as z from 'zod';
import { ARNS, checkUrlSchema } from './check-targets.ts';
import { durationSchema, secondsOf } from './fields.ts';
import { refersToSecret } from './secret-references.ts';
import { stringsIn } from './json.ts';

const MOST_CHECKS = 10;

/** `host` would reach another site behind the allowed address. The others belong to the connection. */
const RESERVED_HEADERS = /^(host|x-forwarded-host|connection|content-length|transfer-encoding|upgrade)$/i;

function between(shortest: string, longest: string): z.ZodString {
  return durationSchema.refine(
    (duration) => secondsOf(duration) >= secondsOf(shortest) && secondsOf(duration) <= secondsOf(longest),
    `must be from ${shortest} to ${longest}`,
  );
}

const headers = z
  .record(
    z
      .string()
      .regex(/^[A-Za-z][\w-]{0,99}$/, "is not a valid header's name")
      .refine((name) => !RESERVED_HEADERS.test(name), 'cannot be set by a check'),
    z.string().regex(/^[\x20-\x7e]{0,4000}$/, 'must be one line of printable ASCII'),
  )
  .optional()
  .describe('Sent with the request. A value may hold `${secret:NAME}`.');

const http = z.strictObject({
  url: checkUrlSchema.describe('Gets a GET. A redirect is not followed.'),
  status: z.int().min(200).max(599).default(200).describe('The status that passes.'),
  contains: z.string().min(1).max(200).optional().describe("Text that the body's first 1 MB must hold."),
  headers,
});

const prometheus = z
  .strictObject({
    url: checkUrlSchema
      .refine((url) => !url.includes('?'), 'cannot have a query')
      .describe("The server's address, without `/api/v1/query`."),
    query: z.string().trim().min(1).max(2000).describe('PromQL that gives a scalar or an instant vector.'),
    min: z.number().optional().describe('The least value that passes, in every series.'),
    max: z.number().optional().describe('The greatest value that passes, in every series.'),
    no_data: z.enum(['unknown', 'fail']).default('unknown').describe('The verdict on no series, or on NaN.'),
    headers,
  })
  .refine(
    ({ min, max }) => min !== undefined || max !== undefined,
    'needs min or max, or it could never fail',
  )
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, { path: ['max'], message: 'is below min' });

const workloads = z.strictObject({
  namespaces: z
    .array(z.string().regex(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/, "is not a valid namespace's name"))
    .min(1)
    .max(20)
    .describe('Each must hold a Deployment, StatefulSet or DaemonSet that matches and wants a pod.'),
  selector: z.string().trim().min(1).max(500).optional().describe('A Kubernetes label selector.'),
  ready_within: between('0s', '1h')
    .default('5m')
    .describe('How long they may be short of pods in all, at each stage, before that counts as a failure.'),
});

const cloudwatchAlarm = z.strictObject({
  name: z.string().min(1).max(255).describe("A metric or composite alarm's name."),
  region: z
    .string()
    .min(1)
    .max(40)
    .optional()
    .describe('Needed if `check_targets` has this name in two regions.'),
});

const lambda = z.strictObject({
  function_arn: z
    .string()
    .regex(ARNS.function, "must be a Lambda function's ARN")
    .describe('It must return `{"verdict": "pass"}` to pass.'),
});

const PROBES = {
  http: http.optional().describe('Passes if a URL responds as it should.'),
  prometheus: prometheus.optional().describe('Passes if every series of a query is within bounds.'),
  workloads: workloads.optional().describe('Passes if workloads have all their pods, up to date.'),
  cloudwatch_alarm: cloudwatchAlarm.optional().describe('Passes if an alarm is OK.'),
  lambda: lambda.optional().describe('Passes if your own function says so.'),
};

const checkTypeSchema = z.object(PROBES).keyof();
export type CheckType = z.infer<typeof checkTypeSchema>;

const checkSchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z\d][\w.-]{0,39}$/, 'must be 1 to 40 letters, digits, dots, dashes or underscores')
      .describe('What messages call it, and what `--waive` takes.'),
    interval: between('10s', '5m').default('30s').describe('The time between two runs.'),
    failure_limit: z
      .int()
      .min(1)
      .max(10)
      .default(3)
      .describe('This many failures in one stage, in a row or not, fail the upgrade.'),
    ...PROBES,
  })
  .superRefine((check, context) => {
    const types = checkTypeSchema.options;
    if (types.filter((type) => check[type]).length !== 1)
      context.addIssue({ code: 'custom', message: `needs exactly one of ${types.join(', ')}` });
    for (const { path, text } of stringsIn(check)) {
      if (path[1] === 'headers' || !refersToSecret(text)) continue;
      context.addIssue({
        code: 'custom',
        path: [...path],
        message: 'cannot hold a secret; only a header can',
      });
    }
  });
export type Check = z.infer<typeof checkSchema>;
export type CheckOf<Type extends CheckType> = NonNullable<Check[Type]>;

export const checksSchema = z
  .array(checkSchema)
  .max(MOST_CHECKS)
  .superRefine((checks, context) => {
    for (const [index, { name }] of checks.entries()) {
      if (checks.findIndex((other) => other.name === name) < index)
        context.addIssue({ code: 'custom', path: [index, 'name'], message: 'is the name of another check' });
    }
  });

export function typeOfCheck(check: Check): CheckType {
  return checkTypeSchema.options.find((type) => check[type]) ?? 'http';
}

export const verdictSchema = z.enum(['pass', 'fail', 'unknown']);
export type Verdict = z.infer<typeof verdictSchema>;

const checkStageSchema = z.enum(['before', 'bake', 'batch', 'soak', 'rollback']);
export type CheckStage = z.infer<typeof checkStageSchema>;

/** One run of a check, or several in a row that agreed. */
const checkResultSchema = z.object({
  stage: checkStageSchema.describe(
    '`before` anything changed, in a `bake` before the nodes move, after a `batch` of nodes, in the `soak`, or after a `rollback`.',
  ),
  hop: z.string().optional(),
  verdict: verdictSchema,
  value: z.string().describe('What the last of these runs saw.'),
  runs: z.int(),
  from: z.iso.datetime().describe('The time of the first of these runs.'),
  to: z.iso.datetime().describe('The time of the last.'),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

export const checkReportSchema = z.object({
  name: z.string().describe('A stored check that the new manifest redefines has `@stored` after its name.'),
  type: checkTypeSchema,
  isWaived: z.boolean().optional().describe('It runs, and decides nothing.'),
  results: z.array(checkResultSchema).describe('Oldest first.'),
  omitted: z.int().optional().describe('How many earlier runs are no longer listed.'),
});
export type CheckReport = z.infer<typeof checkReportSchema>;
