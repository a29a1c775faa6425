/** What each request needs of a cluster, and the states that the cluster then passes through. */
import { isDeepStrictEqual } from 'node:util';
import type { Faults, Script } from '../../../sdk/simulator/index.ts';
import { ensureSupported, isAfter300, rankOf } from './catalogue.ts';
import { activationStateOf } from './cluster.ts';
import { ensure, parseInput } from './envelope.ts';
import * as shapes from './shapes.ts';
import type { Autoscale, Cluster, Workers } from './shapes.ts';

const GROUP_OF_NODE = {
  rondb_aio: 'ndbd',
  rondb_data: 'ndbd',
  rondb_mysql: 'mysqld',
  rondb_api: 'api',
} as const;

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

export function backUp(cluster: Cluster): Script<Cluster> {
  ensureState(cluster, 'running');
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

export type Change = (
  cluster: Cluster,
  call: { body: unknown; epochSeconds: number; faults: Faults },
) => Script<Cluster>;

/** The routes that change one cluster. */
export const CHANGES: Record<string, Change> = {
  'DELETE /api/clusters/:id'(cluster) {
    ensure(cluster.state !== 'shutting-down', 'The cluster is already being terminated.');
    return [
      [0, { state: 'shutting-down', upgradeInProgress: undefined, backupPipelineInProgress: false }],
      [5, null],
    ];
  },

  'PUT /api/clusters/:id/start'(cluster, { epochSeconds }) {
    ensureState(cluster, 'stopped');
    return [
      [0, { state: 'starting', startedOn: epochSeconds }],
      [3, { state: 'starting-hopsworks' }],
      [6, { state: 'running', workers: autoscaled(cluster.autoscale) }],
    ];
  },

  'PUT /api/clusters/:id/stop'(cluster) {
    ensureState(cluster, 'running');
    return [
      [0, { state: 'stopping' }],
      [4, { state: 'stopped', workers: [] }],
    ];
  },

  'POST /api/clusters/:id/workers'(cluster, { body }) {
    const { workers } = parseInput(shapes.workersRequestSchema, body);
    ensureManuallyScaled(cluster);
    ensureSupported(cluster.provider, workers);
    return [
      [0, { state: 'worker-pending' }],
      [2, { state: 'worker-initializing' }],
      [5, { state: 'running', workers: adjusted(cluster.workers, workers, 1) }],
    ];
  },

  'DELETE /api/clusters/:id/workers'(cluster, { body }) {
    const { workers } = parseInput(shapes.workersRequestSchema, body);
    ensureManuallyScaled(cluster);
    return [
      [0, { state: 'worker-decommissioning' }],
      [2, { state: 'worker-shutting-down' }],
      [4, { state: 'running', workers: adjusted(cluster.workers, workers, -1) }],
    ];
  },

  'POST /api/clusters/:id/ports'(cluster, { body }) {
    const { ports } = parseInput(shapes.portsRequestSchema, body);
    ensureState(cluster, 'running', 'stopped');
    return [[0, { ports }]];
  },

  'POST /api/clusters/:id/autoscale'(cluster, { body }) {
    const { autoscale } = parseInput(shapes.autoscaleRequestSchema, body);
    ensureState(cluster, 'running');
    ensureSupported(cluster.provider, [autoscale.nonGpu]);
    return [
      [0, { state: 'updating', autoscale }],
      [3, { state: 'running', workers: autoscaled(autoscale) }],
    ];
  },

  /** The workers that autoscale started stay. */
  'DELETE /api/clusters/:id/autoscale'(cluster) {
    ensureState(cluster, 'running');
    ensure(cluster.autoscale, 'Autoscale is not enabled.');
    return [[0, { autoscale: undefined }]];
  },

  'PUT /api/clusters/:id/nodes/modify-instance-type'(cluster, { body }) {
    const { nodeType, instanceType } = parseInput(shapes.resizeRequestSchema, body).nodeInfo;
    ensureState(cluster, 'stopped');
    ensureSupported(cluster.provider, [{ instanceType }]);
    if (nodeType === 'head') return [[0, { head: { ...cluster.head, instanceType } }]];

    const { ronDB } = cluster;
    const group = GROUP_OF_NODE[nodeType];
    ensure(ronDB.allInOne === (nodeType === 'rondb_aio'), `The cluster has no ${nodeType} node.`);
    return [[0, { ronDB: { ...ronDB, [group]: { ...ronDB[group], instanceType } } }]];
  },

  'POST /api/clusters/:id/upgrade'(cluster, { body, faults }) {
    const { version, dockerRegistryAccount: registry = '' } = parseInput(shapes.upgradeRequestSchema, body);
    ensureState(cluster, 'running');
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
  },

  'PUT /api/clusters/:id/upgrade/rollback'(cluster, { faults }) {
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
  },
};

function ensureState(cluster: Cluster, ...states: ('running' | 'stopped')[]): void {
  const activationStates = states.map((state) => (state === 'running' ? 'stoppable' : 'startable'));
  ensure(
    activationStates.some((state) => state === activationStateOf(cluster)),
    `The cluster must be ${states.join(' or ')}, with no upgrade or backup in progress. Its state is ${cluster.state}.`,
  );
}

function ensureManuallyScaled(cluster: Cluster): void {
  ensureState(cluster, 'running');
  ensure(!cluster.autoscale, 'Workers cannot be changed while autoscale is enabled.');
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
