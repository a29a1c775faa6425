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
  const cause = history.find(status === 'failed' ? leftHalfDone : leftNeedingAttention);
  if (!cause) return { reason: 'It was not seen healthy and matching its manifest.', commands: [APPLY] };
  const { id, type, error = '' } = cause;
  const reason = `Its ${type} ended as ${cause.status}. ${error}`;
  const logs = `slipway logs ${id}`;
  if (cause.status === 'rolled-back' || cause.status === 'succeeded') {
    const next =
      'Once the application works again, applying the manifest of the version that runs clears this.';
    return { reason: `${reason} ${next}`, operation: id, commands: [logs, APPLY] };
  }
  // A retry is about the newest operation, or about an upgrade that is unfinished.
  const canRetry = id === lastOperation || (state === 'needs-attention' && lastUpgrade !== undefined);
  return { reason, operation: id, commands: [logs, canRetry ? `slipway retry ${name}` : APPLY] };
}

/** A rollback that worked needs attention if the application still fails, and its error says so. */
function leftNeedingAttention({ status, error, checks = [] }: Operation): boolean {
  const stillFails = checks.some(({ isWaived, results }) => {
    const last = results.at(-1);
    return !isWaived && last?.stage === 'rollback' && last.verdict !== 'pass';
  });
  return status === 'needs-attention' || (error !== undefined && stillFails);
}

function leftHalfDone({ status, errorCode, steps, requestedBy }: Operation): boolean {
  const wasRefused = errorCode === 'refused' && requestedBy !== 'schedule:drift';
  const hasBegun = steps.some(({ startedAt }) => startedAt !== undefined);
  const isBackup = requestedBy === 'schedule:backup';
  return (status === 'failed' || status === 'cancelled') && !isBackup && (hasBegun || !wasRefused);
}
