/** A cluster's objects, in the size and shape that an API server returns them. An application has ten pods. */
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { stringify } from 'yaml';
import { flowSchemaYaml, helmSecret, LONG_AGO, times, webhooks } from '../../readiness/objects.ts';

export const PODS_PER_APP = 10;
const PODS_PER_NODE = 50;
/** Few, so that a namespace grows with the cluster, and matching every budget to every pod would show. */
const NAMESPACES = 10;
/** Every this many applications, one has a budget that blocks. Likewise for releases and a removed API. */
export const BLOCKED_EVERY = 100;

const digest = (text: string) => createHash('sha256').update(text).digest('hex');
const conditions = (...types: string[]) =>
  types.map((type) => ({ type, status: 'True', lastProbeTime: null, lastTransitionTime: LONG_AGO }));

function appOf(index: number) {
  const name = `service-${index}`;
  const selected = { 'app.kubernetes.io/part-of': 'shop', 'app.kubernetes.io/name': name };
  const labels = {
    ...selected,
    'app.kubernetes.io/version': '1.4.2',
    'helm.sh/chart': `${name}-1.4.2`,
    team: 'orders',
  };
  return { name, namespace: `team-${index % NAMESPACES}`, selected, labels };
}

/** The outline of an object that `managedFields` holds. */
function fieldsOf(value: unknown): object {
  if (typeof value !== 'object' || value === null) return {};
  const keyOf = (key: string, item: any) =>
    Array.isArray(value) ? `k:${JSON.stringify({ name: item.name ?? item.type })}` : `f:${key}`;
  return {
    '.': {},
    ...Object.fromEntries(Object.entries(value).map(([key, item]) => [keyOf(key, item), fieldsOf(item)])),
  };
}

function stored({ metadata, ...parts }: any) {
  const managedFields = Object.entries(parts).map(([part, value]) => ({
    manager: `${part}-writer`,
    operation: 'Update',
    apiVersion: 'v1',
    time: LONG_AGO,
    fieldsType: 'FieldsV1',
    fieldsV1: { [`f:${part}`]: fieldsOf(value) },
  }));
  const common = {
    uid: randomUUID(),
    resourceVersion: '48151623',
    generation: 1,
    creationTimestamp: LONG_AGO,
  };
  return { metadata: { ...common, ...metadata, managedFields }, ...parts };
}

function podSpecOf(app: string) {
  const probe = {
    httpGet: { path: '/healthz', port: 8080, scheme: 'HTTP' },
    periodSeconds: 10,
    failureThreshold: 3,
  };
  return {
    containers: ['main', 'proxy'].map((name) => ({
      name,
      image: `registry.example.com/shop/${app}-${name}:1.4.2`,
      env: times(12, (index) => ({
        name: `SETTING_NUMBER_${index}`,
        value: `https://${app}.svc.cluster.local/${index}`,
      })),
      ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
      resources: { limits: { memory: '512Mi' }, requests: { cpu: '100m', memory: '256Mi' } },
      volumeMounts: ['config', 'work'].map((volume) => ({ name: volume, mountPath: `/var/run/${volume}` })),
      livenessProbe: probe,
      readinessProbe: probe,
      securityContext: { runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false },
    })),
    volumes: [
      { name: 'config', configMap: { name: app, defaultMode: 420 } },
      { name: 'work', emptyDir: {} },
    ],
    tolerations: ['not-ready', 'unreachable'].map((key) => ({
      key: `node.kubernetes.io/${key}`,
      operator: 'Exists',
      effect: 'NoExecute',
    })),
    serviceAccountName: app,
  };
}

function pod(index: number) {
  const { name, namespace, labels } = appOf(Math.floor(index / PODS_PER_APP));
  const hash = digest(name).slice(0, 10);
  const spec = { ...podSpecOf(name), nodeName: `node-${Math.floor(index / PODS_PER_NODE)}` };
  return stored({
    metadata: {
      name: `${name}-${hash}-${index}`,
      namespace,
      labels: { ...labels, 'pod-template-hash': hash },
      annotations: { 'checksum/config': digest(name), 'prometheus.io/scrape': 'true' },
      ownerReferences: [
        { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-${hash}`, controller: true },
      ],
    },
    spec,
    status: {
      phase: 'Running',
      conditions: conditions(
        'PodReadyToStartContainers',
        'Initialized',
        'Ready',
        'ContainersReady',
        'PodScheduled',
      ),
      containerStatuses: spec.containers.map((container) => ({
        name: container.name,
        image: container.image,
        imageID: `${container.image}@sha256:${digest(container.image)}`,
        containerID: `containerd://${digest(`${index}${container.name}`)}`,
        state: { running: { startedAt: LONG_AGO } },
      })),
    },
  });
}

