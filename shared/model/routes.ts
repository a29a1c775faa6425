/** The HTTP API, declared once for the gateway, the handler, the IAM grants, OpenAPI and the CLI. Kinds add to it. */
import * as z from 'zod';
import { clusterSchema } from './cluster.ts';
import {
  connectionSchema,
  connectionSummarySchema,
  secretNameSchema,
  secretValueSchema,
} from './connection.ts';
import { errorCodeSchema, violationSchema } from './errors.ts';
import { backupSchema, sha256Schema } from './services.ts';
import { LIMITS } from './limits.ts';
import { manifestSchema } from './manifest.ts';
import { operationSchema } from './operation.ts';
import { planTypeSchema, previewSchema } from './plan.ts';
import { rolloutRequestSchema, rolloutSchema, rolloutSummarySchema } from './rollout.ts';

export type Permission = 'read' | 'plan' | 'apply' | 'approve' | 'connections' | 'credentials';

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
const windowFlag = z.strictObject({
  now: z.stringbool().optional().describe('Do not wait for the maintenance window. This is recorded.'),
});
const rollbackFlags = windowFlag.extend({
  restore_backup: z.stringbool().optional().describe('Allow restoring the backup from before the upgrade.'),
});
const applyFlags = windowFlag.extend({
  replace: z.stringbool().optional().describe('Allow changes that destroy and recreate.'),
  retry: z.stringbool().optional().describe('Allow an upgrade that was rolled back before.'),
});
const vendorId = z.string().min(1).max(500).describe("The vendor's id of an existing cluster.");

const read = { method: 'GET', permission: 'read', query: none, status: 200 } as const;
const change = {
  method: 'POST',
  permission: 'apply',
  query: none,
  status: 202,
  response: operationSchema,
} as const;
// POST, because as a GET these would match the IAM wildcard that lets someone read any cluster.
const reveal = { method: 'POST', permission: 'credentials', query: none, status: 200 } as const;
const transferSchema = z.object({
  url: z.string().describe("A path alone is on the API's own host, and needs its token."),
  headers: z.record(z.string(), z.string()),
});
const changeRollout = { ...change, response: rolloutSchema } as const;
const changeConnection = {
  path: '/v1/connections/{name}',
  permission: 'connections',
  query: none,
  status: 200,
  response: connectionSummarySchema,
} as const;

