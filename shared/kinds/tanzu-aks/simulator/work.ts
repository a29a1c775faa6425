/** What a request to change a cluster or a pool is checked for, and the work that it starts. */
import { randomUUID } from 'node:crypto';
import { isoTime, sameJson } from '../../../sdk/core.ts';
import { play, present, type Script, type Timeline } from '../../../sdk/simulator/index.ts';
import { checkConfigChange, checkPoolChange, completeConfig, completePool, imageFor } from './azure.ts';
import type { Entry, Organization, Place } from './organization.ts';
import { ensure, sparse } from './protobuf.ts';
import { inPhase, type Cluster, type Pool } from './schemas.ts';

type Subject = Cluster | Pool;
type Meta = Subject['meta'];

const ORG_ID = 'sandbox-organization';
const SECONDS = { create: 15, change: 8, delete: 6 };
const DRAIN_FAILURE = 'Draining a node failed: too many evictions were refused by a pod disruption budget.';

/** It stays CREATING until it is given a system pool. */
export function createCluster(organization: Organization, request: Cluster): Cluster {
  const { fullName } = request;
  ensure(!organization.entryAt(fullName), `AKS cluster ${fullName.name} already exists`, 409);

  const meta = nextMeta(organization, { uid: `c:${randomUUID()}` }, request.meta);
  const cluster = { ...completeCluster(request, meta), ...inPhase('PENDING') };
  for (const id of organization.idsAt(fullName)) organization.remove(id);
  organization.accept({
    id: cluster.meta.uid ?? '',
    cluster: play(cluster, [[1, inPhase('CREATING')]], organization.clock),
    pools: [],
    busyUntil: 0,
    jams: 0,
  });
  return cluster;
}

export function updateCluster(organization: Organization, request: Cluster): Cluster {
  const { clock, settings } = organization;
  const { entry, cluster: old, pools } = organization.at(request.fullName);
  ensureIdle(organization, entry);
  // `old` may show the ERROR of `isBroken`, which must not be written into the timeline.
  const status = present(entry.cluster, clock)?.status;
  const cluster = { ...completeCluster(request, nextMeta(organization, old.meta, request.meta)), status };
  checkConfigChange(old.spec.config, cluster.spec.config);

  const resumesUpgrade =
    old.status?.phase === 'ERROR' && pools.some(({ status }) => status?.phase === 'UPGRADE_FAILED');
  if (resumesUpgrade || cluster.spec.config.version !== old.spec.config.version) {
    organization.accept(upgraded(organization, entry, old, cluster));
    return cluster;
  }
  if (!hasFailed(old)) ensureChanged(organization, old, cluster);
  const script = afterPut<Cluster>(organization, 'UPDATING', SECONDS.change, inPhase('READY'));
  const busyUntil = clock.after(settings.echoSeconds + SECONDS.change);
  organization.accept({ ...entry, cluster: play(cluster, script, clock), busyUntil });
  return cluster;
}

