/** Stands in for the kubelets and the scheduler, so that real controllers see Ready nodes and Running pods. */
import { vi } from 'vitest';
import type { Client } from './kube-client.ts';

export const PATIENTLY = { timeout: 120_000, interval: 100 };

/** Nothing pulls the image. With no grace period, a deleted pod goes without a kubelet's word. */
export const POD_SPEC = {
  containers: [{ name: 'main', image: 'nothing.invalid/main:1' }],
  terminationGracePeriodSeconds: 0,
};

let addresses = 0;

export interface NodeOptions {
  version?: string;
  isReady?: boolean;
  /** When its Ready condition last changed. */
  since?: Date;
  taints?: object[];
}

export async function addNode(call: Client, name: string, options: NodeOptions = {}) {
  const { version = 'v1.34.3', isReady = true, since = new Date(), taints = [] } = options;
  const ready = {
    type: 'Ready',
    status: isReady ? 'True' : 'False',
    lastTransitionTime: since.toISOString(),
  };
  const status = { conditions: [ready], nodeInfo: { kubeletVersion: version } };
  await call('POST', '/api/v1/nodes', { metadata: { name }, status });
  // This also takes off the not-ready taint that every new node gets.
  await call('PATCH', `/api/v1/nodes/${name}`, { spec: { taints } });
}

export interface RunOptions {
  /** How many of the pods, the last ones, fail their readiness probe. */
  unready?: number;
  node?: string;
}

/** Binds and starts `count` pending pods of a namespace, as controllers create them. Returns their names. */
export async function runPods(call: Client, namespace: string, count: number, options: RunOptions = {}) {
  const { unready = 0, node = 'worker' } = options;
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  const names: string[] = [];
  while (names.length < count) {
    const { metadata, spec } = await vi.waitUntil(
      async () => (await call('GET', `${pods}?fieldSelector=status.phase=Pending`)).items[0],
      PATIENTLY,
    );
    const { name } = metadata;
    // A DaemonSet's pod names its node in an affinity.
    const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    const target = { name: required?.nodeSelectorTerms[0].matchFields?.[0].values[0] ?? node };
    if (!spec.nodeName) await call('POST', `${pods}/${name}/binding`, { metadata: { name }, target });
    addresses += 1;
    const ip = `10.244.${addresses >> 8}.${addresses & 255}`;
    await call('PATCH', `${pods}/${name}/status`, { status: { podIP: ip, podIPs: [{ ip }] } });
    await setPodState(call, namespace, name, names.length < count - unready ? 'ready' : 'unready');
    names.push(name);
  }
  return names;
}

export async function setPodState(
  call: Client,
  namespace: string,
  name: string,
  state: 'ready' | 'unready' | 'finished',
) {
  const ready = {
    type: 'Ready',
    status: state === 'ready' ? 'True' : 'False',
    lastTransitionTime: new Date().toISOString(),
  };
  await call('PATCH', `/api/v1/namespaces/${namespace}/pods/${name}/status`, {
    status: { phase: state === 'finished' ? 'Succeeded' : 'Running', conditions: [ready] },
  });
}

/** Creates a Deployment, StatefulSet or DaemonSet whose pods have the label `app`. `spec` adds to its spec. */
export function addWorkload(
  call: Client,
  resource: string,
  namespace: string,
  name: string,
  spec: object = {},
) {
  const labels = { app: name };
  return call('POST', `/apis/apps/v1/namespaces/${namespace}/${resource}`, {
    metadata: { name, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: POD_SPEC }, ...spec },
  });
}
