import * as z from 'zod';
import type { Handler, Reply, Routes, VendorRequest } from '../../../sdk/simulator/index.ts';
import { KUBECONFIG_TOKEN, kubernetesPath } from './kubernetes.ts';
import { ensure, errorReply, ok, readBody } from './protobuf.ts';
import type { Organization, Place, View } from './organization.ts';
import { clusterSchema, poolSchema, type Cluster, type Pool } from './schemas.ts';
import * as work from './work.ts';

const BASE = '/v1alpha1/aksclusters';
const clusterBody = z.strictObject({ aksCluster: clusterSchema });
const poolBody = z.strictObject({ nodepool: poolSchema });

export function routesOf(organization: Organization, scheme: string): Routes {
  const { settings } = organization;

  function visible(place: Place): View {
    const [view] = organization.idsAt(place).flatMap((id) => organization.visible(id) ?? []);
    ensure(view, `AKS cluster ${place.name} was not found`, 404);
    return view;
  }

  function page(member: string, items: object[], { query }: VendorRequest): object {
    const offset = Number(query.get('pagination.offset') ?? 0);
    const size = Math.min(Number(query.get('pagination.size') ?? Infinity), settings.pageSize);
    return { [member]: items.slice(offset, offset + size), totalCount: String(items.length) };
  }

  /** A call about one cluster, which `false-not-found` may deny. */
  function about(
    placeOf: (request: VendorRequest, name: string) => Place,
    respond: (place: Place, ...call: Parameters<Handler>) => object,
  ): Handler {
    return (request, name, ...rest) => {
      const place = placeOf(request, name);
      const entry = organization.entryAt(place);
      if (entry && organization.denies(entry.id)) return errorReply(404, `AKS cluster ${name} was not found`);
      return ok(respond(place, request, name, ...rest));
    };
  }
  const inCluster = (request: VendorRequest): Place => clusterIn(request).fullName;
  const inPool = (request: VendorRequest, name: string): Place => work.clusterOf(poolIn(request, name));
  const inScope = (request: VendorRequest, name: string): Place => placeIn(request, name, 'searchScope');

  return {
    [`POST ${BASE}`]: (request) => ok({ aksCluster: work.createCluster(organization, clusterIn(request)) }),
    [`GET ${BASE}`]: (request) => {
      const filter = request.query.get('query');
      const uid = filter === null ? undefined : /^uid="([^"]*)"$/.exec(filter)?.[1];
      ensure(filter === null || uid !== undefined, 'the query cannot be parsed');
      if (uid !== undefined && organization.denies(uid)) return ok(page('aksClusters', [], request));
      const clusters = organization.listed(uid === undefined ? undefined : [uid]).map((view) => view.cluster);
      return ok(page('aksClusters', clusters, request));
    },
    [`GET ${BASE}/:name`]: about(placeIn, (place) => ({ aksCluster: visible(place).cluster })),
    [`PUT ${BASE}/:name`]: about(inCluster, (_place, request, name) => ({
      aksCluster: work.updateCluster(organization, clusterIn(request, name)),
    })),
    [`DELETE ${BASE}/:name`]: about(placeIn, (place, { query }) => {
      ensure(query.get('force') !== 'true', 'a forced delete, which may only detach, is not simulated');
      work.deleteCluster(organization, place);
      return {};
    }),

    [`POST ${BASE}/:name/nodepools`]: about(inPool, (_place, request, name) => ({
      nodepool: work.createPool(organization, poolIn(request, name)),
    })),
    [`GET ${BASE}/:name/nodepools`]: about(inScope, (place, request) => {
      const pools = visible(place).pools.filter(
        ({ fullName }) => !settings.unlistedPools.includes(fullName.name),
      );
      pools.sort((a, b) => a.fullName.name.localeCompare(b.fullName.name));
      return page('nodepools', pools, request);
    }),
    [`GET ${BASE}/:name/nodepools/:pool`]: about(placeIn, (place, _request, _name, pool) => ({
      nodepool: work.named(visible(place).pools, pool),
    })),
    [`PUT ${BASE}/:name/nodepools/:pool`]: about(inPool, (_place, request, name, pool) => ({
      nodepool: work.updatePool(organization, poolIn(request, name, pool)),
    })),
    [`DELETE ${BASE}/:name/nodepools/:pool`]: about(placeIn, (place, _request, _name, pool) => {
      work.deletePool(organization, place, pool);
      return {};
    }),

    'GET /v1alpha1/clusters/:agent/kubeconfig': (request, agent) =>
      kubeconfig(organization, request, agent, scheme),
  };
}

function kubeconfig(
  organization: Organization,
  { query, headers }: VendorRequest,
  agent: string,
  scheme: string,
): Reply {
  const { clock, settings } = organization;
  for (const part of ['managementClusterName', 'provisionerName']) {
    const value = query.get(`full_name.${part}`) ?? query.get(`fullName.${part}`);
    ensure(value === 'aks', `${part} must be aks`);
  }
  const candidates = organization.withKey(agent);
  const entry = candidates.find(({ id }) => organization.actual(id)?.cluster.spec.agentName === agent);
  ensure(entry, `cluster ${agent} was not found`, 404);
  if (organization.denies(entry.id)) return errorReply(404, `cluster ${agent} was not found`);
  if (settings.omitsKubeconfigStatus) return ok({});
  if (settings.kubeconfigError !== undefined)
    return ok({ status: 'UNAVAILABLE', msg: settings.kubeconfigError });
  if (clock.now() < (entry.kubeconfigFrom ?? Infinity)) return ok({ status: 'PENDING' });

  const endpoint = `${scheme}://${headers.host}${kubernetesPath(entry.id)}`;
  const name = JSON.stringify(agent);
  const user = settings.kubeconfigRunsCli ? '{ exec: { command: tanzu } }' : `{ token: ${KUBECONFIG_TOKEN} }`;
  const file = [
    'apiVersion: v1',
    'kind: Config',
    `clusters: [{ name: ${name}, cluster: { server: "${endpoint}" } }]`,
    `users: [{ name: ${name}, user: ${user} }]`,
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

function clusterIn({ body }: VendorRequest, cluster?: string): Cluster {
  const { aksCluster } = readBody(clusterBody, body);
  const { name } = aksCluster.fullName;
  ensure((cluster ?? name) === name, 'the path and the body name different clusters');
  return aksCluster;
}

function poolIn({ body }: VendorRequest, cluster: string, pool?: string): Pool {
  const { nodepool } = readBody(poolBody, body);
  const { aksClusterName, name } = nodepool.fullName;
  ensure(cluster === aksClusterName && (pool ?? name) === name, 'the path and the body name different pools');
  return nodepool;
}
