/** What a person can do to an operation: stop or approve the open one, or continue the last. */
import { SlipwayError } from '../model/errors.ts';
import type { Flags } from '../model/facilities.ts';
import { withFallback } from '../model/json.ts';
import type { Operation } from '../model/operation.ts';
import { isLocked, type LockedRecord } from '../store/records.ts';
import { assertUnlocked, operationIdFor, startOrLeaveToTick, submit, type Caller } from './admission.ts';
import { release } from './phases/holding.ts';
import type { Runtime } from './runtime.ts';
import { readOptionalManifest } from './stored.ts';
import { findOperation, getOperation, noSuchCluster, requestOf, viewOpenOperation } from './views.ts';

/** Raises a flag that the operation reads between its steps. */
export async function cancel(runtime: Runtime, name: string, { requestedBy }: Caller): Promise<Operation> {
  for (;;) {
    const record = await runtime.store.clusters.get(name);
    if (!record) throw noSuchCluster(name);
    if (!isLocked(record))
      throw new SlipwayError('refused', `Cluster "${name}" has no open operation to cancel.`);
    const { open } = record;
    if (open.rollingBack) {
      throw new SlipwayError(
        'refused',
        `Cluster "${name}" is being rolled back, which cannot be cancelled. Follow it with \`slipway wait ${name}\`.`,
      );
    }
    if (open.cancelledBy !== undefined) return viewOpenOperation(runtime, record);
    const flagged = { ...record, open: { ...open, cancelledBy: requestedBy } };
    const saved = open.waiting ? await resume(runtime, flagged) : await runtime.store.clusters.save(flagged);
    if (saved) return viewOpenOperation(runtime, saved);
  }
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
    const { requestedBy, onBehalfOf } = await requestOf(runtime, record.open.id);
    if (by === requestedBy || by === onBehalfOf) {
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

/** Asks for what the newest operation asked. The plan is made afresh, so it holds only what is left to do. */
export async function retry(
  runtime: Runtime,
  name: string,
  caller: Caller,
  more?: Flags,
): Promise<Operation> {
  const record = await runtime.store.clusters.get(name);
  if (!record) throw noSuchCluster(name);
  const earlier = await findOperation(runtime, operationIdFor(name, caller.idempotencyKey));
  if (earlier) return earlier;
  assertUnlocked(record);

  const last = await getOperation(runtime, record.lastOperation ?? '');
  if (last.status === 'succeeded') {
    throw new SlipwayError(
      'refused',
      `There is nothing to retry: the last operation on "${name}" succeeded.`,
    );
  }
  if (last.errorCode === 'stale-plan') {
    throw new SlipwayError(
      'refused',
      `The last operation on "${name}" had a stale plan. Plan and apply again.`,
    );
  }
  const { request, flags, manifest } = await requestOf(runtime, last.id);
  return submit(runtime, {
    ...caller,
    cluster: name,
    request:
      request.verb === 'apply'
        ? { verb: 'apply', replace: request.replace, repair: request.repair, retry: true }
        : request,
    manifest: await readOptionalManifest(runtime, name, manifest),
    // Overriding the window is a decision about one moment, and is not inherited.
    flags: withFallback(more, flags && { ...flags, now: undefined }),
    continues: last.id,
  });
}
