/** How an operation ends: its status, and the state that it leaves the cluster in. */
import type { FinalStatus } from '../../model/operation.ts';
import type { Finished, RollingBack, Running, Settling } from '../../store/open-operation.ts';
import type { ClusterRecord, LockedRecord } from '../../store/records.ts';
import { expiryNote, isMidUpgrade, nextStep, sentence } from './advice.ts';
import { cleared } from './cluster.ts';
import type { Situation, Timed } from './events.ts';
import { conclude, store } from './moves.ts';
import { OPERATION_TYPES } from './operation-types.ts';

/** The last gate has seen the cluster as the operation wanted it. */
export function succeeded(
  record: LockedRecord<Running>,
  { deletesVault, at }: Timed<'gatePassed'>,
): LockedRecord<Finished> {
  const { open } = record;
  const { verifies } = OPERATION_TYPES[open.type];
  const ending = { status: 'succeeded', at } as const;
  if (verifies === 'gone')
    return conclude(cleared({ ...record, open: { ...open, changed: true } }), ending, { deletesVault });

  // Stopping, starting or a task says nothing about the rest of the spec.
  const isInSync = verifies === 'spec';
  const state = isInSync ? 'ready' : record.state;
  const rejectedUpgrade = open.finishesUpgrade ? undefined : record.rejectedUpgrade;
  return conclude({ ...store(record, open.desired), state, rejectedUpgrade }, ending, { isInSync });
}

/** The cluster has been seen healthy on its old spec. */
export function rolledBack(record: LockedRecord<RollingBack>, at: number): LockedRecord<Finished> {
  const { name, open, lastUpgrade } = record;
  const { failure, upgrade } = open;
  const ready = {
    ...record,
    state: 'ready',
    lastUpgrade: upgrade?.stage === 'planned' ? lastUpgrade : undefined,
  } as const;
  const rejected = { operation: open.id, to: lastUpgrade?.to };
  if (!failure) {
    // Only here was the upgrade ever stored. One that is rolled back automatically was never committed.
    const rejectedUpgrade = { ...rejected, outcome: 'rolled-back-by-hand' } as const;
    return conclude(store({ ...ready, rejectedUpgrade }, open.desired), { status: 'succeeded', at });
  }

  const isCancelled = failure.cause === 'cancel';
  const explained = (outcome: string): { error: string; errorCode: typeof failure.code; at: number } => ({
    error: `${sentence(failure.message)} ${outcome} Try again with \`slipway retry ${name}\`.${expiryNote(open)}`,
    errorCode: failure.code,
    at,
  });
  if (upgrade?.stage !== 'begun') {
    const status = isCancelled ? 'cancelled' : 'failed';
    return conclude(ready, { status, ...explained('The upgrade itself had not begun.') });
  }
  const rejectedUpgrade = isCancelled
    ? record.rejectedUpgrade
    : ({ ...rejected, target: upgrade.target, outcome: 'rolled-back' } as const);
  const ending = explained('The cluster was rolled back, and is healthy on what it ran before.');
  return conclude({ ...ready, rejectedUpgrade }, { status: 'rolled-back', ...ending });
}

/** The operation goes no further, and the cluster stays as it is. */
export function stop(
  record: LockedRecord<Settling>,
  { situation, at }: { readonly situation: Situation; readonly at: number },
): LockedRecord<Finished> {
  const { open, state, lastUpgrade } = record;
  const { failure, rollbackFailure } = open;
  const status = statusOf(open);
  const sentences = [
    failure && sentence(failure.message),
    rollbackFailure && `The rollback did not succeed. ${sentence(rollbackFailure.message)}`,
    nextStep(record, status, situation),
  ];
  const error = sentences.filter(Boolean).join(' ') + expiryNote(open);
  const ending = { status, error, errorCode: (failure ?? rollbackFailure)?.code, at };

  if (state === 'absent' && !open.changed)
    return conclude(cleared(record), ending, { deletesVault: record.vault !== undefined });
  if (state === 'gone') {
    const stateBeforeGone = open.changed ? undefined : record.stateBeforeGone;
    return conclude({ ...record, lastUpgrade: undefined, stateBeforeGone }, ending);
  }
  const tried = { operation: open.id, target: open.upgrade?.target, to: lastUpgrade?.to };
  const rejectedUpgrade = isMidUpgrade(open)
    ? ({ ...tried, outcome: 'needs-attention' } as const)
    : record.rejectedUpgrade;
  return conclude({ ...record, state: stateAfter(record, status, situation), rejectedUpgrade }, ending);
}

function statusOf(open: Settling): FinalStatus {
  const { cause } = open.rollbackFailure ?? open.failure;
  if (cause === 'unsafe' || open.intent || isMidUpgrade(open)) return 'needs-attention';
  return open.failure?.cause === 'cancel' || open.failure?.cause === 'abort' ? 'cancelled' : 'failed';
}

function stateAfter(
  { open, state }: LockedRecord,
  status: FinalStatus,
  { isSound }: Situation,
): ClusterRecord['state'] {
  if (status === 'needs-attention') return status;
  if (isSound) return 'ready';
  const isHalfDone = open.changed && !OPERATION_TYPES[open.type].isHarmless;
  return isHalfDone && state !== 'needs-attention' ? 'failed' : state;
}
