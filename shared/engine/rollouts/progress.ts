/** How each cluster's operation stands. It may outlive its rollout, and someone may retry it by hand. */
import pLimit from 'p-limit';
import { shorten } from '../../model/errors.ts';
import type { Operation } from '../../model/operation.ts';
import type { RolloutRecord, TargetState } from '../../store/rollouts.ts';
import type { Runtime } from '../runtime.ts';
import { findOperation, listOperations } from '../queries/views.ts';

/** A thousand of these share one item. */
export const MESSAGE_LIMIT = 200;
export const AT_ONCE = 8;
const OPERATIONS_SEARCHED = 20;

/** Statuses that no operation can change. */
const SETTLED: TargetState['status'][] = ['pending', 'succeeded', 'unhealthy', 'unverified', 'skipped'];

/** The record, with its clusters as they stand now. */
export async function refreshed(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  const targets = await pLimit(AT_ONCE).map(
    record.targets,
    async ([cluster, state]): Promise<[string, TargetState]> => {
      if (SETTLED.includes(state.status) || state.operation === undefined) return [cluster, state];
      const operation = await findOperation(runtime, state.operation);
      return [cluster, operation ? stateOf(await latestRetry(runtime, operation)) : state];
    },
  );
  return { ...record, targets };
}

async function latestRetry(runtime: Runtime, operation: Operation): Promise<Operation> {
  if (['waiting', 'running', 'succeeded'].includes(operation.status)) return operation;
  const { items } = await listOperations(runtime, operation.cluster, { limit: OPERATIONS_SEARCHED });
  return items.reduceRight((latest, later) => (later.continues === latest.id ? later : latest), operation);
}

/** An operation that its own rollout withdrew has not failed: a resume asks for it again. */
export function stateOf({ id, status, error, requestedBy, cancelledBy }: Operation): TargetState {
  const isWithdrawn =
    status === 'cancelled' && requestedBy.startsWith('rollout:') && cancelledBy === requestedBy;
  if (isWithdrawn) return { status: 'pending', operation: id };
  return { status, operation: id, message: error && shorten(error, MESSAGE_LIMIT) };
}
