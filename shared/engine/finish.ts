import { isoTime } from '../model/clock.ts';
import { isOpen, type Operation } from '../model/operation.ts';
import type { LockedRecord } from '../store/records.ts';
import { CONTINUED, type Result, type Ticket } from './control.ts';
import { honours } from './lease.ts';
import { closed } from './phases/settle.ts';
import type { Runtime } from './runtime.ts';
import { getOperation, viewOpenOperation } from './views.ts';

/** The last task of every machine. */
export async function finish(runtime: Runtime, ticket: Ticket): Promise<Result> {
  for (;;) {
    const record = await runtime.store.clusters.get(ticket.cluster);
    const operation = honours(record, ticket)
      ? await recordAndUnlock(runtime, record)
      : await getOperation(runtime, ticket.operation);
    if (!operation) continue;
    const { cluster, id, status, error } = operation;
    return isOpen(operation)
      ? { cluster, operation: id, status: CONTINUED }
      : { cluster, operation: id, status, error };
  }
}

/** The outcome goes first, so that no crash leaves an unlocked operation without one. Undefined if outrun. */
export async function recordAndUnlock(
  runtime: Runtime,
  record: LockedRecord,
): Promise<Operation | undefined> {
  const { ending, id } = record.open;
  if (!ending) throw new Error(`Operation ${id} cannot finish from its ${record.open.phase} phase.`);
  const { steps, ...view } = await viewOpenOperation(runtime, record);
  const outcome: Operation = {
    ...view,
    status: ending.status,
    error: ending.error,
    errorCode: ending.errorCode,
    phase: undefined,
    progress: undefined,
    finishedAt: isoTime(ending.at),
    steps: steps.map(closed),
  };
  await runtime.store.operations.putOutcome(outcome);
  const unlocked = await runtime.store.clusters.save({
    ...record,
    open: undefined,
    epoch: record.epoch + 1,
    lastOperation: id,
  });
  if (!unlocked) return undefined;
  runtime.log.info('Operation finished', {
    cluster: record.name,
    operation: id,
    type: outcome.type,
    status: outcome.status,
  });
  return outcome;
}
