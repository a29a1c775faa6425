/** The HTTP API, declared once for the gateway, the handler, the IAM grants, OpenAPI and the CLI. Kinds add to it. */
import * as z from 'zod';
import { attributionShape } from './attribution.ts';
import { auditEntrySchema, auditFilterShape } from './audit.ts';
import { clusterSchema } from './cluster.ts';
import {
  connectionSchema,
  connectionSummarySchema,
  secretNameSchema,
  secretValueSchema,
} from './connection.ts';
import { discoverySchema } from './discovery.ts';
import { errorCodeSchema, violationSchema } from './errors.ts';
import { backupSchema, sha256Schema, waiversSchema } from './services.ts';
import { LIMITS } from './limits.ts';
import { logEntrySchema } from './logs.ts';
import { manifestSchema } from './manifest.ts';
import { operationSchema } from './operation.ts';
import { planTypeSchema, previewSchema } from './plan.ts';
import { kubernetesVersionSchema } from './readiness.ts';
import { rolloutRequestSchema, rolloutSchema, rolloutSummarySchema } from './rollout.ts';
import { ruleSchema, type Permission } from './scope.ts';
import { STATE_ROUTES } from './state-routes.ts';

export type { Permission };

export interface Route {
  readonly method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  readonly path: string;
  readonly summary: string;
  readonly permission: Permission;
  readonly query: z.ZodObject;
  /** `routesOf` adds the kinds' flags to its query. */
  readonly takesKindFlags?: boolean;
  readonly body?: z.ZodType;
  readonly status: 200 | 202;
  readonly response: z.ZodType;
}

/** How the gateway names a route: `GET /v1/clusters/{name}`. */
export function routeKeyOf({ method, path }: Route): string {
  return `${method} ${path}`;
}

/** An error, as `application/problem+json`. */
export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: errorCodeSchema,
  operation: z.string().optional().describe('The operation that holds the lock.'),
  violations: z.array(violationSchema).optional(),
  retryAfterSeconds: z
    .number()
    .optional()
    .describe('Slipway is still at work. Repeat the request after this long.'),
});
export type Problem = z.infer<typeof problemSchema>;

export interface Page<Item> {
  items: Item[];
  next?: string;
}

function pageOf<Item>(item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z.object({ items: z.array(item), next: z.string().optional().describe('The next `cursor`.') });
}

const none = z.strictObject({});
const paging = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(50),
  cursor: z.string().min(1).max(200).optional(),
});
const attributed = z.strictObject(attributionShape);
const windowFlag = attributed.extend({
  now: z
    .stringbool()
    .optional()
    .describe('Do not wait for the maintenance window, or hurry this change if it waits. This is recorded.'),
  supersede: z.stringbool().optional().describe('Take the place of a different change that is waiting.'),
});
const rollbackFlags = windowFlag.extend({
  restore_backup: z.stringbool().optional().describe('Allow restoring the backup from before the upgrade.'),
});
const waive = z
  .string()
  .transform((names) => names.split(','))
  .pipe(waiversSchema)
  .optional()
  .describe(
    'The checks and readiness findings that may not stop an upgrade, separated by commas. This is recorded.',
  );
const applyFlags = windowFlag.extend({
  waive,
  replace: z.stringbool().optional().describe('Allow changes that destroy and recreate.'),
  retry: z.stringbool().optional().describe('Allow an upgrade that was rolled back before.'),
});
const digest = z.string().max(64);
const waitingDigest = digest.min(1).describe("The operation's `waiting.digest`.");
const count = z.coerce.number().int().min(0);
const subject = z.string().min(1).max(80);
const vendorId = z.string().min(1).max(500).describe("The vendor's id of an existing cluster.");

/** A short-lived request that uploads or downloads one file. */
const transferSchema = z.object({
  url: z.string().describe("A path alone is on the API's own host, and needs its token."),
  headers: z.record(z.string(), z.string()),
});
export type Transfer = z.infer<typeof transferSchema>;

/** Declares a route. What it gives as its `own` overrides what is usual. */
type Declare<Usual> = <Path extends string, const Own extends Partial<Route> = object>(
  path: Path,
  summary: string,
  own?: Own,
) => Omit<Usual, keyof Own> & NoInfer<Own> & { path: Path; summary: string };

function routesLike<const Usual extends Partial<Route>>(usual: Usual): Declare<Usual> {
  return ((path, summary, own) => ({ ...usual, path, summary, ...own })) as Declare<Usual>;
}