export function deleteCluster(organization: Organization, place: Place): void {
  const { clock, settings } = organization;
  const { entry, cluster } = organization.at(place);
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
function upgraded(organization: Organization, entry: Entry, old: Cluster, cluster: Cluster): Entry {
  const { clock, faults, settings } = organization;
  const fails = faults.take('fail-upgrade') !== undefined;
  const jams = fails && faults.take('fail-rollback') ? 2 : entry.jams;
  const seconds = settings.echoSeconds + settings.upgradeSeconds;
  const endingIn = <T extends Subject>(subject: T, ending: Partial<T>): Timeline<T> =>
    play(subject, afterPut(organization, 'UPGRADING', settings.upgradeSeconds, ending), clock);

  const clusterEnding = (): Partial<Cluster> => {
    if (jams > 0 || (fails && hasFailed(old))) return inPhase('ERROR', DRAIN_FAILURE);
    return fails ? { ...inPhase('READY', DRAIN_FAILURE), spec: old.spec } : inPhase('READY');
  };
  const nodeImageVersion = imageFor(cluster.spec.config.version);
  const poolEnding = ({ spec, status }: Pool): Partial<Pool> => {
    if (jams > 0) return inPhase('UPGRADE_FAILED', DRAIN_FAILURE);
    if (fails) return { status };
    return { ...inPhase('READY'), spec: { ...spec, nodeImageVersion } };
  };
  return {
    ...entry,
    cluster: endingIn(cluster, clusterEnding()),
    pools: entry.pools.map(({ name, timeline }) => {
      const pool = present(timeline, clock);
      const follows = pool && settings.poolsFollowUpgrades;
      return { name, timeline: follows ? endingIn(pool, poolEnding(pool)) : timeline };
    }),
    busyUntil: clock.after(seconds),
    upgrading: { from: old.spec.config.version, until: clock.after(seconds) },
    jams: Math.max(0, jams - 1),
    breaking:
      fails || jams > 0
        ? entry.breaking
        : faults.take('break-application') && { version: cluster.spec.config.version },
  };
}

function completeCluster(request: Cluster, meta: Meta): Cluster {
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

export function createPool(organization: Organization, request: Pool): Pool {
  const { clock, settings } = organization;
  const { entry, cluster, pools } = organization.at(clusterOf(request));
  const { name } = request.fullName;
  const isFirst = entry.kubeconfigFrom === undefined;
  ensure(!pools.some(({ fullName }) => fullName.name === name), `node pool ${name} already exists`, 409);
  ensure(!isFirst || request.spec.mode === 'SYSTEM', 'the first node pool must be a system pool');
  // Pools can be created side by side, but not beside other work.
  if (!isFirst && !pools.some(({ status }) => status?.phase === 'CREATING')) ensureIdle(organization, entry);

  const pool: Pool = {
    fullName: { ...request.fullName, orgId: ORG_ID },
    meta: nextMeta(organization, { uid: `np:${randomUUID()}` }, request.meta),
    spec: completePool(request, cluster.spec.config),
    ...inPhase('CREATING'),
  };
  const seconds = cluster.status?.phase === 'READY' ? SECONDS.change : SECONDS.create;
  const startOfCluster = isFirst && {
    cluster: play({ ...cluster, ...inPhase('CREATING') }, [[seconds, inPhase('READY')]], clock),
    kubeconfigFrom: clock.after(seconds + settings.kubeconfigSeconds),
  };
  const ending = phaseUnderQuota(organization, pool);
  runPool(organization, { ...entry, ...startOfCluster }, pool, [[seconds, ending]]);
  return pool;
}

export function updatePool(organization: Organization, request: Pool): Pool {
  const { faults, settings } = organization;
  const { entry, cluster, pools } = organization.at(clusterOf(request));
  const old = named(pools, request.fullName.name);
  ensureIdle(organization, entry);
  const meta = nextMeta(organization, old.meta, request.meta);
  const pool = { ...old, meta, spec: completePool(request, cluster.spec.config) };
  checkPoolChange(old.spec, pool.spec);
  if (!hasFailed(old)) ensureChanged(organization, old, pool);
  if (pool.spec.mode !== 'SYSTEM') ensureAnotherSystemPool(pools, old);

  if (pool.spec.nodeImageVersion === old.spec.nodeImageVersion) {
    const phase = pool.spec.count === old.spec.count ? 'UPDATING' : 'RESIZING';
    const ending = phaseUnderQuota(organization, pool);
    runPool(organization, entry, pool, afterPut(organization, phase, SECONDS.change, ending));
  } else {
    const fails = faults.take(hasFailed(old) ? 'fail-rollback' : 'fail-upgrade');
    const ending = fails ? inPhase('UPGRADE_FAILED', DRAIN_FAILURE) : inPhase('READY');
    const script = afterPut<Pool>(organization, 'UPGRADING', settings.upgradeSeconds, ending);
    const breaking = organization.isApplicationBroken(entry.id)
      ? entry.breaking
      : imageBreak(organization, pool, !fails && !hasFailed(old));
    runPool(organization, { ...entry, breaking }, pool, script);
  }
  return pool;
}

function imageBreak(
  { faults }: Organization,
  { fullName, spec }: Pool,
  isUpgrade: boolean,
): Entry['breaking'] {
  if (!isUpgrade || !faults.take('break-application')) return undefined;
  return { pool: fullName.name, version: spec.nodeImageVersion ?? '' };
}

export function deletePool(organization: Organization, place: Place, name: string): void {
  const { entry, pools } = organization.at(place);
  const pool = named(pools, name);
  ensureIdle(organization, entry);
  ensureAnotherSystemPool(pools, pool);
  runPool(organization, entry, { ...pool, ...inPhase('DELETING') }, [[SECONDS.delete, null]]);
}

export function named(pools: Pool[], name: string): Pool {
  const pool = pools.find(({ fullName }) => fullName.name === name);
  ensure(pool, `node pool ${name} was not found`, 404);
  return pool;
}

function ensureAnotherSystemPool(pools: Pool[], leaving: Pool): void {
  const remains = pools.some((pool) => pool !== leaving && pool.spec.mode === 'SYSTEM');
  ensure(remains, 'there has to be at least one system node pool');
}

function phaseUnderQuota({ settings }: Organization, { spec }: Pool): Partial<Pool> {
  const isOver = settings.sizesOutOfQuota.includes(spec.vmSize);
  return isOver ? inPhase('ERROR', `The quota for ${spec.vmSize} is used up.`) : inPhase('READY');
}

function runPool(organization: Organization, entry: Entry, pool: Pool, script: Script<Pool>): void {
  const { name } = pool.fullName;
  const timeline = play(pool, script, organization.clock);
  organization.accept({
    ...entry,
    pools: [...entry.pools.filter((other) => other.name !== name), { name, timeline }],
    busyUntil: Math.max(entry.busyUntil, timeline.at(-1)?.from ?? 0),
  });
}

export function clusterOf({ fullName }: Pool): Place {
  return { ...fullName, name: fullName.aksClusterName };
}

export function hasFailed({ status }: Subject): boolean {
  return status?.phase === 'ERROR' || status?.phase === 'UPGRADE_FAILED';
}

function ensureIdle({ clock }: Organization, entry: Entry): void {
  const isIdle = entry.kubeconfigFrom !== undefined && clock.now() >= entry.busyUntil;
  ensure(isIdle, 'another operation is in progress on this cluster', 409);
}

/** The metadata after a request, which may carry none. Its times are the service's to set, whatever was sent. */
export function nextMeta({ clock, settings }: Organization, old: Meta, meta: Meta): Meta {
  const { resourceVersion = old.resourceVersion } = meta;
  // A new object has only its uid so far.
  const isCurrent = old.resourceVersion === undefined || resourceVersion === old.resourceVersion;
  ensure(isCurrent || !settings.checksResourceVersion, 'the object has been modified', 409);
  const updateTime = isoTime(clock.now());
  const { uid, creationTime = updateTime } = old;
  const generation = String(Number(old.generation ?? 0) + 1);
  return { ...meta, uid, creationTime, updateTime, generation, resourceVersion: randomUUID() };
}

function ensureChanged({ settings }: Organization, from: Subject, to: Subject): void {
  const [before, after] = [from, to].map(({ spec, meta: { description, labels = {}, annotations = {} } }) =>
    sparse({ spec, description, labels, annotations }),
  );
  ensure(!settings.refusesUnchanged || !sameJson(before, after), 'the request changes nothing');
}

/** After a PUT, the old phase shows for a while. Then `phase` lasts for `seconds`. */
function afterPut<T extends Subject>(
  { settings }: Organization,
  phase: string,
  seconds: number,
  ending: Partial<T>,
): Script<T> {
  return [
    [settings.echoSeconds, inPhase(phase) as Partial<T>],
    [settings.echoSeconds + seconds, ending],
  ];
}
