/** The status of each cluster's operation. An operation may outlive its rollout, or be retried by hand. */
import pLimit from 'p-limit';
import { shorten } from '../../model/errors.ts';
import type { Operation } from '../../model/operation.ts';
import type { RolloutRecord, TargetState } from '../../store/rollouts.ts';
import type { Runtime } from '../runtime.ts';
import { findOperation, historyOf } from '../operations/report.ts';
import { requireCluster } from '../stored.ts';
import { callerOf } from './record.ts';

/** Up to a thousand of these messages must fit in one table item. */
export const MESSAGE_LIMIT = 200;
export const AT_ONCE = 8;
const OPERATIONS_SEARCHED = 20;

/** Statuses that no operation can change. */
const SETTLED: TargetState['status'][] = ['pending', 'succeeded', 'unhealthy', 'unverified', 'skipped'];

/** Returns the record with each cluster's current status. */
export async function refreshed(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  const targets = await pLimit(AT_ONCE).map(
    record.targets,
    async ([cluster, state]): Promise<[string, TargetState]> => {
      if (SETTLED.includes(state.status) || state.operation === undefined) return [cluster, state];
      const operation = await findOperation(runtime, state.operation);
      return [cluster, operation ? stateOf(record, await latestRetry(runtime, operation)) : state];
    },
  );
  return { ...record, targets };
}

async function latestRetry(runtime: Runtime, operation: Operation): Promise<Operation> {
  if (['waiting', 'running', 'succeeded'].includes(operation.status)) return operation;
  const items = await historyOf(
    runtime,
    await requireCluster(runtime, operation.cluster),
    OPERATIONS_SEARCHED,
  );
  return items.reduceRight((latest, later) => (later.continues === latest.id ? later : latest), operation);
}

/** An operation that its own rollout withdrew has not failed: resuming the rollout submits it again. */
export function stateOf(rollout: RolloutRecord, { id, status, error, cancelledBy }: Operation): TargetState {
  const isWithdrawn = status === 'cancelled' && cancelledBy === callerOf(rollout).requestedBy;
  if (isWithdrawn) return { status: 'pending', operation: id };
  return { status, operation: id, message: error && shorten(error, MESSAGE_LIMIT) };
}
