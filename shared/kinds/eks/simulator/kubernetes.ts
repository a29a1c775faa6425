/** Each cluster's Kubernetes API, under a path of its own. */
import { isoTime } from '../../../sdk/core.ts';
import {
  KUBERNETES_ROUTES,
  kubernetesFailure,
  readKubernetes,
  Rejection,
  type Handler,
  type KubernetesObject,
  type Routes,
  type SimulatedNode,
  type VendorRequest,
} from '../../../sdk/simulator/index.ts';
import { entryOf } from './entries.ts';
import { clusterArn } from './ids.ts';
import type { Region } from './region.ts';
import { bearerOf } from './signature.ts';
import type { ClusterState, LoadBalancer, OtherNode } from './state.ts';

const PREFIX = '/kubernetes/:account/:cluster';
const RESOURCES = { Service: 'services', Ingress: 'ingresses' };
const LABELS: Record<OtherNode['type'], Record<string, string>> = {
  karpenter: { 'karpenter.sh/nodepool': 'default' },
  fargate: { 'eks.amazonaws.com/compute-type': 'fargate' },
  // Auto Mode is built on Karpenter, so its nodes have both labels.
  auto: { 'eks.amazonaws.com/compute-type': 'auto', 'karpenter.sh/nodepool': 'general-purpose' },
  'self-managed': {},
};

function admit(region: Region, request: VendorRequest, account: string, name: string): ClusterState {
  const state = region.store.actual(clusterArn(account, name));
  if (!state || ['CREATING', 'FAILED'].includes(state.cluster.status))
    throw new Rejection({ status: 503, body: 'Service Unavailable' });
  const principal = bearerOf(request.headers.authorization, name, region.clock.now())?.principal;
  // Once a cluster has access entries, the creator's access is one of them.
  const isCreator =
    state.cluster.accessConfig.authenticationMode === 'CONFIG_MAP' && principal === state.administrator;
  if (principal === undefined || !(isCreator || entryOf(state, principal)))
    throw new Rejection(kubernetesFailure(401, 'Unauthorized'));
  return state;
}

function gitVersion(minor: string): string {
  return `v${minor}.3-eks-473151a`;
}

function nodesOf(state: ClusterState): SimulatedNode[] {
  const managed = state.nodeGroups.flatMap(({ nodegroupName, labels, health }) =>
    (state.kubelets[nodegroupName] ?? []).map((minor, index) => ({
      name: `${nodegroupName}-${index}`,
      kubeletVersion: gitVersion(minor),
      isReady: health.issues.length === 0,
      labels: { ...labels, 'eks.amazonaws.com/nodegroup': nodegroupName },
    })),
  );
  const others = state.otherNodes.map(({ name, type, version }) => ({
    name,
    kubeletVersion: gitVersion(version),
    isReady: true,
    labels: LABELS[type],
  }));
  return [...managed, ...others];
}

function objectOf({ kind, namespace, name, deletedAt }: LoadBalancer): KubernetesObject {
  return {
    kind,
    metadata: { namespace, name, ...(deletedAt !== undefined && { deletionTimestamp: isoTime(deletedAt) }) },
    spec: kind === 'Service' ? { type: 'LoadBalancer' } : { ingressClassName: 'alb' },
    status: { loadBalancer: { ingress: [{ hostname: `${name}.elb.sandbox.invalid` }] } },
  };
}

export function kubernetesRoutes(region: Region): Routes {
  const get: Handler = (request, account, cluster, ...segments) => {
    const state = admit(region, request, account, cluster);
    const { version } = state.cluster;
    const view = {
      version: gitVersion(version),
      nodes: nodesOf(state),
      isApplicationBroken:
        state.applicationBrokenFrom !== undefined || version === region.settings.breaksApplicationOn,
      objects: (resource: string) =>
        state.loadBalancers.filter(({ kind }) => RESOURCES[kind] === resource).map(objectOf),
    };
    return readKubernetes(view, region.faults, `/${segments.join('/')}`, request.query);
  };

  const remove =
    (kind: LoadBalancer['kind']): Handler =>
    (request, account, cluster, namespace, name) => {
      const state = structuredClone(admit(region, request, account, cluster));
      const target = state.loadBalancers.find(
        (one) => one.kind === kind && one.namespace === namespace && one.name === name,
      );
      if (!target) throw new Rejection(kubernetesFailure(404, `${RESOURCES[kind]} "${name}" not found`));
      if (target.deletedAt === undefined) {
        target.deletedAt = region.clock.now();
        region.schedule(state, region.settings.seconds.removal, { type: 'remove-load-balancer', target });
        // The Kubernetes API is consistent, so this neither begins a lag of EKS nor ends one.
        region.store.save({ ...region.store.get(state.id), id: state.id, state });
      }
      return { status: 200, body: objectOf(target) };
    };

  return {
    ...Object.fromEntries(KUBERNETES_ROUTES.map((route) => [route.replace('GET ', `GET ${PREFIX}`), get])),
    [`DELETE ${PREFIX}/api/v1/namespaces/:namespace/services/:name`]: remove('Service'),
    [`DELETE ${PREFIX}/apis/networking.k8s.io/v1/namespaces/:namespace/ingresses/:name`]: remove('Ingress'),
  };
}
