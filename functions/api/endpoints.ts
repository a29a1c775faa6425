import { submit } from '../../shared/engine/admission.ts';
import { deleteConnection, setConnection } from '../../shared/engine/connections.ts';
import { cancel, retry } from '../../shared/engine/intervention.ts';
import { getPreview, requestPreview } from '../../shared/engine/preview.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { getCluster, getOperation, listClusters, listOperations } from '../../shared/engine/views.ts';
import { invalidInput } from '../../shared/model/errors.ts';
import { isRecord } from '../../shared/model/json.ts';
import { parseManifest, type Manifest } from '../../shared/model/manifest.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { QueryOf, ResponseOf, RouteName } from '../../shared/model/routes.ts';
import type { ApiRequest } from './request.ts';

export type Endpoint<Query, Response> = (runtime: Runtime, request: ApiRequest<Query>) => Promise<Response>;

export const ENDPOINTS: { [Name in RouteName]: Endpoint<QueryOf<Name>, ResponseOf<Name>> } = {
  listClusters: (runtime, { query }) => listClusters(runtime, query),
  getCluster: (runtime, { name }) => getCluster(runtime, name),
  listOperations: (runtime, { name, query }) => listOperations(runtime, name, query),
  getOperation: (runtime, { id }) => getOperation(runtime, id),

  plan(runtime, request) {
    const { import: vendorId, ...flags } = request.query;
    const manifest = manifestOf(runtime, request);
    return requestPreview(
      runtime,
      manifest,
      vendorId === undefined ? { verb: 'apply', ...flags } : { verb: 'import', vendorId },
    );
  },
  getPlan: (runtime, { id }) => getPreview(runtime, id),

  apply(runtime, request) {
    const { generation, type, ...flags } = request.query;
    return submit(runtime, {
      ...request.caller,
      cluster: request.name,
      request: { verb: 'apply', ...flags },
      manifest: manifestOf(runtime, request),
      planned: { generation, type },
    });
  },
  import: (runtime, request) =>
    submit(runtime, {
      ...request.caller,
      cluster: request.name,
      request: { verb: 'import', vendorId: request.query.id },
      manifest: manifestOf(runtime, request),
    }),
  delete: operationOnName('delete'),
  forget: operationOnName('forget'),
  stop: operationOnName('stop'),
  start: operationOnName('start'),
  rollback: operationOnName('rollback'),
  cancel: (runtime, { name, caller }) => cancel(runtime, name, caller),
  retry: (runtime, { name, caller }) => retry(runtime, name, caller),

  listConnections: ({ store }, { query }) => store.connections.list(query.limit, query.cursor),
  setConnection: (runtime, { name, body }) => setConnection(runtime, name, body),
  deleteConnection: (runtime, { name }) => deleteConnection(runtime, name),
};

function operationOnName(
  verb: 'delete' | 'forget' | 'stop' | 'start' | 'rollback',
): Endpoint<unknown, Operation> {
  return (runtime, { name, caller }) => submit(runtime, { ...caller, cluster: name, request: { verb } });
}

/** IAM grants go by path, so the body may not name another cluster. */
function manifestOf({ kinds }: Runtime, { name, body }: ApiRequest<unknown>): Manifest {
  const manifest = parseManifest(isRecord(body) ? { name, ...body } : body, kinds);
  if (manifest.name === name) return manifest;
  throw invalidInput('The manifest', [
    { path: ['name'], message: `must be "${name}", as in the request's path` },
  ]);
}
