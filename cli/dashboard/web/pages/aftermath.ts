/** Whether what went wrong in an operation is in the past. */
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { turnOf } from '../../../../shared/model/turn.ts';
import { isLeftFailing } from './check-results.ts';

export interface Aftermath {
  /** The later operation that succeeded. Absent if the cluster recovered without one. */
  readonly sequel?: Operation;
  /** Absent if the cluster has been deleted or forgotten. */
  readonly status?: Cluster['status'];
}

export function wentWrong(operation: Operation): boolean {
  return operation.finishedAt !== undefined && (operation.status !== 'succeeded' || isLeftFailing(operation));
}

export function isRemoval({ type, status }: Operation): boolean {
  return status === 'succeeded' && (type === 'delete' || type === 'forget');
}

/** Returns undefined while the operation is still the last word on its cluster. `history` is newest first. */
export function aftermathOf(
  operation: Operation,
  cluster: Cluster | undefined,
  history: readonly Operation[],
): Aftermath | undefined {
  const later = history.filter(
    (each) => turnOf(each) > turnOf(operation) && each.finishedAt && !wentWrong(each),
  );
  const removal = later.findLast(isRemoval);
  if (removal) return { sequel: removal };
  if (!cluster || cluster.attention?.operation === operation.id) return undefined;

  const { status } = cluster;
  const repeat = later.findLast(
    ({ type, continues }) => type === operation.type || continues === operation.id,
  );
  const isWell = status === 'ready' || status === 'stopped';
  // An open operation hides the cluster's own status, and a change of labels repairs nothing.
  if (repeat && (repeat.steps.length > 0 || isWell)) return { sequel: repeat, status };
  if (!isWell || operation.type === 'backup') return undefined;
  const sequel = later.find(({ type }) => type !== 'backup');
  const hadBrokenIt = operation.status === 'needs-attention' || isLeftFailing(operation);
  return sequel || hadBrokenIt ? { sequel, status } : undefined;
}
