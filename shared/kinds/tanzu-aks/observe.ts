/** What the driver reads outside of a step: the cluster, and its kubeconfig. */
import { done, failed, pending, sameJson, SlipwayError, TransientError } from '../../sdk/core.ts';
import type { Context, Observation, Progress } from '../../sdk/core.ts';
import { RefusedRead } from '../../sdk/rejections.ts';
import * as api from './api/client.ts';
import { placeOf, type KubeconfigResponse, type WireCluster } from './api/schemas.ts';
import { readCluster, readPool } from './fields/wire.ts';
import { assertNameFree, findNamesake, findOwn, wantedPlace } from './ownership.ts';
import { isReady, phaseOf } from './phases.ts';
import type { Spec } from './spec/spec.ts';
import { VENDOR, type Caller, type LiveCluster, type TanzuAks } from './types.ts';
import { mayBeStale, readLive, UNCONFIRMED } from './writes.ts';

export async function observe(context: Context<TanzuAks>): Promise<Observation<TanzuAks> | undefined> {
  const live = await readLive(context);
  if (mayBeStale(context)) throw new TransientError(`${UNCONFIRMED} Try again shortly.`);
  const isInPlace = sameJson(live?.place, wantedPlace(context));
  const namesakeId = isInPlace ? undefined : await findNamesake(context, live?.cluster);
  if (!live) {
    assertNameFree(context, namesakeId);
    return undefined;
  }

  const { cluster } = live;
  const needsKubeconfig = context.spec.wait_for_kubeconfig && isReady(cluster);
  const kubeconfig = needsKubeconfig ? await probeKubeconfig(context, cluster) : undefined;
  const spec = specOf(context, live);
  const asked = cluster.spec.config.version;
  const version = phaseOf(cluster) === 'UPGRADING' ? (context.state.restingVersion ?? asked) : asked;
  const nodepools = [...live.pools].map(([name, pool]) => {
    const { count, node_image_version } = readPool(pool);
    return [name, { phase: phaseOf(pool), count, node_image_version }] as const;
  });
  const outputs = {
    uid: cluster.meta.uid,
    resource_version: cluster.meta.resourceVersion ?? undefined,
    phase: phaseOf(cluster),
    kubernetes_version: version,
    agent_name: spec.agent_name,
    resource_id: spec.resource_id,
    node_resource_group_name: spec.config.node_resource_group_name,
    nodepools: Object.fromEntries(nodepools),
  };
  return { id: cluster.meta.uid, spec, version, outputs, facts: { ...live, kubeconfig, namesakeId } };
}

export async function adopt(context: Context<TanzuAks>, id: string): Promise<void> {
  const [cluster, ...others] = await api.clusters(context, id);
  if (!cluster) {
    throw new SlipwayError(
      'not-found',
      `${VENDOR} has no AKS cluster with the uid "${id}". Check the uid, and the connection's project_id.`,
    );
  }
  if (others.length > 0) {
    throw new SlipwayError(
      'vendor',
      `${VENDOR} lists several clusters with the uid "${id}", so none can be imported.`,
    );
  }
  await context.saveState({ id, place: placeOf(cluster) });
}

function specOf({ name, spec: wanted }: Context<TanzuAks>, { cluster, place, pools }: LiveCluster): Spec {
  // In the manifest's order, so that an import finds the manifest's secrets in the same positions.
  const names = new Set([...wanted.nodepool.map((pool) => pool.name), ...pools.keys()]);
  return {
    ...readCluster(cluster),
    name: wanted.name === undefined && place.name === name ? undefined : place.name,
    ready_wait_timeout: wanted.ready_wait_timeout,
    wait_for_kubeconfig: wanted.wait_for_kubeconfig,
    nodepool: [...names].flatMap((each) => pools.get(each) ?? []).map(readPool),
  };
}

/** A refusal is not thrown, or lacking this one permission would keep the cluster from being planned or deleted. */
export async function probeKubeconfig(caller: Caller, cluster: WireCluster): Promise<Progress> {
  try {
    return kubeconfigProgress(await api.kubeconfig(caller, cluster));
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
  const response = await api.kubeconfig(context, cluster);
  const progress = kubeconfigProgress(response);
  if (progress.status === 'failed') throw new SlipwayError('vendor', progress.reason);
  if (progress.status === 'pending') {
    throw new TransientError(
      `${progress.progress} Try again shortly, or apply with \`wait_for_kubeconfig: true\`.`,
    );
  }
  return Buffer.from(response.kubeconfig ?? '', 'base64').toString();
}
