/** The reads of a small Kubernetes API: enough for a `workloads` check and a readiness scan. Lists come in one page. */
import type { Faults } from '../../model/faults.ts';
import * as application from './application.ts';
import type { KubernetesObject } from './application.ts';
import type { Reply } from './http-vendor.ts';
import { parseSelector } from './label-selector.ts';

export interface SimulatedNode {
  readonly name: string;
  readonly kubeletVersion: string;
  readonly isReady: boolean;
  readonly isCordoned?: boolean;
  readonly labels?: Readonly<Record<string, string>>;
}

/** A cluster as it is at one instant. */
export interface SimulatedKubernetes {
  /** The version that the API server runs, such as `v1.34.1`. */
  readonly version: string;
  readonly nodes: readonly SimulatedNode[];
  /** The fault `break-application` is in effect. */
  readonly isApplicationBroken: boolean;
  /** The simulator's own objects of a resource, such as `secrets`. */
  readonly objects?: (resource: string) => KubernetesObject[];
}

const RESOURCE_PATH = /^\/(?:api|apis\/[^/]+)\/v\w+\/(?:namespaces\/([^/]+)\/)?([^/]+)(?:\/([^/]+))?$/;
const REASONS = { 400: 'BadRequest', 401: 'Unauthorized', 404: 'NotFound' };

/** Routes for `startHttpVendor` that between them match every path that `readKubernetes` serves. */
export const KUBERNETES_ROUTES = [1, 2, 3, 4, 5, 6, 7].map((depth) => `GET ${'/:segment'.repeat(depth)}`);

/** The reply to a GET. */
export function readKubernetes(
  cluster: SimulatedKubernetes,
  faults: Faults,
  path: string,
  query: URLSearchParams,
): Reply {
  const [, major, minor] = /(\d+)\.(\d+)/.exec(cluster.version) ?? [];
  if (path === '/version') return { status: 200, body: { major, minor, gitVersion: cluster.version } };
  if (path === '/metrics') return { status: 200, body: metrics(cluster.version) };

  const [, namespace, resource, name] = RESOURCE_PATH.exec(path) ?? [];
  if (resource === undefined)
    return kubernetesFailure(404, 'the server could not find the requested resource');
  const isSelected = parseSelector(query.get('labelSelector') ?? '');
  if (!isSelected) return kubernetesFailure(400, 'unable to parse requirement');

  const hasApplication = [undefined, application.APPLICATION_NAMESPACE].includes(namespace);
  const items = [
    ...(hasApplication ? builtIn(cluster, faults, resource) : []),
    ...(cluster.objects?.(resource) ?? []),
  ].filter(
    ({ metadata }) =>
      (namespace ?? metadata.namespace) === metadata.namespace && isSelected(metadata.labels ?? {}),
  );
  if (name === undefined) return { status: 200, body: { metadata: {}, items } };
  const object = items.find(({ metadata }) => metadata.name === name);
  return object ? { status: 200, body: object } : kubernetesFailure(404, `${resource} "${name}" not found`);
}

export function kubernetesFailure(code: keyof typeof REASONS, message: string): Reply {
  return { status: code, body: { kind: 'Status', status: 'Failure', reason: REASONS[code], code, message } };
}

function builtIn(cluster: SimulatedKubernetes, faults: Faults, resource: string): KubernetesObject[] {
  const { nodes, isApplicationBroken: isBroken } = cluster;
  switch (resource) {
    case 'namespaces':
      return ['default', 'kube-system', application.APPLICATION_NAMESPACE].map((name) => ({
        metadata: { name, labels: { 'kubernetes.io/metadata.name': name } },
      }));
    case 'nodes':
      return nodes.map(nodeObject);
    case 'deployments':
      return [application.applicationDeployment(isBroken)];
    case 'pods':
      return application.applicationPods(
        isBroken,
        nodes.map(({ name }) => name),
      );
    case 'endpointslices':
      return [application.applicationEndpoints(isBroken)];
    case 'poddisruptionbudgets':
      return [application.applicationBudget(isBroken, faults.take('block-drain') !== undefined)];
    default:
      return [];
  }
}

function nodeObject({ name, kubeletVersion, isReady, isCordoned, labels }: SimulatedNode): KubernetesObject {
  return {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
    spec: isCordoned ? { unschedulable: true } : {},
    status: {
      nodeInfo: { kubeletVersion },
      conditions: [{ type: 'Ready', status: isReady ? 'True' : 'Unknown' }],
    },
  };
}

/** No client has called a deprecated API, so there is no `apiserver_requested_deprecated_apis`. */
function metrics(version: string): string {
  return [
    '# TYPE apiserver_request_total counter',
    'apiserver_request_total{code="200",group="",resource="nodes",subresource="",verb="LIST",version="v1"} 1',
    '# TYPE kubernetes_build_info gauge',
    `kubernetes_build_info{git_version="${version}"} 1\n`,
  ].join('\n');
}
