/** Whether a scoped caller may make a request. A route that has no check here is closed to such callers. */
import { usersOf } from '../../shared/engine/connections/change.ts';
import { noSuchOperation } from '../../shared/engine/operations/report.ts';
import { assertMayUse } from '../../shared/engine/policy/scope.ts';
import { isInScope, noSuchRollout } from '../../shared/engine/rollouts/record.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { Route, RouteName } from '../../shared/model/routes.ts';
import {
  hasCluster,
  hasConnection,
  outOfScope,
  type Permission,
  type Rule,
  type Scope,
} from '../../shared/model/scope.ts';
import type { ApiRequest } from './request.ts';

type Check = (
  runtime: Runtime & { scope: Scope },
  request: ApiRequest<unknown>,
  route: Route,
) => Promise<void>;

/** With these, Slipway acts through a cluster's connection as the caller directs. */
const USE_CONNECTIONS: readonly Permission[] = ['plan', 'apply', 'connections'];

const cluster: Check = async (runtime, { name }, { permission }) => {
  if (USE_CONNECTIONS.includes(permission)) await assertMayUse(runtime, name);
  else if (!hasCluster(runtime.scope, name)) throw outOfScope(`cluster "${name}"`);
};

const connection: Check = async (runtime, { name }, { permission }) => {
  if (!hasConnection(runtime.scope, name)) throw outOfScope(`connection "${name}"`);
  if (permission !== 'connections') return;
  for await (const { record } of usersOf(runtime, name)) {
    if (!hasCluster(runtime.scope, record.name, name))
      throw outOfScope(`connection "${name}", which another team's cluster uses`);
  }
};

const operation: Check = async ({ store, scope }, { id }) => {
  const request = await store.operations.get(id);
  if (!request || !hasCluster(scope, request.cluster)) throw noSuchOperation(id);
};

const rollout: Check = async (runtime, { id }) => {
  const record = await runtime.store.rollouts.get(id);
  if (!record || !(await isInScope(runtime, record))) throw noSuchRollout(id);
};

/** For endpoints that read `runtime.scope` themselves. */
const inEndpoint: Check = async () => undefined;

const BY_PATH: Record<string, Check> = {
  '/v1/clusters/{name}': cluster,
  '/v1/connections/{name}': connection,
  '/v1/operations/{id}': operation,
  '/v1/rollouts/{id}': rollout,
};

const BY_NAME: Record<string, Check | undefined> = {
  listAudit: inEndpoint,
  listClusters: inEndpoint,
  listConnections: inEndpoint,
  listRollouts: inEndpoint,
  getPlan: inEndpoint,
  upload: inEndpoint,
  previewRollout: inEndpoint,
  startRollout: inEndpoint,
} satisfies Partial<Record<RouteName, Check>>;

/** Returns the runtime that the request is served with. */
export async function admitScoped(
  base: Runtime,
  whole: Scope,
  [name, route]: [string, Route],
  request: ApiRequest<unknown>,
): Promise<Runtime> {
  if (name === 'listScopes') return { ...base, scope: whole };
  const granting = (permission: Permission): Rule[] =>
    whole.rules.filter(({ permissions }) => permissions.includes(permission));
  // A preview has to select what starting the rollout would, if the caller can start one.
  const isAsApply = name === 'previewRollout' && granting('apply').length > 0;
  const rules = granting(isAsApply ? 'apply' : route.permission);
  const check = BY_NAME[name] ?? BY_PATH[route.path.split('/').slice(0, 4).join('/')];
  if (!check || rules.length === 0)
    throw new SlipwayError('forbidden', `This needs the "${route.permission}" grant, which you do not have.`);
  const runtime = { ...base, scope: { ...whole, rules } };
  await check(runtime, request, route);
  return runtime;
}
