/** What each request needs of a cluster, and the states that the cluster then passes through. */
import { isDeepStrictEqual } from 'node:util';
import type { Faults } from '../../../sdk/simulator/contract.ts';
import type { Script } from '../../../sdk/simulator/timeline.ts';
import { ensureSupported, isAfter300, rankOf } from './catalogue.ts';
import { activationStateOf } from './cluster.ts';
import { ensure } from './envelope.ts';
import type { Autoscale, Cluster, ResizeRequest, UpgradeRequest, Workers } from './shapes.ts';

export function create(cluster: Cluster): Script<Cluster> {
  return [
    [0, { state: 'pending', workers: [] }],
    [2, { state: 'initializing' }],
    [6, { state: 'rondb-initializing' }],
    [9, { state: 'starting-hopsworks' }],
    [12, { state: 'worker-initializing' }],
    [15, { state: 'running', workers: adjusted(autoscaled(cluster.autoscale), cluster.workers, 1) }],
  ];
}

export function terminate(cluster: Cluster): Script<Cluster> {
  ensure(cluster.state !== 'shutting-down', 'The cluster is already being terminated.');
  return [
    [0, { state: 'shutting-down', upgradeInProgress: undefined, backupPipelineInProgress: false }],
    [5, null],
  ];
}

export function start(cluster: Cluster, epochSeconds: number): Script<Cluster> {
  ensureStopped(cluster);
  return [
    [0, { state: 'starting', startedOn: epochSeconds }],
    [3, { state: 'starting-hopsworks' }],
    [6, { state: 'running', workers: autoscaled(cluster.autoscale) }],
  ];
}

export function stop(cluster: Cluster): Script<Cluster> {
  ensureRunning(cluster);
  return [
    [0, { state: 'stopping' }],
    [4, { state: 'stopped', workers: [] }],
  ];
}

export function addWorkers(cluster: Cluster, workers: Workers): Script<Cluster> {
  ensureManuallyScaled(cluster);
  ensureSupported(cluster.provider, workers);
  return [
    [0, { state: 'worker-pending' }],
    [2, { state: 'worker-initializing' }],
    [5, { state: 'running', workers: adjusted(cluster.workers, workers, 1) }],
  ];
}

export function removeWorkers(cluster: Cluster, workers: Workers): Script<Cluster> {
  ensureManuallyScaled(cluster);
  return [
    [0, { state: 'worker-decommissioning' }],
    [2, { state: 'worker-shutting-down' }],
    [4, { state: 'running', workers: adjusted(cluster.workers, workers, -1) }],
  ];
}

export function setPorts(cluster: Cluster, ports: Cluster['ports']): Script<Cluster> {
  ensure(activationStateOf(cluster) !== 'terminable', mustBe('running or stopped', cluster));
  return [[0, { ports }]];
}

export function enableAutoscale(cluster: Cluster, autoscale: Autoscale): Script<Cluster> {
  ensureRunning(cluster);
  ensureSupported(cluster.provider, [autoscale.nonGpu]);
  return [
    [0, { state: 'updating', autoscale }],
    [3, { state: 'running', workers: autoscaled(autoscale) }],
  ];
}

/** The workers that autoscale started stay. */
export function disableAutoscale(cluster: Cluster): Script<Cluster> {
  ensureRunning(cluster);
  ensure(cluster.autoscale, 'Autoscale is not enabled.');
  return [[0, { autoscale: undefined }]];
}

const GROUP_OF_NODE = {
  rondb_aio: 'ndbd',
  rondb_data: 'ndbd',
  rondb_mysql: 'mysqld',
  rondb_api: 'api',
} as const;

export function resize(cluster: Cluster, { nodeInfo }: ResizeRequest): Script<Cluster> {
  const { nodeType, instanceType } = nodeInfo;
  ensureStopped(cluster);
  ensureSupported(cluster.provider, [nodeInfo]);
  if (nodeType === 'head') return [[0, { head: { ...cluster.head, instanceType } }]];

  const { ronDB } = cluster;
  const group = GROUP_OF_NODE[nodeType];
  ensure(ronDB.allInOne === (nodeType === 'rondb_aio'), `The cluster has no ${nodeType} node.`);
  return [[0, { ronDB: { ...ronDB, [group]: { ...ronDB[group], instanceType } } }]];
}