const read = routesLike({ method: 'GET', permission: 'read', query: none, status: 200 });
const list = routesLike({ method: 'GET', permission: 'read', query: paging, status: 200 });
const post = { method: 'POST', query: none, status: 200 } as const;
const prepare = routesLike({ ...post, permission: 'plan' });
const preview = routesLike({ ...post, permission: 'plan', status: 202, response: previewSchema });
const changing = { ...post, query: attributed } as const;
const change = routesLike({ ...changing, permission: 'apply', status: 202, response: operationSchema });
const changeRollout = routesLike({ ...changing, permission: 'apply', status: 202, response: rolloutSchema });
const changeConnection = routesLike({
  ...changing,
  permission: 'connections',
  response: connectionSummarySchema,
});
// POST, because as a GET these would match the IAM wildcard that lets someone read any cluster.
const reveal = routesLike({ ...changing, permission: 'credentials' });

export const ROUTES = {
  listClusters: list('/v1/clusters', 'List clusters by name', { response: pageOf(clusterSchema) }),
  getCluster: read('/v1/clusters/{name}', 'Get a cluster', { response: clusterSchema }),
  listOperations: list('/v1/clusters/{name}/operations', "List a cluster's operations, newest first", {
    response: pageOf(operationSchema),
  }),
  getOperation: read('/v1/operations/{id}', 'Get an operation', { response: operationSchema }),
  getOperationLogs: read(
    '/v1/operations/{id}/logs',
    "Get the evidence of an operation's failure, oldest first",
    {
      response: z.object({ items: z.array(logEntrySchema) }),
    },
  ),
  listAudit: list(
    '/v1/audit',
    'List what was done across the fleet, newest first; a page may be empty and not the last',
    {
      query: paging.extend(auditFilterShape),
      response: pageOf(auditEntrySchema),
    },
  ),
  plan: preview('/v1/clusters/{name}/plan', 'Start planning a manifest', {
    takesKindFlags: true,
    query: applyFlags
      .omit({ message: true, on_behalf_of: true })
      .extend({ import: vendorId.optional().describe('Plan the import of this vendor id.') }),
    body: manifestSchema,
  }),
  getPlan: read('/v1/plans/{id}', 'Get a plan', { permission: 'plan', response: previewSchema }),
  apply: change('/v1/clusters/{name}', 'Create, update or upgrade a cluster', {
    method: 'PUT',
    takesKindFlags: true,
    query: applyFlags.extend({
      digest: digest.optional().describe("From a plan: run only if the plan's digest is still this."),
      generation: count.optional().describe('From a plan: respond with 409 if it has moved.'),
      supersedes: subject
        .optional()
        .describe('From a plan: respond with 409 if another change is waiting now.'),
      type: planTypeSchema.optional().describe('From a plan: start the right machine at once.'),
    }),
    body: manifestSchema,
  }),
  delete: change('/v1/clusters/{name}', 'Delete a cluster', {
    method: 'DELETE',
    takesKindFlags: true,
    query: windowFlag,
  }),
  import: change('/v1/clusters/{name}/import', 'Adopt an existing cluster', {
    query: attributed.extend({ id: vendorId }),
    body: manifestSchema,
  }),
  forget: change('/v1/clusters/{name}/forget', 'Stop managing a cluster, without touching it'),
  stop: change('/v1/clusters/{name}/stop', 'Stop a cluster', { query: windowFlag }),
  start: change('/v1/clusters/{name}/start', 'Start a stopped cluster'),
  cancel: change('/v1/clusters/{name}/cancel', 'Ask the open operation to stop', {
    query: attributed.extend({
      operation: subject.optional().describe('Just this one. Otherwise, of two, the change that waits.'),
    }),
  }),
  retry: change('/v1/clusters/{name}/retry', 'Continue the newest operation', {
    takesKindFlags: true,
    query: rollbackFlags.omit({ supersede: true }).extend({
      waive,
      operation: z.string().max(80).optional().describe('Refuse unless this is still the newest operation.'),
    }),
  }),
  rollback: change('/v1/clusters/{name}/rollback', 'Roll back the last upgrade', {
    takesKindFlags: true,
    query: rollbackFlags,
  }),
  backup: change('/v1/clusters/{name}/backup', 'Take a backup'),
  restore: change('/v1/clusters/{name}/restore', 'Restore a backup, losing what was written since', {
    takesKindFlags: true,
    query: windowFlag.extend({ backup: subject.describe("The backup's id.") }),
  }),
  rotate: change('/v1/clusters/{name}/rotate', 'Replace the credentials that Slipway made for a cluster', {
    query: windowFlag.extend({ only: subject.optional().describe('Just this credential.') }),
  }),
  listBackups: list('/v1/clusters/{name}/backups', "List a cluster's backups, newest first", {
    response: pageOf(backupSchema),
  }),
  downloadBackup: reveal('/v1/clusters/{name}/backups/{id}/download', 'Get a link to a backup', {
    response: transferSchema,
  }),
  kubeconfig: reveal('/v1/clusters/{name}/kubeconfig', 'Fetch a kubeconfig', {
    response: z.object({ kubeconfig: z.string() }),
  }),
  upload: prepare('/v1/uploads', 'Get a link to upload a file to, unless it is there already', {
    query: z.strictObject({ sha256: sha256Schema, bytes: count.max(LIMITS.uploadBytes) }),
    response: z.object({ transfer: transferSchema.optional() }),
  }),
  approve: change('/v1/clusters/{name}/approve', 'Approve the waiting operation', {
    permission: 'approve',
    query: attributed.extend({ digest: waitingDigest }),
  }),
  reject: change('/v1/clusters/{name}/reject', 'Reject the waiting operation, with a reason', {
    permission: 'approve',
    query: attributed.extend({
      digest: waitingDigest.optional(),
      message: attributionShape.message.unwrap().describe('The reason.'),
    }),
  }),
  drift: preview('/v1/clusters/{name}/drift', 'Start checking for drift; the result is fetched as a plan is'),
  upgradeReadiness: preview(
    '/v1/clusters/{name}/upgrade-readiness',
    "Start scanning for what stands in an upgrade's way; the result is fetched as a plan is",
    { query: z.strictObject({ to: kubernetesVersionSchema.describe('The Kubernetes version.'), waive }) },
  ),
  listRollouts: list('/v1/rollouts', 'List rollouts, newest first', {
    response: pageOf(rolloutSummarySchema),
  }),
  getRollout: read('/v1/rollouts/{id}', 'Get a rollout', { response: rolloutSchema }),
  previewRollout: prepare(
    '/v1/rollouts/preview',
    'Show the waves and changes of a rollout, and start nothing',
    {
      body: rolloutRequestSchema,
      response: rolloutSchema,
    },
  ),
  startRollout: changeRollout('/v1/rollouts', 'Start a rollout', {
    query: attributed.extend({
      digest: digest.optional().describe('From a preview: respond with 409 if it differs.'),
    }),
    body: rolloutRequestSchema,
  }),
  cancelRollout: changeRollout('/v1/rollouts/{id}/cancel', 'Start no more of its operations'),
  resumeRollout: changeRollout(
    '/v1/rollouts/{id}/resume',
    'Go on with a halted or cancelled rollout, trying its failures again',
    {
      query: attributed.extend({
        skip_failed: z.stringbool().optional().describe('Leave the failures out instead.'),
      }),
    },
  ),
  listScopes: read('/v1/scopes', "List the scopes' ids or, below a scope's path, its own grants", {
    response: z.object({
      items: z.array(z.object({ id: z.string(), rules: z.array(ruleSchema).optional() })),
    }),
  }),
  listConnections: list('/v1/connections', 'List connections, without their contents', {
    response: pageOf(connectionSummarySchema),
  }),
  setConnection: changeConnection('/v1/connections/{name}', 'Store or rotate a connection', {
    method: 'PUT',
    query: attributed.extend({
      force: z.stringbool().optional().describe('Store it even if it cannot see the clusters that use it.'),
    }),
    body: connectionSchema,
    response: connectionSummarySchema.extend({
      warning: z.string().optional().describe('It was stored, but may not reach the clusters that use it.'),
    }),
  }),
  checkConnection: prepare('/v1/connections/{name}/check', 'Try a connection, changing nothing', {
    response: z.object({ checked: z.string().describe('What was tried.') }),
  }),
  discover: prepare(
    '/v1/connections/{name}/discover',
    'List the clusters that a connection sees at its vendor',
    {
      query: z.strictObject({ id: vendorId.optional().describe('Just this cluster, with its whole spec.') }),
      response: discoverySchema,
    },
  ),
  addSecret: changeConnection(
    '/v1/connections/{name}/secrets',
    'Add or rotate one secret, leaving the rest of the connection alone',
    {
      body: z.strictObject({ name: secretNameSchema.max(200), value: secretValueSchema }),
    },
  ),
  deleteConnection: changeConnection('/v1/connections/{name}', 'Delete a connection that no cluster uses', {
    method: 'DELETE',
  }),
  ...STATE_ROUTES,
} satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;
export type QueryOf<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['query']>;
export type ResponseOf<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['response']>;
