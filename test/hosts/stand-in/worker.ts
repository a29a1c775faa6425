import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { clientOf, type Client } from '../support/kube-client.ts';
import { createIfMissing } from './api.ts';
import { OWN_ADDRESS } from './config.ts';
import { dataPath, flag, isOn, VERSION, words, write } from './invocation.ts';
import { publishStatus } from './status.ts';
import { join } from './tokens.ts';

const kubeletFlag = (name: string) =>
  new RegExp(`--${name}=(\\S+)`).exec(flag('kubelet-extra-args') ?? '')?.[1];

export const nodeName = () => (kubeletFlag('hostname-override') ?? hostname()).toLowerCase();

export async function runWorker() {
  if (!existsSync(dataPath('kubelet.conf')))
    write(dataPath('kubelet.conf'), (await join('worker', { name: nodeName() })).kubeconfig);
  publishStatus('worker', null);
  await pretendToBeKubelet();
}

/** Reports a ready node once, and lets evicted pods go. It starts no container. */
export async function pretendToBeKubelet() {
  const client = clientOf(readFileSync(dataPath('kubelet.conf'), 'utf8'));
  for (let isRegistered = false; ; await sleep(1000)) {
    try {
      if (!isRegistered) await register(client);
      isRegistered = true;
      await releaseEvictedPods(client);
    } catch (error: any) {
      console.error(`kubelet: ${error.message}`);
    }
  }
}

async function register(client: Client) {
  const name = nodeName();
  const labels = Object.fromEntries((flag('labels')?.split(',') ?? []).map((label) => label.split('=')));
  const isTainted = words[0] === 'controller' && !isOn('single') && !isOn('no-taints');
  const taints = isTainted ? [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }] : [];
  await createIfMissing(client, '/api/v1/nodes', { metadata: { name, labels }, spec: { taints } });
  const now = new Date().toISOString();
  const address = kubeletFlag('node-ip') ?? OWN_ADDRESS;
  await client('PATCH', `/api/v1/nodes/${name}/status`, {
    status: {
      conditions: [{ type: 'Ready', status: 'True', reason: 'KubeletReady', lastHeartbeatTime: now }],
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
