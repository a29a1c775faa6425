import { sameJson, SlipwayError, TransientError, type Context, type Observation } from '../../sdk/core.ts';
import { placeOf } from './api/schemas.ts';
import { TanzuApi } from './api/client.ts';
import { readCluster, readPool } from './fields/wire.ts';
import { probeKubeconfig } from './kubeconfig.ts';
import { assertNameFree, findNamesake, wantedPlace } from './ownership.ts';
import { isReady, phaseOf } from './phases.ts';
import type { Spec } from './spec/spec.ts';
import { VENDOR, type LiveCluster, type TanzuAks } from './types.ts';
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
  return {
    id: cluster.meta.uid,
    spec,
    version,
    outputs: outputsOf(live, spec, version),
    facts: { ...live, kubeconfig, namesakeId },
  };
}

export async function adopt(context: Context<TanzuAks>, id: string): Promise<void> {
  const [cluster, ...others] = await new TanzuApi(context).clustersWithId(id);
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

export async function checkCreation(context: Context<TanzuAks>): Promise<void> {
  if (await new TanzuApi(context).servesAks()) return;
  throw new SlipwayError(
    'refused',
    `${context.connection.endpoint} has no API for AKS clusters. Check the connection's endpoint; ` +
      'a self-managed installation may not offer one.',
  );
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

function outputsOf(
  { cluster, pools }: LiveCluster,
  spec: Spec,
  version: string,
): Observation<TanzuAks>['outputs'] {
  const nodepools = [...pools].map(([name, pool]) => {
    const { count, node_image_version } = readPool(pool);
    return [name, { phase: phaseOf(pool), count, node_image_version }] as const;
  });
  return {
    uid: cluster.meta.uid,
    resource_version: cluster.meta.resourceVersion ?? undefined,
    phase: phaseOf(cluster),
    kubernetes_version: version,
    agent_name: spec.agent_name,
    resource_id: spec.resource_id,
    node_resource_group_name: spec.config.node_resource_group_name,
    nodepools: Object.fromEntries(nodepools),
  };
}
