import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { hostname, networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { clientOf, type Client } from '../support/kube-client.ts';
import { createIfMissing } from './api.ts';
import { OWN_ADDRESS } from './config.ts';
import { dataPath, flag, isOn, run, VERSION, words, write } from './invocation.ts';
import { serveStatus } from './status.ts';
import { join } from './tokens.ts';

const kubeletFlag = (name: string) =>
  new RegExp(`--${name}=(\\S+)`).exec(flag('kubelet-extra-args') ?? '')?.[1];

export const nodeName = () => (kubeletFlag('hostname-override') ?? hostname()).toLowerCase();

/** k0s opens its status socket five seconds after it has started the kubelet. Two are enough to show that. */
const STATUS_DELAY_MS = 2000;

export async function runWorker() {
  if (!existsSync(dataPath('kubelet.conf')))
    keepCredentials((await join('worker', { name: nodeName() })).kubeconfig);
  const client = clientOf(readFileSync(dataPath('kubelet.conf'), 'utf8'));
  setTimeout(() => serveStatus('worker', null, () => client('GET', '/version')), STATUS_DELAY_MS);
  await pretendToBeKubelet();
}

/** They name the node, and the API server lets them change no other. */
export function keepCredentials(kubeconfig: string) {
  const { user } = parse(kubeconfig).users[0];
  const pem = atob(user['client-certificate-data']) + atob(user['client-key-data']);
  write(dataPath('kubelet/pki/kubelet-client-current.pem'), pem);
  write(dataPath('kubelet.conf'), kubeconfig);
}

/** Reports its node, ready once it has a CNI, and lets evicted pods go. It starts no container. */
export async function pretendToBeKubelet() {
  const client = clientOf(readFileSync(dataPath('kubelet.conf'), 'utf8'));
  for (let reported: boolean | undefined; ; await sleep(1000)) {
    try {
      const isReady = hasNetwork();
      if (reported !== isReady) await register(client);
      reported = isReady;
      await releaseEvictedPods(client);
    } catch (error: any) {
      console.error(`kubelet: ${error.message}`);
    }
  }
}

const hasNetwork = () => readdirSync('/etc/cni/net.d').length > 0;

async function defaultRouteAddress() {
  const device = /dev (\S+)/.exec(await run('ip', 'route', 'show', 'default'))?.[1];
  return networkInterfaces()[device ?? '']?.[0].address;
}

async function register(client: Client) {
  const name = nodeName();
  const labels = Object.fromEntries((flag('labels')?.split(',') ?? []).map((label) => label.split('=')));
  const isTainted = words[0] === 'controller' && !isOn('single') && !isOn('no-taints');
  const taints = [
    ...(flag('taints')?.split(',') ?? []),
    ...(isTainted ? ['node-role.kubernetes.io/control-plane:NoSchedule'] : []),
  ].map((taint) => /^(?<key>[^=:]*)=?(?<value>[^:]*):(?<effect>.*)/.exec(taint)!.groups);
  // Labels and taints count only when the Node is made.
  await createIfMissing(client, '/api/v1/nodes', { metadata: { name, labels }, spec: { taints } });
  const now = new Date().toISOString();
  const address = kubeletFlag('node-ip') ?? (await defaultRouteAddress()) ?? OWN_ADDRESS;
  const ready = hasNetwork()
    ? { status: 'True', reason: 'KubeletReady', message: '' }
    : {
        status: 'False',
        reason: 'KubeletNotReady',
        message: 'container runtime network not ready: NetworkReady=false',
      };
  await client('PATCH', `/api/v1/nodes/${name}/status`, {
    status: {
      conditions: [{ type: 'Ready', ...ready, lastHeartbeatTime: now }],
      addresses: [{ type: 'InternalIP', address }],
      nodeInfo: { kubeletVersion: VERSION.replace(/\+k0s\.\d+$/, '+k0s') },
    },
  });
}

async function releaseEvictedPods(client: Client) {
  const { items } = await client('GET', `/api/v1/pods?fieldSelector=spec.nodeName=${nodeName()}`);
  for (const { metadata } of items.filter((pod) => pod.metadata.deletionTimestamp))
    await client(
      'DELETE',
      `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}?gracePeriodSeconds=0`,
    );
}