function deploymentSpecOf({ name, selected, labels }: ReturnType<typeof appOf>) {
  return {
    replicas: PODS_PER_APP,
    selector: { matchLabels: selected },
    template: { metadata: { labels }, spec: podSpecOf(name) },
  };
}

function deployment(index: number) {
  const { name, namespace, labels } = appOf(index);
  const status = { conditions: conditions('Available', 'Progressing') };
  return stored({ metadata: { name, namespace, labels }, spec: deploymentSpecOf(appOf(index)), status });
}

function budget(index: number) {
  const { name, namespace, labels, selected } = appOf(index);
  const allowed = Number(index % BLOCKED_EVERY !== 0);
  const healthy = {
    expectedPods: PODS_PER_APP,
    currentHealthy: PODS_PER_APP,
    desiredHealthy: PODS_PER_APP - allowed,
  };
  return stored({
    metadata: { name, namespace, labels },
    spec: { selector: { matchLabels: selected }, maxUnavailable: allowed },
    status: { observedGeneration: 1, disruptionsAllowed: allowed, ...healthy },
  });
}

function endpointSlice(index: number) {
  const { name, namespace, labels } = appOf(index);
  return stored({
    metadata: { name, namespace, labels: { ...labels, 'kubernetes.io/service-name': name } },
    endpoints: times(PODS_PER_APP, (each) => ({
      addresses: [`10.0.${index % 256}.${each}`],
      conditions: { ready: true, serving: true, terminating: false },
      targetRef: { kind: 'Pod', namespace, name: `${name}-${each}`, uid: randomUUID() },
    })),
  });
}

function node(index: number) {
  const images = times(50, (each) => ({
    names: [`registry.example.com/shop/image@sha256:${digest(String(each))}`],
    sizeBytes: 1e8,
  }));
  const status = { conditions: conditions('Ready'), nodeInfo: { kubeletVersion: 'v1.31.4' }, images };
  return stored({
    metadata: { name: `node-${index}`, labels: { 'kubernetes.io/os': 'linux' } },
    spec: {},
    status,
  });
}

function definition(index: number) {
  const properties = Object.fromEntries(
    times(400, (each) => [`field${each}`, { type: 'string', description: digest(`${each}`).repeat(3) }]),
  );
  const spec = {
    versions: [{ name: 'v1', schema: { openAPIV3Schema: { properties } } }],
    conversion: { strategy: 'None' },
  };
  return { metadata: { name: `things${index}.example.com` }, spec, status: { storedVersions: ['v1'] } };
}

const WORKLOAD = `---\n${stringify({ apiVersion: 'apps/v1', kind: 'Deployment', spec: deploymentSpecOf(appOf(0)) }, { aliasDuplicateObjects: false })}`;

/** One in twenty is like a monitoring stack, with megabytes of manifest and a Secret near the limit of 1 MB. */
function release(index: number) {
  const [documents, chartBytes] = index % 20 === 0 ? [600, 650_000] : [25, 40_000];
  const manifest =
    WORKLOAD.repeat(documents) + flowSchemaYaml('flow', index % BLOCKED_EVERY === 0 ? 'v1beta3' : 'v1');
  const record = { chart: { files: [{ data: randomBytes(chartBytes).toString('base64') }] } };
  return helmSecret(`release-${index}`, manifest, { namespace: appOf(index).namespace, record });
}

function webhook() {
  const { name, namespace } = appOf(0);
  return webhooks({ clientConfig: { service: { name, namespace } } });
}

/** For each resource, how many objects there are and how to make one. */
export function listsOf(pods: number, releases: number): Record<string, [number, (index: number) => object]> {
  const apps = pods / PODS_PER_APP;
  return {
    pods: [pods, pod],
    nodes: [pods / PODS_PER_NODE, node],
    deployments: [apps, deployment],
    poddisruptionbudgets: [apps, budget],
    endpointslices: [apps, endpointSlice],
    validatingwebhookconfigurations: [1, webhook],
    customresourcedefinitions: [releases / 2, definition],
    secrets: [releases, release],
  };
}

export function metrics() {
  const line = (index: number) =>
    `apiserver_request_duration_seconds_bucket{group="apps",resource="things${index >> 5}",verb="LIST",version="v1",le="${index % 32}"} ${index}\n`;
  return `${times(40_000, line).join('')}apiserver_request_total{resource="pods",verb="LIST",version="v1"} 1\n`;
}
