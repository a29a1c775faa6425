import * as z from 'zod';
import { submit } from '../../shared/engine/operations/submit.ts';
import { addSecret, deleteConnection, setConnection } from '../../shared/engine/connections/requests.ts';
import { withOwners } from '../../shared/engine/drivers/discovery.ts';
import { sendQuery } from '../../shared/engine/drivers/query.ts';
import { approve } from '../../shared/engine/operations/approve.ts';
import { cancel } from '../../shared/engine/operations/cancel.ts';
import {
  getPreview,
  requestDrift,
  requestPreview,
  requestReadiness,
} from '../../shared/engine/planning/preview.ts';
import { reject } from '../../shared/engine/operations/reject.ts';
import { retry } from '../../shared/engine/operations/retry.ts';
import { requestRollout } from '../../shared/engine/rollouts/job.ts';
import { cancelRollout, resumeRollout } from '../../shared/engine/rollouts/requests.ts';
import { viewRollout } from '../../shared/engine/rollouts/view.ts';
import { getRollout, listRollouts } from '../../shared/engine/queries/rollouts.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { listBackups, offerBackup, offerUpload } from '../../shared/engine/queries/transfers.ts';
import { requireOperation } from '../../shared/engine/operations/report.ts';
import { getLogs, listOperations } from '../../shared/engine/queries/operations.ts';
import { listAudit } from '../../shared/engine/queries/audit.ts';
import { getCluster, listClusters } from '../../shared/engine/queries/clusters.ts';
import { discoverySchema } from '../../shared/model/discovery.ts';
import { invalidInput } from '../../shared/model/errors.ts';
import { flagsFromQuery } from '../../shared/model/flags.ts';
import { isRecord } from '../../shared/model/json.ts';
import { parseManifest, type Manifest } from '../../shared/model/manifest.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { QueryOf, ResponseOf, RouteName } from '../../shared/model/routes.ts';
import { hasConnection, scopesIn } from '../../shared/model/scope.ts';
import type { Request } from '../../shared/store/records.ts';
import type { ApiRequest } from './request.ts';
import { STATE_ENDPOINTS } from './state-endpoints.ts';

export type Endpoint<Query, Response> = (runtime: Runtime, request: ApiRequest<Query>) => Promise<Response>;

