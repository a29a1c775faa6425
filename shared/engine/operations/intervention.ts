/** What a person can do to the open operation: stop it, or approve it. */
import { SlipwayError } from '../../model/errors.ts';
import type { Operation } from '../../model/operation.ts';
import { isLocked, type LockedRecord } from '../../store/records.ts';
import { startOrLeaveToTick, type Caller } from './submit.ts';
import { isAuthor } from '../policy/authors.ts';
import { release } from '../phases/holding.ts';
import type { Runtime } from '../runtime.ts';
import { noSuchCluster, requestOf, viewOpenOperation } from '../queries/views.ts';

/** Raises a flag that the operation reads between its steps. */
export async function cancel(runtime: Runtime, name: string, { requestedBy }: Caller): Promise<Operation> {
  for (;;) {
    const record = await runtime.store.clusters.get(name);
    if (!record) throw noSuchCluster(name);
    if (!isLocked(record))
      throw new SlipwayError('refused', `Cluster "${name}" has no open operation to cancel.`);
    if (record.open.rollingBack) {
      throw new SlipwayError(
        'refused',
        `Cluster "${name}" is being rolled back, which cannot be cancelled. Follow it with \`slipway wait ${name}\`.`,
      );
    }
    const saved = await flagCancelled(runtime, record, requestedBy);
    if (saved) return viewOpenOperation(runtime, saved);
  }
}

/** Cancels the operation only if it is still being planned, or is waiting. */
export async function withdraw(runtime: Runtime, name: string, operation: string, by: string): Promise<void> {
  for (;;) {
    const record = await runtime.store.clusters.get(name);
    if (!isLocked(record) || record.open.id !== operation || record.open.phase !== 'plan') return;
    if (await flagCancelled(runtime, record, by)) return;
  }
}

async function flagCancelled(
  runtime: Runtime,
  record: LockedRecord,
  by: string,
): Promise<LockedRecord | undefined> {
  const { open } = record;
  if (open.cancelledBy !== undefined) return record;
  const flagged = { ...record, open: { ...open, cancelledBy: by, resumes: 0, resumeAt: undefined } };
  return open.waiting ? resume(runtime, flagged) : runtime.store.clusters.save(flagged);
}

/** The approval holds for the plan with this digest, and for no other. */
export async function approve(
  runtime: Runtime,
  name: string,
  digest: string,
  { requestedBy: by }: Caller,
): Promise<Operation> {
  for (;;) {
    const record = await runtime.store.clusters.get(name);
    if (!record) throw noSuchCluster(name);
    if (isLocked(record) && record.open.approval?.digest === digest)
      return viewOpenOperation(runtime, record);
    if (!isLocked(record) || record.open.waiting?.for !== 'approval') {
      throw new SlipwayError('refused', `Cluster "${name}" has no operation that is waiting for approval.`);
    }
    if (await isAuthor(runtime, await requestOf(runtime, record.open.id), by)) {
      throw new SlipwayError('refused', `${by} asked for this operation, so someone else has to approve it.`);
    }
    if (digest !== record.open.waiting.digest) {
      throw new SlipwayError(
        'stale-plan',
        `The plan that is waiting is not the one you saw. Look again with \`slipway approve ${name}\`.`,
      );
    }
    const saved = await resume(runtime, { ...record, open: { ...record.open, approval: { by, digest } } });
    if (saved) return viewOpenOperation(runtime, saved);
  }
}

async function resume(runtime: Runtime, waiting: LockedRecord): Promise<LockedRecord | undefined> {
  const saved = await runtime.store.clusters.save(release(waiting, runtime.clock.now()));
  if (saved) await startOrLeaveToTick(runtime, saved);
  return saved;
}