export function backUp(cluster: Cluster): Script<Cluster> {
  ensureRunning(cluster);
  ensure(cluster.backupRetentionPeriod > 0, 'Backups are disabled for this cluster.');
  const restart: Script<Cluster> = [
    [1, { state: 'stopping' }],
    [3, { state: 'stopped', workers: [] }],
    [6, { state: 'starting', workers: autoscaled(cluster.autoscale) }],
  ];
  return [
    [0, { backupPipelineInProgress: true }],
    ...(cluster.provider === 'GCP' || !isAfter300(cluster.version) ? restart : []),
    [8, { state: 'running', backupPipelineInProgress: false }],
  ];
}

export function upgrade(cluster: Cluster, request: UpgradeRequest, faults: Faults): Script<Cluster> {
  const { version, dockerRegistryAccount: registry = '' } = request;
  ensureRunning(cluster);
  ensure(
    rankOf(version) === rankOf(cluster.version) + 1,
    `${cluster.version} does not upgrade to ${version}.`,
  );
  ensure(
    Boolean(registry) === (cluster.provider !== 'GCP'),
    'dockerRegistryAccount is required on AWS and Azure, and not accepted on GCP.',
  );

  // `running` and `stopped` both appear on the way, with the new version already showing.
  const beginning: Script<Cluster> = [
    [0, { version, upgradeInProgress: { from: cluster.version, to: version } }],
    [2, { state: 'stopping' }],
    [5, { state: 'stopped', workers: [] }],
    [8, { state: 'pending' }],
    [11, { state: 'initializing' }],
  ];
  if (faults.take('fail-upgrade')) {
    const errorMessage = `The database migration to ${version} failed (simulated).`;
    return [...beginning, [15, { state: 'error', errorMessage }]];
  }
  const upgraded: Partial<Cluster> = {
    upgradeInProgress: undefined,
    workers: autoscaled(cluster.autoscale),
    aws: cluster.aws && { ...cluster.aws, ecrRegistryAccountId: registry },
    azure: cluster.azure && { ...cluster.azure, acrRegistryName: registry },
  };
  return [...beginning, [17, { state: 'starting-hopsworks' }], [21, { state: 'running' }], [25, upgraded]];
}

export function rollBack(cluster: Cluster, faults: Faults): Script<Cluster> {
  const { state, upgradeInProgress } = cluster;
  ensure(state === 'error' && upgradeInProgress, 'Only a failed upgrade can be rolled back.');
  const outcome: Partial<Cluster> = faults.take('fail-rollback')
    ? { state: 'error', errorMessage: 'The snapshot could not be restored (simulated).' }
    : { state: 'stopped', version: upgradeInProgress.from, upgradeInProgress: undefined };
  return [
    [0, { state: 'pending', errorMessage: undefined }],
    [3, { state: 'stopping' }],
    [7, outcome],
  ];
}

function ensureRunning(cluster: Cluster): void {
  ensure(activationStateOf(cluster) === 'stoppable', mustBe('running', cluster));
}

function ensureStopped(cluster: Cluster): void {
  ensure(activationStateOf(cluster) === 'startable', mustBe('stopped', cluster));
}

function ensureManuallyScaled(cluster: Cluster): void {
  ensureRunning(cluster);
  ensure(!cluster.autoscale, 'Workers cannot be changed while autoscale is enabled.');
}

function mustBe(wanted: string, { state }: Cluster): string {
  return `The cluster must be ${wanted}, with no upgrade or backup in progress. Its state is ${state}.`;
}

/** The simulated load is nil, so autoscale keeps its minimum. */
function autoscaled(autoscale: Autoscale | undefined): Workers {
  if (!autoscale?.nonGpu.minWorkers) return [];
  const { instanceType, diskSize, spotInfo, minWorkers } = autoscale.nonGpu;
  return [{ instanceType, diskSize, spotInfo, count: minWorkers }];
}

function adjusted(workers: Workers, deltas: Workers, sign: 1 | -1): Workers {
  const groups = workers.map((group) => ({ ...group }));
  for (const delta of deltas) {
    const group = groups.find(
      ({ instanceType, diskSize, spotInfo }) =>
        instanceType === delta.instanceType &&
        diskSize === delta.diskSize &&
        isDeepStrictEqual(spotInfo, delta.spotInfo),
    );
    const count = (group?.count ?? 0) + sign * delta.count;
    ensure(count >= 0, `The cluster does not have ${delta.count} such ${delta.instanceType} workers.`);
    if (group) group.count = count;
    else groups.push({ ...delta });
  }
  return groups.filter(({ count }) => count > 0);
}
