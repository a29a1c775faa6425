import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { sendHttp } from '../../../shared/sdk/http.ts';
import { startKubeApiserver } from '../support/kube-apiserver.ts';
import { VERSIONS } from './charts.ts';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** A real Kubernetes API, and a stand-in for the controller that would report each Deployment's rollout. */
export async function startCluster() {
  const { url, token, kubeconfig, stop } = await startKubeApiserver();
  const ca = Buffer.from(parse(kubeconfig).clusters[0].cluster['certificate-authority-data'], 'base64');

  async function call(method: string, path: string, body?: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const { status, text } = await sendHttp({
      vendor: 'Kubernetes',
      method,
      url: new URL(path, url),
      headers: { authorization: `Bearer ${token}`, 'content-type': type },
      body: body && JSON.stringify(body),
      signal: new AbortController().signal,
      tls: { ca },
    });
    if (status >= 300 && status !== 404) throw new Error(`${method} ${path}: ${text}`);
    return status === 404 ? undefined : JSON.parse(text);
  }

  let isRunning = true;
  const controller = (async () => {
    for (; isRunning; await sleep(300)) {
      for (const deployment of (await call('GET', '/apis/apps/v1/deployments')).items) {
        const { namespace, name, generation } = deployment.metadata;
        if (deployment.status.observedGeneration === generation) continue;
        await call('PATCH', `/apis/apps/v1/namespaces/${namespace}/deployments/${name}/status`, {
          status: statusOf(deployment),
        });
      }
    }
  })();

  return {
    kubeconfig,
    call,
    async stop() {
      isRunning = false;
      await controller.finally(stop);
    },
  };
}

function statusOf({ metadata, spec }) {
  const stalls = spec.template.spec.containers[0].image.endsWith(`:${VERSIONS.neverReady}`);
  const ready = stalls ? 0 : spec.replicas;
  const stall = {
    type: 'Progressing',
    status: 'False',
    reason: 'ProgressDeadlineExceeded',
    message: 'It timed out.',
  };
  return {
    observedGeneration: metadata.generation,
    replicas: spec.replicas,
    updatedReplicas: spec.replicas,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: stalls ? [stall] : [],
  };
}
