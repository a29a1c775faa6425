import {
  done,
  failed,
  pending,
  SlipwayError,
  TransientError,
  type Context,
  type Progress,
} from '../../sdk/core.ts';
import type { KubeconfigAnswer, WireCluster } from './api/answers.ts';
import { TanzuApi } from './api/client.ts';
import { VENDOR, type Caller } from './api/http.ts';
import { RefusedRead } from './api/transport.ts';
import { findOwn } from './ownership.ts';
import type { TanzuAks } from './types.ts';

/** A refusal is not thrown, or lacking this one permission would keep the cluster from being planned or deleted. */
export async function probeKubeconfig(caller: Caller, cluster: WireCluster): Promise<Progress> {
  try {
    return kubeconfigVerdict(await new TanzuApi(caller).kubeconfig(cluster));
  } catch (error) {
    if (error instanceof RefusedRead) return pending(error.message);
    throw error;
  }
}

function kubeconfigVerdict({ status, kubeconfig, msg }: KubeconfigAnswer): Progress {
  if (status === 'UNAVAILABLE')
    return failed(`${VENDOR} has no kubeconfig for the cluster: ${msg || 'it gave no reason'}`);
  return status === 'READY' && kubeconfig ? done : pending('The kubeconfig is not ready yet.');
}

export async function fetchKubeconfig(context: Context<TanzuAks>): Promise<string> {
  const cluster = await findOwn(context);
  if (!cluster) throw new SlipwayError('not-found', `${VENDOR} reports that the cluster does not exist.`);
  const answer = await new TanzuApi(context).kubeconfig(cluster);
  const verdict = kubeconfigVerdict(answer);
  if (verdict.status === 'failed') throw new SlipwayError('vendor', verdict.reason);
  if (verdict.status === 'pending') {
    throw new TransientError(
      `${verdict.progress} Try again shortly, or apply with \`wait_for_kubeconfig: true\`.`,
    );
  }
  return Buffer.from(answer.kubeconfig ?? '', 'base64').toString();
}
