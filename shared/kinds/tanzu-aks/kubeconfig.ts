import {
  done,
  failed,
  pending,
  SlipwayError,
  TransientError,
  type Context,
  type Progress,
} from '../../sdk/core.ts';
import type { KubeconfigResponse, WireCluster } from './api/schemas.ts';
import { TanzuApi } from './api/client.ts';
import { RefusedRead } from '../../sdk/rejections.ts';
import { findOwn } from './ownership.ts';
import { VENDOR, type Caller, type TanzuAks } from './types.ts';

/** A refusal is not thrown, or lacking this one permission would keep the cluster from being planned or deleted. */
export async function probeKubeconfig(caller: Caller, cluster: WireCluster): Promise<Progress> {
  try {
    return kubeconfigProgress(await new TanzuApi(caller).kubeconfig(cluster));
  } catch (error) {
    if (error instanceof RefusedRead) return pending(error.message);
    throw error;
  }
}

function kubeconfigProgress({ status, kubeconfig, msg }: KubeconfigResponse): Progress {
  if (status === 'UNAVAILABLE')
    return failed(`${VENDOR} has no kubeconfig for the cluster: ${msg || 'it gave no reason'}`);
  return status === 'READY' && kubeconfig ? done : pending('The kubeconfig is not ready yet.');
}

export async function fetchKubeconfig(context: Context<TanzuAks>): Promise<string> {
  const cluster = await findOwn(context);
  if (!cluster) throw new SlipwayError('not-found', `${VENDOR} reports that the cluster does not exist.`);
  const response = await new TanzuApi(context).kubeconfig(cluster);
  const progress = kubeconfigProgress(response);
  if (progress.status === 'failed') throw new SlipwayError('vendor', progress.reason);
  if (progress.status === 'pending') {
    throw new TransientError(
      `${progress.progress} Try again shortly, or apply with \`wait_for_kubeconfig: true\`.`,
    );
  }
  return Buffer.from(response.kubeconfig ?? '', 'base64').toString();
}
