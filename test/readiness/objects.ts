/** Kubernetes objects, with as little in them as a rule reads. */
import { gzipSync } from 'node:zlib';

export const FLOW_CONTROL = 'flowcontrol.apiserver.k8s.io';
export const LONG_AGO = '2020-01-01T00:00:00Z';

export function pod(name: string, options: Record<string, any> = {}) {
  const {
    namespace = 'shop',
    labels = { app: 'web' },
    owner = 'ReplicaSet',
    phase = 'Running',
    isReady = true,
  } = options;
  const ownerReferences = owner ? [{ kind: owner, name: 'owner', controller: true }] : undefined;
  return {
    metadata: { name, namespace, labels, ownerReferences, creationTimestamp: LONG_AGO, ...options.metadata },
    spec: { volumes: options.volumes },
    status: { phase, conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }] },
  };
}

/** By default, one that can never allow an eviction of its one pod. */
export function budget(name: string, { spec = {}, status = {}, metadata = {} } = {}) {
  return {
    metadata: { name, namespace: 'shop', generation: 1, ...metadata },
    spec: { selector: { matchLabels: { app: 'web' } }, minAvailable: '100%', ...spec },
    status: { observedGeneration: 1, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1, ...status },
  };
}

export function node(name: string, kubeletVersion: string, { ready = {}, spec = {}, metadata = {} } = {}) {
  const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: LONG_AGO, ...ready }];
  return { metadata: { name, ...metadata }, spec, status: { nodeInfo: { kubeletVersion }, conditions } };
}

export function webhookRule(changes: object = {}) {
  return { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'], ...changes };
}

/** By default, one for every new pod, served by `policy/guard`. */
export function webhooks(changes: object = {}) {
  const webhook = {
    name: 'pods.example.com',
    clientConfig: { service: { namespace: 'policy', name: 'guard' } },
    rules: [webhookRule()],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  return { metadata: { name: 'guard' }, webhooks: [{ ...webhook, ...changes }] };
}

export function endpointSlice(ready: boolean | undefined) {
  const labels = { 'kubernetes.io/service-name': 'guard' };
  return {
    metadata: { name: 'guard-x', namespace: 'policy', labels },
    endpoints: [{ conditions: { ready } }],
  };
}

export function flowSchema(name: string, version: string) {
  const spec = { priorityLevelConfiguration: { name: 'workload-low' } };
  return { apiVersion: `${FLOW_CONTROL}/${version}`, kind: 'FlowSchema', metadata: { name }, spec };
}

export function flowSchemaYaml(name: string, version: string) {
  return `---\n# Source: chart/templates/flow.yaml\napiVersion: "${FLOW_CONTROL}/${version}"\nkind: FlowSchema\nmetadata:\n  name: ${name}\n`;
}

/** One revision of a release, as Helm stores it. `record` adds to what is packed. */
export function helmSecret(
  name: string,
  manifest: string,
  { revision = 1, namespace = 'shop', record = {} } = {},
) {
  const packed = gzipSync(JSON.stringify({ name, version: revision, manifest, ...record })).toString(
    'base64',
  );
  const labels = { owner: 'helm', status: 'deployed', name, version: String(revision) };
  return {
    metadata: { name: `sh.helm.release.v1.${name}.v${revision}`, namespace, labels },
    type: 'helm.sh/release.v1',
    data: { release: Buffer.from(packed).toString('base64') },
  };
}

export function times<T>(count: number, make: (index: number) => T) {
  return Array.from({ length: count }, (_, index) => make(index));
}
