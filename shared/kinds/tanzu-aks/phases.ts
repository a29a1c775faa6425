/** What the phases of clusters and pools mean. One that is unknown or missing means "wait", and says nothing of health. */
import { busy, done, failed, pending, valueAt, type ExistingInput, type Progress } from '../../sdk/core.ts';
import { NotFound } from '../../sdk/rejections.ts';
import type { WireCluster, WirePool } from './api/schemas.ts';
import type { Spec } from './spec/spec.ts';
import { VENDOR, type LiveCluster, type TanzuAks } from './types.ts';

export type Subject = WireCluster | WirePool;

export const NO_PHASE = 'PHASE_UNSPECIFIED';

/** Phases that nothing sent by Slipway can end, with what to do about them. */
const BLOCKED: Record<string, string> = {
  OVER_LIMIT: 'The organization has more clusters than it may; raise the limit or remove some.',
  STOPPING: 'Start it in Azure.',
  STOPPED: 'Start it in Azure.',
  PENDING_UNMANAGE: 'Someone is taking it out of Tanzu Mission Control.',
  DELETING: 'Someone is deleting it.',
};

export function phaseOf({ status }: Subject): string {
  return status?.phase || NO_PHASE;
}

/** Azure tries again when such an object is sent once more. */
export function hasFailed(subject: Subject): boolean {
  return ['ERROR', 'UPGRADE_FAILED'].includes(phaseOf(subject));
}

export function isReady(subject: Subject): boolean {
  return phaseOf(subject) === 'READY';
}

export function isBeingCreated(cluster: WireCluster): boolean {
  return ['PENDING', 'CREATING'].includes(phaseOf(cluster));
}

export function clusterProgress(cluster: WireCluster): Progress {
  const progress = progressOf('The cluster', cluster);
  const isDown = isBeingCreated(cluster) || phaseOf(cluster) === 'STARTING';
  return progress.status === 'pending' && isDown ? pending(progress.progress) : progress;
}

function poolProgress(pool: WirePool): Progress {
  return progressOf(`Node pool ${pool.fullName.name}`, pool);
}

/** A failure if there is one, or else the first thing to wait for. */
function worstOf(parts: readonly Progress[]): Progress {
  const reasons = parts.flatMap((progress) => (progress.status === 'failed' ? progress.reason : []));
  if (reasons.length > 0) return failed(reasons.slice(0, 3).join(' '));
  const waits = parts.filter((progress) => progress.status === 'pending');
  return waits.find(({ isBusy }) => !isBusy) ?? waits[0] ?? done;
}

export function existingPool({ pools }: LiveCluster, name: string): WirePool {
  const pool = pools.get(name);
  if (!pool) throw new NotFound(`${VENDOR} reports that node pool ${name} does not exist.`);
  return pool;
}

/** Of the cluster, and of the pool if one is named. */
export function subjectProgress(live: LiveCluster, pool: string | undefined): Progress {
  const progress = clusterProgress(live.cluster);
  if (pool === undefined || (progress.status !== 'done' && !live.pools.has(pool))) return progress;
  return worstOf([progress, poolProgress(existingPool(live, pool))]);
}

export function everyPoolReady(live: LiveCluster, spec: Spec): Progress {
  const progress = clusterProgress(live.cluster);
  // A cluster that has failed is the likelier reason for a missing pool.
  const names = spec.nodepool
    .map(({ name }) => name)
    .filter((name) => progress.status !== 'failed' || live.pools.has(name));
  return worstOf([progress, ...names.map((name) => poolProgress(existingPool(live, name)))]);
}

/** While the cluster is at work, a pool may still show an earlier attempt's failure. */
export function allReady({ cluster, pools }: LiveCluster): Progress {
  const progress = clusterProgress(cluster);
  return progress.status === 'pending'
    ? progress
    : worstOf([progress, ...[...pools.values()].map(poolProgress)]);
}

/** Whether a change can be sent now. Azure does one thing at a time, and a failure is no obstacle to a repair. */
export function readinessForChange({ cluster, pools }: LiveCluster): Progress {
  const ofPools = [...pools.values()].map((pool) =>
    phaseOf(pool) === 'DELETING'
      ? pending(`Node pool ${pool.fullName.name} is DELETING.`)
      : poolProgress(pool),
  );
  return worstOf([
    hasFailed(cluster) ? done : clusterProgress(cluster),
    ...ofPools.filter(({ status }) => status === 'pending'),
  ]);
}

/** Pools that the spec is about to add or remove do not count. */
export function health({ spec, observed }: ExistingInput<TanzuAks>): Progress {
  const { cluster, pools } = observed.facts;
  const kept = spec.nodepool
    .flatMap(({ name }) => pools.get(name) ?? [])
    // An autoscaler at work is healthy, and must not restart a soak.
    .filter(
      (pool) => phaseOf(pool) !== 'RESIZING' || valueAt(pool.spec, ['autoScaling', 'enabled']) !== true,
    );
  return worstOf([clusterProgress(cluster), ...kept.map(poolProgress)]);
}

/** What the vendor says is wrong, as sentences that each follow a space. */
export function problemsOf({ status }: Subject): string {
  return Object.values(status?.conditions ?? {})
    .filter((condition) => condition.status === 'FALSE')
    .flatMap(({ message, reason }) => message || reason || [])
    .map((text) => ` ${text.replace(/\.?$/, '.')}`)
    .join('');
}

function progressOf(title: string, subject: Subject): Progress {
  if (isReady(subject)) return done;
  const phase = phaseOf(subject);
  const text = `${title} is ${phase}.${problemsOf(subject)}`;
  if (Object.hasOwn(BLOCKED, phase)) return failed(`${text} ${BLOCKED[phase]}`);
  return hasFailed(subject) ? failed(text) : busy(text);
}
