/** What a person can do to an operation: stop the open one, or continue the last. */
import { SlipwayError } from '../model/errors.ts';
import type { Flags } from '../model/facilities.ts';
import { withFallback } from '../model/json.ts';
import type { Operation } from '../model/operation.ts';
import { isLocked } from '../store/records.ts';
import { assertUnlocked, operationIdFor, submit, type Caller } from './admission.ts';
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
    if (open.rollingBack || open.type === 'rollback') {
      throw new SlipwayError(
        'refused',
        `Cluster "${name}" is being rolled back, which cannot be cancelled. Follow it with \`slipway wait ${name}\`.`,
      );
    }
    if (open.cancelledBy !== undefined) return viewOpenOperation(runtime, record);
    const flagged = await runtime.store.clusters.save({
      ...record,
      open: { ...open, cancelledBy: requestedBy },
    });
    if (flagged) return viewOpenOperation(runtime, flagged);
  }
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
    request: request.verb === 'apply' ? { verb: 'apply', replace: request.replace, retry: true } : request,
    manifest: await readOptionalManifest(runtime, name, manifest),
    flags: withFallback(more, flags),
    continues: last.id,
  });
}
