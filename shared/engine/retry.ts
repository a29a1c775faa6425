/** Asks again for what the newest operation asked. The plan is made afresh, so it holds only what is left to do. */
import { SlipwayError } from '../model/errors.ts';
import type { Flags } from '../model/facilities.ts';
import { withFallback } from '../model/json.ts';
import type { Operation } from '../model/operation.ts';
import type { ClusterRecord, OperationRecord } from '../store/records.ts';
import { assertUnlocked, operationIdFor, submit, type Caller } from './admission.ts';
import type { Runtime } from './runtime.ts';
import { readOptionalManifest } from './stored.ts';
import { findOperation, getOperation, noSuchCluster, requestOf } from './views.ts';

const OPERATIONS_SEARCHED = 100;

type Asked = Pick<OperationRecord, 'request' | 'flags' | 'manifest'>;

/** `expected` is the operation that the caller means to retry. */
export async function retry(
  runtime: Runtime,
  name: string,
  caller: Caller,
  more?: Flags,
  expected?: string,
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
  const goesForward = last.type === 'rollback' && record.state === 'needs-attention' && !more?.restoreBackup;
  const { request, flags, manifest } = goesForward
    ? await wayForward(runtime, record)
    : await requestOf(runtime, last.id);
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
    continues: expected ?? last.id,
  });
}

/** After a failed rollback: the upgrade's own request if it never finished, and otherwise the stored manifest. */
async function wayForward(runtime: Runtime, { name, manifest }: ClusterRecord): Promise<Asked> {
  const history = await runtime.store.operations.history(name, OPERATIONS_SEARCHED);
  const upgrade = history.find(
    ({ type, status }) => type === 'upgrade' && ['succeeded', 'needs-attention'].includes(status),
  );
  if (upgrade?.status !== 'needs-attention') return { request: { verb: 'apply' }, manifest };
  return requestOf(runtime, upgrade.id);
}
