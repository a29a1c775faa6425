import * as z from 'zod';
import type { Handler, Reply, Routes, VendorRequest } from '../../../sdk/simulator/index.ts';
import { createCluster, deleteCluster, updateCluster } from './clusters.ts';
import { ensure, errorReply, ok, readBody } from './protobuf.ts';
import type { Place, View } from './organization.ts';
import { createPool, deletePool, named, updatePool } from './pools.ts';
import { clusterSchema, poolSchema, type Cluster, type Pool } from './schemas.ts';
import type { World } from './work.ts';

const BASE = '/v1alpha1/aksclusters';
const clusterBody = z.strictObject({ aksCluster: clusterSchema });
const poolBody = z.strictObject({ nodepool: poolSchema });

export function routesOf(world: World): Routes {
  const { organization, settings } = world;

  function visible(place: Place): View {
    const [view] = organization.idsAt(place).flatMap((id) => organization.visible(id) ?? []);
    ensure(view, `AKS cluster ${place.name} was not found`, 404);
    return view;
  }

  function page(member: string, items: object[], { query }: VendorRequest): Reply {
    const offset = Number(query.get('pagination.offset') ?? 0);
    const size = Math.min(Number(query.get('pagination.size') ?? Infinity), settings.pageSize);
    return ok({ [member]: items.slice(offset, offset + size), totalCount: String(items.length) });
  }

  /** A call about one cluster, which `false-not-found` may deny. */
  function about(placeOf: (request: VendorRequest, name: string) => Place, handle: Handler): Handler {
    return (request, name, ...rest) => {
      const entry = organization.entryAt(placeOf(request, name));
      if (entry && organization.denies(entry.id)) return errorReply(404, `AKS cluster ${name} was not found`);
      return handle(request, name, ...rest);
    };
  }
  const inCluster = (request: VendorRequest): Place => clusterIn(request).fullName;
  const inPool = (request: VendorRequest, name: string): Place => ({
    ...poolIn(request, name).fullName,
    name,
  });
  const inScope = (request: VendorRequest, name: string): Place => placeIn(request, name, 'searchScope');

  return {
    [`POST ${BASE}`]: (request) => ok({ aksCluster: createCluster(world, clusterIn(request)) }),
    [`GET ${BASE}`]: (request) => {
      const filter = request.query.get('query');
      const uid = filter === null ? undefined : /^uid="([^"]*)"$/.exec(filter)?.[1];
      ensure(filter === null || uid !== undefined, 'the query cannot be parsed');
      if (uid !== undefined && organization.denies(uid)) return page('aksClusters', [], request);
      const views = organization.listed(uid === undefined ? undefined : [uid]);
      return page(
        'aksClusters',
        views.map(({ cluster }) => cluster),
        request,
      );
    },
    [`GET ${BASE}/:name`]: about(placeIn, (request, name) =>
      ok({ aksCluster: visible(placeIn(request, name)).cluster }),
    ),
    [`PUT ${BASE}/:name`]: about(inCluster, (request, name) =>
      ok({ aksCluster: updateCluster(world, clusterIn(request, name)) }),
    ),
    [`DELETE ${BASE}/:name`]: about(placeIn, (request, name) => {
      ensure(
        request.query.get('force') !== 'true',
        'a forced delete, which may only detach, is not simulated',
      );
      deleteCluster(world, placeIn(request, name));
      return ok({});
    }),

    [`POST ${BASE}/:name/nodepools`]: about(inPool, (request, name) =>
      ok({ nodepool: createPool(world, poolIn(request, name)) }),
    ),
    [`GET ${BASE}/:name/nodepools`]: about(inScope, (request, name) => {
      const pools = visible(inScope(request, name)).pools.filter(
        ({ fullName }) => !settings.unlistedPools.includes(fullName.name),
      );
      return page(
        'nodepools',
        pools.toSorted((a, b) => a.fullName.name.localeCompare(b.fullName.name)),
        request,
      );
    }),
    [`GET ${BASE}/:name/nodepools/:pool`]: about(placeIn, (request, name, pool) =>
      ok({ nodepool: named(visible(placeIn(request, name)).pools, pool) }),
    ),
    [`PUT ${BASE}/:name/nodepools/:pool`]: about(inPool, (request, name, pool) =>
      ok({ nodepool: updatePool(world, poolIn(request, name, pool)) }),
    ),
    [`DELETE ${BASE}/:name/nodepools/:pool`]: about(placeIn, (request, name, pool) => {
      deletePool(world, placeIn(request, name), pool);
      return ok({});
    }),

    'GET /v1alpha1/clusters/:agent/kubeconfig': (request, agent) => kubeconfig(world, request, agent),
  };
}

function kubeconfig(
  { organization, clock, settings }: World,
  { query }: VendorRequest,
  agent: string,
): Reply {
  for (const part of ['managementClusterName', 'provisionerName']) {
    ensure(
      (query.get(`full_name.${part}`) ?? query.get(`fullName.${part}`)) === 'aks',
      `${part} must be aks`,
    );
  }
  const entry = organization.entryOfAgent(agent);
  ensure(entry, `cluster ${agent} was not found`, 404);
  if (organization.denies(entry.id)) return errorReply(404, `cluster ${agent} was not found`);
  if (settings.omitsKubeconfigStatus) return ok({});
  if (settings.kubeconfigError !== undefined)
    return ok({ status: 'UNAVAILABLE', msg: settings.kubeconfigError });
  if (clock.now() < (entry.kubeconfigFrom ?? Infinity)) return ok({ status: 'PENDING' });

  const endpoint = 'https://simulated-cluster.invalid';
  const name = JSON.stringify(agent);
  const file = [
    'apiVersion: v1',
    'kind: Config',
    `clusters: [{ name: ${name}, cluster: { server: "${endpoint}" } }]`,
    `users: [{ name: ${name}, user: { token: sandbox-kubeconfig-token } }]`,
    `contexts: [{ name: ${name}, context: { cluster: ${name}, user: ${name} } }]`,
    `current-context: ${name}\n`,
  ].join('\n');
  return ok({ status: 'READY', endpoint, kubeconfig: Buffer.from(file).toString('base64') });
}

function placeIn({ query }: VendorRequest, name: string, prefix: string = 'fullName'): Place {
  const part = (key: string): string => {
    const value = query.get(`${prefix}.${key}`);
    ensure(value, `${prefix}.${key} is required`);
    return value;
  };
  return {
    name,
    credentialName: part('credentialName'),
    subscriptionId: part('subscriptionId'),
    resourceGroupName: part('resourceGroupName'),
  };
}

function clusterIn({ body }: VendorRequest, name?: string): Cluster {
  const { aksCluster } = readBody(clusterBody, body);
  ensure(
    name === undefined || name === aksCluster.fullName.name,
    'the path and the body name different clusters',
  );
  return aksCluster;
}

function poolIn({ body }: VendorRequest, cluster: string, pool?: string): Pool {
  const { nodepool } = readBody(poolBody, body);
  const { aksClusterName, name } = nodepool.fullName;
  ensure(cluster === aksClusterName && (pool ?? name) === name, 'the path and the body name different pools');
  return nodepool;
}
