import type { Operation } from '../../model/operation.ts';
import { changeOf, openOperationsOf, type ClusterRecord, type LockedRecord } from '../../store/records.ts';
import { refused } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import { requireCluster } from '../stored.ts';
import { decide, deciderOf, saveAndStart, type Caller } from './record.ts';
import { noSuchOperation, reportOpen, requireOperation } from './report.ts';

/**
 * `expected` is the operation to cancel, or '' if there was none. Any other is left alone. Without it, a waiting
 * change is meant, and not the backup, stop or start that is passing it.
 */
export async function cancel(
  runtime: Runtime,
  name: string,
  caller: Caller,
  expected?: string,
): Promise<Operation> {
  for (;;) {
    const record = await requireCluster(runtime, name);
    const target = expected === undefined ? changeOf(record) : find(record, expected);
    if (expected && !target) {
      const ended = await requireOperation(runtime, expected);
      if (ended.cluster !== name) throw noSuchOperation(expected);
      return ended;
    }
    if (!target) throw refused(`Cluster "${name}" has no open operation to cancel.`);
    if (target.open.rollingBack) {
      throw refused(
        `Cluster "${name}" is being rolled back, which cannot be cancelled. Follow it with \`slipway wait ${name}\`.`,
      );
    }
    const saved = await requestCancel(runtime, record, target, caller);
    if (saved) return reportOpen(runtime, find(saved, target.open.id) ?? target);
  }
}

/** Cancels the operation only if it is still being planned, or is waiting. */
export async function withdraw(runtime: Runtime, name: string, operation: string, by: string): Promise<void> {
  for (;;) {
    const record = await runtime.store.clusters.get(name);
    const target = record && find(record, operation);
    if (!record || target?.open.phase !== 'plan') return;
    if (await requestCancel(runtime, record, target, { requestedBy: by })) return;
  }
}

function find(record: ClusterRecord, id: string): LockedRecord | undefined {
  return openOperationsOf(record).find(({ open }) => open.id === id);
}

async function requestCancel(
  runtime: Runtime,
  record: ClusterRecord,
  { open }: LockedRecord,
  caller: Caller,
): Promise<ClusterRecord | undefined> {
  if (open.cancelledBy !== undefined) return record;
  const event = { type: open.waiting ? 'withdrawn' : 'cancelRequested', ...deciderOf(caller) } as const;
  return (open.id === record.aside?.id ? decide : saveAndStart)(runtime, record, event);
}