export const ROUTES = {
  listClusters: {
    ...read,
    path: '/v1/clusters',
    summary: 'List clusters by name',
    query: paging,
    response: pageOf(clusterSchema),
  },
  getCluster: { ...read, path: '/v1/clusters/{name}', summary: 'Get a cluster', response: clusterSchema },
  listOperations: {
    ...read,
    path: '/v1/clusters/{name}/operations',
    summary: "List a cluster's operations, newest first",
    query: paging,
    response: pageOf(operationSchema),
  },
  getOperation: {
    ...read,
    path: '/v1/operations/{id}',
    summary: 'Get an operation',
    response: operationSchema,
  },
  plan: {
    method: 'POST',
    path: '/v1/clusters/{name}/plan',
    summary: 'Start planning a manifest',
    permission: 'plan',
    takesKindFlags: true,
    query: applyFlags.extend({ import: vendorId.optional().describe('Plan the import of this vendor id.') }),
    body: manifestSchema,
    status: 202,
    response: previewSchema,
  },
  getPlan: {
    ...read,
    path: '/v1/plans/{id}',
    summary: 'Get a plan',
    permission: 'plan',
    response: previewSchema,
  },
  apply: {
    ...change,
    method: 'PUT',
    path: '/v1/clusters/{name}',
    summary: 'Create, update or upgrade a cluster',
    takesKindFlags: true,
    query: applyFlags.extend({
      digest: z
        .string()
        .max(64)
        .optional()
        .describe("From a plan: run only if the plan's digest is still this."),
      generation: z.coerce
        .number()
        .int()
        .min(0)
        .optional()
        .describe('From a plan: respond with 409 if it has moved.'),
      type: planTypeSchema.optional().describe('From a plan: start the right machine at once.'),
    }),
    body: manifestSchema,
  },
  delete: {
    ...change,
    method: 'DELETE',
    path: '/v1/clusters/{name}',
    summary: 'Delete a cluster',
    takesKindFlags: true,
    query: windowFlag,
  },
  import: {
    ...change,
    path: '/v1/clusters/{name}/import',
    summary: 'Adopt an existing cluster',
    query: z.strictObject({ id: vendorId }),
    body: manifestSchema,
  },
  forget: {
    ...change,
    path: '/v1/clusters/{name}/forget',
    summary: 'Stop managing a cluster, without touching it',
  },
  stop: { ...change, path: '/v1/clusters/{name}/stop', summary: 'Stop a cluster', query: windowFlag },
  start: { ...change, path: '/v1/clusters/{name}/start', summary: 'Start a stopped cluster' },
  cancel: { ...change, path: '/v1/clusters/{name}/cancel', summary: 'Ask the open operation to stop' },
  retry: {
    ...change,
    path: '/v1/clusters/{name}/retry',
    summary: 'Continue the newest operation',
    takesKindFlags: true,
    query: rollbackFlags.extend({
      operation: z.string().max(80).optional().describe('Refuse unless this is still the newest operation.'),
    }),
  },
  rollback: {
    ...change,
    path: '/v1/clusters/{name}/rollback',
    summary: 'Roll back the last upgrade',
    takesKindFlags: true,
    query: rollbackFlags,
  },
  backup: { ...change, path: '/v1/clusters/{name}/backup', summary: 'Take a backup' },
  restore: {
    ...change,
    path: '/v1/clusters/{name}/restore',
    summary: 'Restore a backup, losing what was written since',
    takesKindFlags: true,
    query: windowFlag.extend({ backup: z.string().min(1).max(80).describe("The backup's id.") }),
  },
  rotate: {
    ...change,
    path: '/v1/clusters/{name}/rotate',
    summary: 'Replace the credentials that Slipway made for a cluster',
    query: windowFlag.extend({
      only: z.string().min(1).max(80).optional().describe('Just this credential.'),
    }),
  },
  listBackups: {
    ...read,
    path: '/v1/clusters/{name}/backups',
    summary: "List a cluster's backups, newest first",
    query: paging,
    response: pageOf(backupSchema),
  },
  downloadBackup: {
    ...reveal,
    path: '/v1/clusters/{name}/backups/{id}/download',
    summary: 'Get a link to a backup',
    response: transferSchema,
  },
  kubeconfig: {
    ...reveal,
    path: '/v1/clusters/{name}/kubeconfig',
    summary: "Fetch an administrator's kubeconfig",
    response: z.object({ kubeconfig: z.string() }),
  },
  upload: {
    method: 'POST',
    path: '/v1/uploads',
    summary: 'Get a link to upload a file to, unless it is there already',
    permission: 'plan',
    query: z.strictObject({
      sha256: sha256Schema,
      bytes: z.coerce.number().int().min(0).max(LIMITS.uploadBytes),
    }),
    status: 200,
    response: z.object({ transfer: transferSchema.optional() }),
  },
  approve: {
    ...change,
    path: '/v1/clusters/{name}/approve',
    summary: 'Approve the waiting operation',
    permission: 'approve',
    query: z.strictObject({
      digest: z.string().min(1).max(64).describe("The operation's `waiting.digest`."),
    }),
  },
  drift: {
    method: 'POST',
    path: '/v1/clusters/{name}/drift',
    summary: 'Start checking for drift; the result is fetched as a plan is',
    permission: 'plan',
    query: none,
    status: 202,
    response: previewSchema,
  },
  listRollouts: {
    ...read,
    path: '/v1/rollouts',
    summary: 'List rollouts, newest first',
    query: paging,
    response: pageOf(rolloutSummarySchema),
  },
  getRollout: { ...read, path: '/v1/rollouts/{id}', summary: 'Get a rollout', response: rolloutSchema },
  previewRollout: {
    ...changeRollout,
    path: '/v1/rollouts/preview',
    summary: 'Show the waves and changes of a rollout, and start nothing',
    permission: 'plan',
    body: rolloutRequestSchema,
    status: 200,
  },
  startRollout: {
    ...changeRollout,
    path: '/v1/rollouts',
    summary: 'Start a rollout',
    query: z.strictObject({
      digest: z.string().max(64).optional().describe('From a preview: respond with 409 if it differs.'),
    }),
    body: rolloutRequestSchema,
  },
  cancelRollout: {
    ...changeRollout,
    path: '/v1/rollouts/{id}/cancel',
    summary: 'Start no more of its operations',
  },
  resumeRollout: {
    ...changeRollout,
    path: '/v1/rollouts/{id}/resume',
    summary: 'Go on with a halted or cancelled rollout, trying its failures again',
    query: z.strictObject({
      skip_failed: z.stringbool().optional().describe('Leave the failures out instead.'),
    }),
  },
  listConnections: {
    ...read,
    path: '/v1/connections',
    summary: 'List connections, without their contents',
    query: paging,
    response: pageOf(connectionSummarySchema),
  },
  setConnection: {
    ...changeConnection,
    method: 'PUT',
    summary: 'Store or rotate a connection',
    query: z.strictObject({
      force: z.stringbool().optional().describe('Store it even if it cannot see the clusters that use it.'),
    }),
    body: connectionSchema,
    response: connectionSummarySchema.extend({
      warning: z.string().optional().describe('It was stored, but may not reach the clusters that use it.'),
    }),
  },
  checkConnection: {
    method: 'POST',
    path: '/v1/connections/{name}/check',
    summary: 'Try a connection, changing nothing',
    permission: 'plan',
    query: none,
    status: 200,
    response: z.object({ checked: z.string().describe('What was tried.') }),
  },
  addSecret: {
    ...changeConnection,
    method: 'POST',
    path: '/v1/connections/{name}/secrets',
    summary: 'Add or rotate one secret, leaving the rest of the connection alone',
    body: z.strictObject({ name: secretNameSchema.max(200), value: secretValueSchema }),
  },
  deleteConnection: {
    ...changeConnection,
    method: 'DELETE',
    summary: 'Delete a connection that no cluster uses',
  },
} as const satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;
export type QueryOf<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['query']>;
export type ResponseOf<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['response']>;
