/** Why a cluster needs a person, and what that person should run. */
import type { Cluster } from '../../model/cluster.ts';
import type { Operation } from '../../model/operation.ts';
import type { ClusterRecord } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';

const OPERATIONS_SEARCHED = 100;
const APPLY = 'slipway apply -f FILE';

export async function attentionOf(
  runtime: Runtime,
  { name, state, lastUpgrade, lastOperation }: ClusterRecord,
  { status, health }: Cluster,
): Promise<Cluster['attention']> {
  if (status === 'gone') {
    const reason = 'It was deleted outside Slipway. Applying its manifest creates it again.';
    return { reason: `${reason} \`slipway delete ${name}\` removes what is left.`, commands: [APPLY] };
  }
  if (status !== 'needs-attention' && status !== 'failed') return undefined;
  if (state === 'ready') {
    const what = health.status === 'unhealthy' ? 'It is unhealthy' : 'Its health cannot be read';
    return { reason: `${what}. ${health.reason ?? ''}`.trim(), commands: [`slipway drift ${name}`] };
  }

  const history = await runtime.store.operations.history(name, OPERATIONS_SEARCHED);
  const cause = status === 'failed' ? findHalfDone(history) : history.find(leftNeedingAttention);
  if (!cause) return { reason: 'It was not seen healthy and matching its manifest.', commands: [APPLY] };
  const { id, type, error = '' } = cause;
  const reason = `Its ${type} ended as ${cause.status}. ${error}`;
  const logs = `slipway logs ${id}`;
  if (cause.status === 'rolled-back' || cause.status === 'succeeded') {
    const next =
      'Once the application works again, applying the manifest of the version that runs clears this.';
    return { reason: `${reason} ${next}`, operation: id, commands: [logs, APPLY] };
  }
  const isMidway = state === 'needs-attention' && lastUpgrade !== undefined;
  const last = history.find((each) => each.id === lastOperation);
  const apply = isMidway ? `${APPLY} --retry` : APPLY;
  const forward = last && retryContinues(last, cause, history, isMidway) ? `slipway retry ${name}` : apply;
  return { reason, operation: id, commands: [logs, forward] };
}

/** A retry repeats the last operation, or goes on with an unfinished upgrade if that one was only an aside. */
function retryContinues(last: Operation, cause: Operation, history: Operation[], isMidway: boolean): boolean {
  if (last.errorCode === 'stale-plan') return false;
  if (last === cause || (isMidway && (last.status === 'succeeded' || last.type === 'rollback'))) return true;
  const earlier = history.find(({ id }) => id === last.continues);
  return earlier !== undefined && retryContinues(earlier, cause, history, isMidway);
}

/** A rollback that worked needs attention if the application still fails, and its error says so. */
function leftNeedingAttention({ status, error, checks = [] }: Operation): boolean {
  const stillFails = checks.some(({ isWaived, results }) => {
    const last = results.at(-1);
    return !isWaived && last?.stage === 'rollback' && last.verdict !== 'pass';
  });
  return status === 'needs-attention' || (error !== undefined && stillFails);
}

/** A later request that changed nothing is not the cause, unless nothing else is: a repair that was refused, say. */
function findHalfDone(history: Operation[]): Operation | undefined {
  const lastGood = history.findIndex(
    ({ status, type, steps }) => status === 'succeeded' && type !== 'backup' && steps.length > 0,
  );
  const failures = history
    .slice(0, lastGood < 0 ? undefined : lastGood)
    .filter(({ status, type }) => (status === 'failed' || status === 'cancelled') && type !== 'backup');
  return (
    failures.find(({ steps }) => steps.some(({ startedAt }) => startedAt !== undefined)) ?? failures.at(-1)
  );
}
