/** The service's 25 states and two flags, reduced to what decides whether to act, wait or give up. */
import type { Cluster } from './api/responses.ts';

export type Condition = 'running' | 'stopped' | 'busy' | 'deleting' | 'upgrade-failed' | 'broken';

const STOPPED_STATES = ['stopped', 'externally-stopped'];
const BROKEN_STATES = [
  'error',
  'worker-error',
  'secondary-error',
  'command-failed',
  'termination-warning',
  'externally-shutting-down',
  'externally-terminated',
];

/** A state that Slipway has never heard of counts as busy: it is shown, and waited out until the deadline. */
export function conditionOf({ state, upgradeInProgress, backupPipelineInProgress }: Cluster): Condition {
  if (state === 'shutting-down') return 'deleting';
  if (state === 'error' && upgradeInProgress) return 'upgrade-failed';
  if (BROKEN_STATES.includes(state)) return 'broken';
  // Upgrades and backups pass through `running` and `stopped` before they are over.
  if (upgradeInProgress || backupPipelineInProgress) return 'busy';
  if (state === 'running') return 'running';
  return STOPPED_STATES.includes(state) ? 'stopped' : 'busy';
}

export function isAtRest(condition: Condition): condition is 'running' | 'stopped' {
  return condition === 'running' || condition === 'stopped';
}

/** The cluster is up, and only its workers are moving. */
export function isScaling({ state, upgradeInProgress, backupPipelineInProgress }: Cluster): boolean {
  return !upgradeInProgress && !backupPipelineInProgress && /^worker-(?!error$)/.test(state);
}

/** Hopsworks shows the new version from the start of an upgrade, and after one that failed. */
export function runningVersionOf({ version, upgradeInProgress }: Cluster): string {
  return upgradeInProgress?.from ?? version;
}

export function describeProgress(cluster: Cluster): string {
  const { state, upgradeInProgress: upgrade, backupPipelineInProgress } = cluster;
  const work = upgrade
    ? `between ${upgrade.from} and ${upgrade.to}`
    : backupPipelineInProgress && 'backing up';
  return [state, work, cluster.errorMessage].filter(Boolean).join(', ');
}

/** For a cluster that is neither at rest nor busy. */
export function describeFailure(cluster: Cluster): string {
  const { state, upgradeInProgress: upgrade } = cluster;
  if (state === 'shutting-down') return 'The cluster is being deleted at Hopsworks.';
  const cause = `(${state}: ${cluster.errorMessage ?? 'no reason given'})`;
  return upgrade
    ? `Hopsworks could not move the cluster between ${upgrade.from} and ${upgrade.to} ${cause}.`
    : `The cluster has failed, and needs repair in the Hopsworks console ${cause}.`;
}
