/** Asks again for what the newest operation asked. The plan is made afresh, so it holds only what is left to do. */
import { inheritedFlags } from '../../model/inherited-flags.ts';
import { withFallback } from '../../model/json.ts';
import type { Operation } from '../../model/operation.ts';
import type { Flags } from '../../model/services.ts';
import type { ClusterRecord, OperationRecord } from '../../store/records.ts';
import { refused } from '../errors.ts';
import { authorsOf } from '../policy/authors.ts';
import { assertNotRunning, assertUnlocked } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest, requestOf, requireCluster } from '../stored.ts';
import { findOperation, requireOperation } from './report.ts';
import { operationIdFor, submit, type Caller } from './submit.ts';

const OPERATIONS_SEARCHED = 100;

type Asked = Pick<OperationRecord, 'request' | 'flags' | 'manifest'> & { readonly authors?: string[] };

/** `expected` is the operation that the caller means to retry. */
export async function retry(
  runtime: Runtime,
  name: string,
  caller: Caller,
  more?: Flags,
  expected?: string,
): Promise<Operation> {
  const record = await requireCluster(runtime, name);
  const earlier = await findOperation(runtime, operationIdFor(name, caller.idempotencyKey));
  if (earlier) return earlier;
  assertNotRunning(record);

  const last = await requireOperation(runtime, record.lastOperation ?? '');
  // While a change waits, only work that has passed it and failed can be retried.
  if (record.open?.resumedAt === undefined || last.status === 'succeeded') assertUnlocked(record);
  // Lifting a guard in between must not take away the retry that an unfinished upgrade was offered.
  const isMidway = record.state === 'needs-attention' && record.lastUpgrade !== undefined;
  if (last.status === 'succeeded' && !isMidway)
    throw refused(
      `There is nothing to retry: the last operation on "${name}"${record.agenda?.backup ? ', scheduled backups aside,' : ''} succeeded.`,
    );
  if (last.errorCode === 'stale-plan')
    throw refused(`The last operation on "${name}" had a stale plan. Plan and apply again.`);
  const goesForward =
    isMidway && (last.status === 'succeeded' || (last.type === 'rollback' && !more?.restoreBackup));
  const { request, flags, manifest, authors }: Asked = goesForward
    ? await wayForward(runtime, record)
    : await requestOf(runtime, last.id);
  return submit(runtime, {
    ...caller,
    cluster: name,
    request: request.verb === 'apply' ? { ...request, digest: undefined, retry: true } : request,
    manifest: await readOptionalManifest(runtime, name, manifest),
    flags: withFallback(more, flags && inheritedFlags(flags)),
    coauthors: authors,
    continues: expected ?? last.id,
  });
}

/** The upgrade's own request if it never finished, without undoing what was applied since. */
async function wayForward(runtime: Runtime, record: ClusterRecord): Promise<Asked> {
  const { name } = record;
  const history = await runtime.store.operations.history(name, OPERATIONS_SEARCHED);
  const position = history.findIndex(
    ({ type, status }) => type === 'upgrade' && ['succeeded', 'needs-attention'].includes(status),
  );
  const upgrade = history[position];
  const since = history
    .slice(0, position)
    .filter(({ type, status }) => type === 'update' && status === 'succeeded');
  if (upgrade?.status !== 'needs-attention' || !since.every(leftSpecAlone))
    return { request: { verb: 'apply' }, manifest: record.manifest };

  const request = await requestOf(runtime, upgrade.id);
  const asked = { ...request, authors: await authorsOf(runtime, request) };
  if (since.length === 0) return asked;
  const [stored, upgraded] = await Promise.all(
    [record.manifest, asked.manifest].map((ref) => readOptionalManifest(runtime, name, ref)),
  );
  return { ...asked, manifest: await runtime.store.documents.put(name, { ...stored, spec: upgraded?.spec }) };
}

function leftSpecAlone({ steps, changes }: Operation): boolean {
  return steps.length === 0 && changes.length > 0 && !changes.some(({ path }) => path.startsWith('spec.'));
}