export const ENDPOINTS: { [Name in RouteName]: Endpoint<QueryOf<Name>, ResponseOf<Name>> } = {
  listClusters: (runtime, { query }) => listClusters(runtime, query),
  getCluster: (runtime, { name }) => getCluster(runtime, name),
  listOperations: (runtime, { name, query }) => listOperations(runtime, name, query),
  getOperation: (runtime, { id }) => requireOperation(runtime, id),
  listAudit: (runtime, { query }) => listAudit(runtime, query),
  getOperationLogs: (runtime, { id }) => getLogs(runtime, id),

  async plan(runtime, request) {
    const { import: vendorId, replace, retry: isRetry } = request.query;
    const wanted: Request =
      vendorId === undefined ? { verb: 'apply', replace, retry: isRetry } : { verb: 'import', vendorId };
    const manifest = await manifestOf(runtime, request);
    return requestPreview(runtime, manifest, wanted, flagsFromQuery(runtime.kinds, request.query));
  },
  getPlan: (runtime, { id }) => getPreview(runtime, id),

  async apply(runtime, request) {
    const { generation, type, supersedes, replace, retry: isRetry, digest } = request.query;
    return submit(runtime, {
      ...request.caller,
      cluster: request.name,
      request: { verb: 'apply', replace, retry: isRetry, digest },
      flags: flagsFromQuery(runtime.kinds, request.query),
      manifest: await manifestOf(runtime, request),
      planned: { generation, type, supersedes },
    });
  },
  import: async (runtime, request) =>
    submit(runtime, {
      ...request.caller,
      cluster: request.name,
      request: { verb: 'import', vendorId: request.query.id },
      manifest: await manifestOf(runtime, request),
    }),
  delete: operationOnName(() => ({ verb: 'delete' })),
  forget: operationOnName(() => ({ verb: 'forget' })),
  stop: operationOnName(() => ({ verb: 'stop' })),
  start: operationOnName(() => ({ verb: 'start' })),
  rollback: operationOnName(() => ({ verb: 'rollback' })),
  cancel: (runtime, { name, caller, query }) => cancel(runtime, name, caller, query.operation),
  retry: (runtime, { name, caller, query }) =>
    retry(runtime, name, caller, flagsFromQuery(runtime.kinds, query), query.operation),
  backup: operationOnName(() => ({ verb: 'backup' })),
  restore: operationOnName(({ backup }) => ({ verb: 'restore', subject: backup })),
  rotate: operationOnName(({ only }) => ({ verb: 'rotate', subject: only })),

  listBackups: (runtime, { name, query }) => listBackups(runtime, name, query),
  downloadBackup: (runtime, { name, id }) => offerBackup(runtime, name, id),
  upload: async (runtime, { query }) => ({ transfer: await offerUpload(runtime, query.sha256, query.bytes) }),
  kubeconfig: async (runtime, { name }) => ({
    kubeconfig: await sendQuery(runtime, name, { about: 'kubeconfig' }, z.string()),
  }),

  approve: (runtime, { name, query, caller }) => approve(runtime, name, query.digest, caller),
  reject: (runtime, { name, query, caller }) => reject(runtime, name, query.digest, caller),
  drift: (runtime, { name }) => requestDrift(runtime, name),
  upgradeReadiness: (runtime, { name, query }) =>
    requestReadiness(runtime, name, query.to, flagsFromQuery(runtime.kinds, query)),

  listRollouts: (runtime, { query }) => listRollouts(runtime, query),
  getRollout: (runtime, { id }) => getRollout(runtime, id),
  previewRollout: (runtime, { body, caller }) =>
    requestRollout(runtime, { ...caller, document: body, isPreview: true }),
  startRollout: (runtime, { body, caller, query }) =>
    requestRollout(runtime, { ...caller, document: body, isPreview: false, digest: query.digest }),
  cancelRollout: async (runtime, { id, caller }) =>
    viewRollout(runtime, await cancelRollout(runtime, id, caller)),
  resumeRollout: async (runtime, { id, query, caller }) =>
    viewRollout(runtime, await resumeRollout(runtime, id, query.skip_failed ?? false, caller)),

  listScopes: async ({ scope }, { stageVariables }) => ({
    items: scope
      ? [scope].filter(({ rules }) => rules.length > 0)
      : scopesIn(stageVariables).map(({ id }) => ({ id })),
  }),
  listConnections: ({ store, scope }, { query }) =>
    store.connections.list(query.limit, query.cursor, scope && ((name) => hasConnection(scope, name))),
  setConnection: (runtime, { name, body, query }) => setConnection(runtime, name, body, query.force),
  checkConnection: async (runtime, { name }) => ({
    checked: await sendQuery(runtime, name, { about: 'connection' }, z.string()),
  }),
  discover: async (runtime, { name, query: { id } }) =>
    withOwners(runtime, await sendQuery(runtime, name, { about: 'discovery', id }, discoverySchema), id),
  addSecret: (runtime, { name, body }) => addSecret(runtime, name, body),
  deleteConnection: (runtime, { name }) => deleteConnection(runtime, name),
  ...STATE_ENDPOINTS,
};

function operationOnName<Query extends object>(
  requestOf: (query: Query) => Request,
): Endpoint<Query, Operation> {
  return (runtime, { name, caller, query }) =>
    submit(runtime, {
      ...caller,
      cluster: name,
      request: requestOf(query),
      flags: flagsFromQuery(runtime.kinds, query),
    });
}

/** IAM grants go by path, so the body may not name another cluster. */
async function manifestOf({ kinds }: Runtime, { name, body }: ApiRequest<unknown>): Promise<Manifest> {
  const manifest = await parseManifest(isRecord(body) ? { name, ...body } : body, kinds);
  if (manifest.name === name) return manifest;
  throw invalidInput('The manifest', [
    { path: ['name'], message: `must be "${name}", as in the request's path` },
  ]);
}
