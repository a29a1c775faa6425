import { play, present, type Script, type Timeline } from '../../../sdk/simulator/index.ts';
import { checkConfigChange, completeConfig, imageFor } from './azure.ts';
import { ensure } from './protobuf.ts';
import type { Entry, Place } from './organization.ts';
import { inPhase, type Cluster, type Pool } from './schemas.ts';
import { DRAIN_FAILURE, ensureChanged, ensureIdle, existing, firstMeta, hasFailed } from './work.ts';
import { nextMeta, ORG_ID, SECONDS, type World } from './work.ts';

/** It stays CREATING until it is given a system pool. */
export function createCluster(world: World, request: Cluster): Cluster {
  const { organization, clock } = world;
  const { fullName } = request;
  ensure(!organization.entryAt(fullName), `AKS cluster ${fullName.name} already exists`, 409);

  const cluster = { ...completed(request, firstMeta(world, request, 'c')), ...inPhase('PENDING') };
  for (const id of organization.idsAt(fullName)) organization.remove(id);
  organization.accept({
    id: cluster.meta.uid ?? '',
    cluster: play(cluster, [[1, inPhase('CREATING')]], clock),
    pools: [],
    busyUntil: 0,
    jams: 0,
  });
  return cluster;
}

export function updateCluster(world: World, request: Cluster): Cluster {
  const { organization, clock, settings } = world;
  const { entry, cluster: old, pools } = existing(world, request.fullName);
  ensureIdle(world, entry);
  // `old` may show the ERROR of `isBroken`, which must not be written into the timeline.
  const status = present(entry.cluster, clock)?.status;
  const cluster = { ...completed(request, nextMeta(world, old, request)), status };
  checkConfigChange(old.spec.config, cluster.spec.config);

  const resumesUpgrade =
    old.status?.phase === 'ERROR' && pools.some(({ status }) => status?.phase === 'UPGRADE_FAILED');
  if (resumesUpgrade || cluster.spec.config.version !== old.spec.config.version) {
    organization.accept(upgraded(world, entry, old, cluster));
    return cluster;
  }
  if (!hasFailed(old)) ensureChanged(world, old, cluster);
  const seconds = settings.echoSeconds + SECONDS.change;
  const script: Script<Cluster> = [
    [settings.echoSeconds, inPhase('UPDATING')],
    [seconds, inPhase('READY')],
  ];
  organization.accept({ ...entry, cluster: play(cluster, script, clock), busyUntil: clock.after(seconds) });
  return cluster;
}

export function deleteCluster(world: World, place: Place): void {
  const { organization, clock, settings } = world;
  const { entry, cluster } = existing(world, place);
  const ending = settings.deleteError === undefined ? null : inPhase('ERROR', settings.deleteError);
  organization.accept({
    ...entry,
    cluster: play({ ...cluster, ...inPhase('DELETING') }, [[SECONDS.delete, ending]], clock),
    busyUntil: clock.after(SECONDS.delete),
  });
}

/**
 * `fail-upgrade` alone ends READY on the old version. With `fail-rollback` the cluster cannot get back: it ends in
 * ERROR, showing the new version, and the next attempt fails too.
 */
function upgraded(world: World, entry: Entry, old: Cluster, cluster: Cluster): Entry {
  const { clock, faults, settings } = world;
  const fails = faults.take('fail-upgrade') !== undefined;
  const jams = fails && faults.take('fail-rollback') ? 2 : entry.jams;
  const seconds = settings.echoSeconds + settings.upgradeSeconds;
  const endingIn = <T extends Cluster | Pool>(subject: T, ending: Partial<T>): Timeline<T> =>
    play(
      subject,
      [
        [settings.echoSeconds, inPhase('UPGRADING') as Partial<T>],
        [seconds, ending],
      ],
      clock,
    );

  const clusterEnding = (): Partial<Cluster> => {
    if (jams > 0 || (fails && hasFailed(old))) return inPhase('ERROR', DRAIN_FAILURE);
    return fails ? { ...inPhase('READY', DRAIN_FAILURE), spec: old.spec } : inPhase('READY');
  };
  const poolEnding = ({ spec, status }: Pool): Partial<Pool> => {
    if (jams > 0) return inPhase('UPGRADE_FAILED', DRAIN_FAILURE);
    if (fails) return { status };
    return {
      ...inPhase('READY'),
      spec: { ...spec, nodeImageVersion: imageFor(cluster.spec.config.version) },
    };
  };
  return {
    ...entry,
    cluster: endingIn(cluster, clusterEnding()),
    pools: entry.pools.map(({ name, timeline }) => {
      const pool = present(timeline, clock);
      return {
        name,
        timeline: pool && settings.poolsFollowUpgrades ? endingIn(pool, poolEnding(pool)) : timeline,
      };
    }),
    busyUntil: clock.after(seconds),
    upgrading: { from: old.spec.config.version, until: clock.after(seconds) },
    jams: Math.max(0, jams - 1),
  };
}

function completed(request: Cluster, meta: Cluster['meta']): Cluster {
  const { credentialName, subscriptionId, resourceGroupName, name } = request.fullName;
  const group = `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroupName}`;
  return {
    type: { kind: 'AksCluster', version: 'v1alpha1', package: 'vmware.tanzu.manage.v1alpha1.akscluster' },
    fullName: { ...request.fullName, orgId: ORG_ID },
    meta: { ...meta, labels: { ...meta.labels, 'tmc.cloud.vmware.com/creator': 'sandbox' } },
    spec: {
      agentName: `aks.${credentialName}.${resourceGroupName}.${name}`,
      resourceId: `${group}/providers/Microsoft.ContainerService/managedClusters/${name}`,
      ...request.spec,
      config: completeConfig(request),
    },
  };
}
