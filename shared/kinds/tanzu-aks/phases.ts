/** What the phases of clusters and pools mean. One that is unknown or missing means "wait", and says nothing of health. */
import { busy, done, failed, pending, valueAt, type ExistingInput, type Progress } from '../../sdk/core.ts';
import type { WireCluster, WirePool } from './api/schemas.ts';
import type { LiveCluster, TanzuAks } from './types.ts';

export type Subject = WireCluster | WirePool;

export const NO_PHASE = 'PHASE_UNSPECIFIED';

/** Azure tries again when such an object is sent once more. */
const FAILED = ['ERROR', 'UPGRADE_FAILED'];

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

export function hasFailed(subject: Subject): boolean {
  return FAILED.includes(phaseOf(subject));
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

export function poolProgress(pool: WirePool): Progress {
  return progressOf(`Node pool ${pool.fullName.name}`, pool);
}

/** A failure if there is one, or else the first thing to wait for. */
export function worstOf(parts: readonly Progress[]): Progress {
  const reasons = parts.flatMap((progress) => (progress.status === 'failed' ? progress.reason : []));
  if (reasons.length > 0) return failed(reasons.slice(0, 3).join(' '));
  const waits = parts.filter((progress) => progress.status === 'pending');
  return waits.find(({ isBusy }) => !isBusy) ?? waits[0] ?? done;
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
  const kept = spec.nodepool.flatMap(({ name }) => pools.get(name) ?? []);
  return worstOf([
    clusterProgress(cluster),
    ...kept.filter((pool) => !isAutoscaling(pool)).map(poolProgress),
  ]);
}

/** An autoscaler at work is healthy, and must not restart a soak. */
function isAutoscaling(pool: WirePool): boolean {
  return phaseOf(pool) === 'RESIZING' && valueAt(pool.spec, ['autoScaling', 'enabled']) === true;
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
