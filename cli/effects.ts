/** What acting on an operation would do. The dashboard's page bundles this file, so it imports only types. */
import type { Operation } from '../shared/model/operation.ts';
import type { Plan } from '../shared/model/plan.ts';

/** Enough of a cluster's history to hold what its newest operation continues. */
export const RETRY_HISTORY = 100;

/** The confirmation prompts of commands that also need confirmation when they are retried. */
export const PROPOSALS = {
  delete: (cluster: string): string => `delete ${cluster} at its vendor, for good`,
  forget: (cluster: string): string =>
    `forget ${cluster}, leaving it as it is at its vendor and losing what Slipway keeps for it`,
  rollback: (cluster: string): string => `roll back the last upgrade of ${cluster}`,
  restore: (cluster: string, backup: string = 'the same backup'): string =>
    `restore ${cluster} from ${backup}, losing what was written since`,
} as const;

export interface Retry extends Pick<Operation, 'type' | 'changes' | 'steps' | 'flags'> {
  /** What the user has to agree to, such as "delete edge at its vendor, for good". */
  readonly proposal: string;
  /** It may destroy or stop managing something, so it needs confirmation. */
  readonly isDangerous: boolean;
}

/** What a retry of `newest` would ask for. `history` is the cluster's, newest first. */
export function retryOf(newest: Operation, history: readonly Operation[], restoresBackup: boolean): Retry {
  const { cluster } = newest;
  const isAside = newest.status === 'succeeded' || (newest.type === 'rollback' && !restoresBackup);
  const goesForward = isAside && isLeftMidway(history);
  const repeated = goesForward
    ? history.find(
        ({ type, status }) => type === 'upgrade' && ['succeeded', 'needs-attention'].includes(status),
      )
    : newest;
  const planned = repeated && plannedAs(repeated, history);
  const { type, changes, steps: reported } = planned ?? { type: 'upgrade', changes: [], steps: [] };
  // The steps of an automatic rollback are no part of what was asked for.
  const steps = reported.filter(({ phase }) => type === 'rollback' || phase !== 'rollback');
  const plan = {
    type,
    changes,
    steps,
    flags: repeated?.status === 'succeeded' ? undefined : repeated?.flags,
  };

  if (type === 'delete' || type === 'forget' || type === 'restore' || type === 'rollback')
    return { ...plan, proposal: PROPOSALS[type](cluster), isDangerous: true };
  // Cancelled before it had a plan, so ask first. One that only failed to plan is retried without a prompt.
  if ((type === 'update' || type === 'upgrade') && !hasPlan(plan) && planned?.status === 'cancelled') {
    const proposal = `${type} ${cluster}, with no plan on record to show what that changes`;
    return { ...plan, proposal, isDangerous: true };
  }
  if (!destroys(plan)) return { ...plan, proposal: `retry the ${type} of ${cluster}`, isDangerous: false };
  const loss = type === 'replace' ? 'destroying and recreating it' : 'destroying a part of it';
  return { ...plan, proposal: `${type} ${cluster}, ${loss}`, isDangerous: true };
}

/** Whether an operation left the cluster needing attention, and no later one has fixed that. */
export function isLeftMidway(history: readonly Operation[]): boolean {
  const decisive = history.find(
    ({ type, status, steps }) =>
      status === 'needs-attention' ||
      (['succeeded', 'rolled-back'].includes(status) && type !== 'backup' && steps.length > 0),
  );
  return decisive?.status === 'needs-attention';
}

/** A retry that ended before it was planned asks for what the operation before it did. */
function plannedAs(operation: Operation, history: readonly Operation[]): Operation {
  const earlier = history.find(({ id }) => id === operation.continues);
  if (hasPlan(operation) || !earlier || operation.type === 'rollback') return operation;
  return earlier.type === 'rollback' ? operation : plannedAs(earlier, history);
}

export function hasPlan({ changes, steps }: Pick<Operation, 'changes' | 'steps'>): boolean {
  return changes.length > 0 || steps.length > 0;
}

export function destroys({
  type,
  changes,
  steps,
}: Pick<Operation | Plan, 'type' | 'changes' | 'steps'>): boolean {
  return (
    ['delete', 'replace', 'restore'].includes(type) ||
    steps.some(({ destructive }) => destructive) ||
    changes.some(({ effect }) => ['delete', 'recreate', 'replace'].includes(effect))
  );
}

/** It was turned down before any of its steps ran. */
export function wasRefused({ status, errorCode, steps }: Operation): boolean {
  return status === 'failed' && errorCode === 'refused' && steps.every(({ startedAt }) => !startedAt);
}

/** Whether a cancel sent now would have any effect. */
export function canCancel({ type, phase, finishedAt, cancelRequested, onCancel }: Operation): boolean {
  if (finishedAt || cancelRequested) return false;
  if (!onCancel) return type !== 'rollback' && !phase?.includes('rollback');
  // After the last step a cancel undoes nothing, but it still ends the wait for the cluster to match its manifest.
  return onCancel.outcome === 'too-late' ? phase === 'verify' : onCancel.outcome !== 'refused';
}

export function isCostlyToCancel({ onCancel }: Operation): boolean {
  return onCancel?.outcome === 'needs-attention' || onCancel?.outcome === 'restores-backup';
}
