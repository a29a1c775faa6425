/** Which clusters need attention, and which operations can be retried. */
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { wasRefused } from '../../../effects.ts';

/** The time after which the API reports a cluster of unknown health as `needs-attention`. */
const LONG_UNKNOWN_MS = 30 * 60_000;

export function needsAttention(
  cluster: Pick<Cluster, 'status' | 'health' | 'waiting'>,
  now: number,
): boolean {
  const { health, waiting, status: shown } = cluster;
  const status = waiting?.meanwhile ?? shown;
  if (status !== 'waiting') return status === 'failed' || status === 'needs-attention' || status === 'gone';
  // A service of an earlier release does not say which status `waiting` hides.
  const isLongUnknown =
    health.status === 'unknown' && now - Date.parse(health.since ?? '') >= LONG_UNKNOWN_MS;
  return health.status === 'unhealthy' || isLongUnknown;
}

export function canRetry(operation: Operation, cluster: Cluster | undefined): boolean {
  const { id, type, status, errorCode, error, readiness } = operation;
  if (!cluster || cluster.operation || cluster.lastOperation !== id || status === 'succeeded') return false;
  if (errorCode === 'stale-plan' || (status === 'failed' && errorCode === 'invalid')) return false;
  if (cluster.status === 'gone' && ['stop', 'start', 'backup', 'restore', 'rotate'].includes(type))
    return false;
  // What blocked it is in the cluster, and may have been put right since.
  if (readiness?.findings.some(({ severity, isWaived }) => severity === 'block' && !isWaived)) return true;
  // A refused request would be refused again, unless the refusal itself suggests a retry.
  return !wasRefused(operation) || /(--|slipway )retry/.test(error ?? '');
}
