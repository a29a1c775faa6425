/** How an operation ends: its status, the state that it leaves the cluster in, and what its error advises. */
import { spellAuthor } from '../../model/attribution.ts';
import type { FinalStatus } from '../../model/operation.ts';
import type {
  Finished,
  OpenOperation,
  Planning,
  RollingBack,
  Running,
  Settling,
} from '../../store/open-operation.ts';
import type { ClusterRecord, LockedRecord } from '../../store/records.ts';
import { cleared } from './cluster.ts';
import type { RollbackOption, Situation, Timed } from './events.ts';
import { conclude, store, withDecision, withOpen } from './moves.ts';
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
    return conclude(cleared(withOpen(record, { changed: true })), ending, { deletesVault });

  // Stopping, starting or a task says nothing about the rest of the spec.
  const isInSync = verifies === 'spec';
  const state = isInSync ? 'ready' : record.state;
  const rejectedUpgrade = open.finishesUpgrade ? undefined : record.rejectedUpgrade;
  return conclude({ ...store(record, open.desired), state, rejectedUpgrade }, ending, { isInSync });
}

/** The cluster has been seen healthy on its old spec. Its applications may not be, and then the error says both. */
export function rolledBack(
  record: LockedRecord<RollingBack>,
  { application, steps, at }: Timed<'gatePassed'>,
): LockedRecord<Finished> {
  const { name, open, lastUpgrade } = record;
  const { failure, upgrade } = open;
  // With an earlier upgrade still on record, `needs-attention` would mean that that one is unfinished.
  const troubled = upgrade?.stage === 'planned' ? 'failed' : 'needs-attention';
  const ready = {
    ...record,
    state: application && !application.isWaived ? troubled : 'ready',
    lastUpgrade: upgrade?.stage === 'planned' ? lastUpgrade : undefined,
  } as const;
  const stillFailing =
    application &&
    `The cluster was rolled back to what it ran before, but its checks still do not pass. ${application.problem}`;
  const rejected = { operation: open.id, to: lastUpgrade?.to };
  if (!failure) {
    // Only here was the upgrade ever stored. One that is rolled back automatically was never committed.
    const outcome = open.because === undefined ? 'rolled-back-by-hand' : 'rolled-back-by-rollout';
    const rejectedUpgrade = { ...rejected, outcome } as const;
    return conclude(store({ ...ready, rejectedUpgrade }, open.desired), {
      status: 'succeeded',
      error: stillFailing,
      at,
    });
  }

  const isCancelled = failure.cause === 'cancel';
  const advice = application ? `See \`slipway logs ${name}\`.` : `Try again with \`slipway retry ${name}\`.`;
  const explained = (outcome: string): { error: string; errorCode: typeof failure.code; at: number } => ({
    error: `${sentence(failure.message)} ${outcome} ${advice}${whatStays(open)}`,
    errorCode: failure.code,
    at,
  });
  if (upgrade?.stage !== 'begun') {
    const status = isCancelled ? 'cancelled' : 'failed';
    return conclude(ready, {
      status,
      ...explained(`The upgrade itself had not begun.${application ? ` ${application.problem}` : ''}`),
    });
  }
  const rejectedUpgrade = isCancelled
    ? record.rejectedUpgrade
    : ({ ...rejected, target: upgrade.target, outcome: 'rolled-back' } as const);
  const outcome = stillFailing ?? 'The cluster was rolled back, and is healthy on what it ran before.';
  const destructive = steps.find((step) => step.destructive);
  const ending = explained(
    destructive ? `${outcome} That took a destructive step: "${destructive.title}".` : outcome,
  );
  return conclude({ ...ready, rejectedUpgrade }, { status: 'rolled-back', ...ending });
}

/** A waiting change has nothing in flight, so it ends at once. */
export function superseded(
  record: LockedRecord<Planning>,
  event: Timed<'superseded'>,
): LockedRecord<Finished> {
  const { by, onBehalfOf, successor, at } = event;
  const error = `Withdrawn by ${spellAuthor(by, onBehalfOf)}, to make way for operation ${successor}.${whatStays(record.open)}`;
  // The generation stays, as the successor's plan was made for it.
  const withdrawn = { cancelledBy: by, supersededBy: successor, hasPostponedExpiry: undefined };
  return conclude(withOpen(withDecision(record, 'supersede', event), withdrawn), {
    status: 'cancelled',
    error,
    at,
  });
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
    open.because,
    failure && sentence(failure.message),
    rollbackFailure && `The rollback did not succeed. ${sentence(rollbackFailure.message)}`,
    nextStep(record, status, situation),
  ];
  const error = sentences.filter(Boolean).join(' ') + whatStays(open);
  const ending = { status, error, errorCode: (failure ?? rollbackFailure)?.code, at };

  if (state === 'absent' && !open.changed)
    return conclude(cleared(record), ending, { deletesVault: record.vault !== undefined });
  if (state === 'gone') {
    const stateBeforeGone = open.changed ? undefined : record.stateBeforeGone;
    return conclude({ ...record, lastUpgrade: undefined, stateBeforeGone }, ending);
  }
  const hop = open.hops && { version: open.hops.current, toward: open.hops.versions.at(-1) };
  const tried = { operation: open.id, target: open.upgrade?.target, to: lastUpgrade?.to, hop };
  const rejectedUpgrade = isMidUpgrade(open)
    ? ({ ...tried, outcome: 'needs-attention' } as const)
    : record.rejectedUpgrade;
  return conclude({ ...record, state: stateAfter(record, status, situation), rejectedUpgrade }, ending);
}

function statusOf(open: Settling): FinalStatus {
  const { cause } = open.rollbackFailure ?? open.failure;
  // A rollout's rollback that stops leaves the cluster on the version that failed its checks.
  if (open.because !== undefined) return 'needs-attention';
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

/** The cluster may be on neither version. A rollback that a person asked for has no `upgrade` of its own. */
function isMidUpgrade({ rollingBack, upgrade, changed }: OpenOperation): boolean {
  return upgrade ? upgrade.stage === 'begun' : rollingBack === true && changed;
}

/** What the reader of an unfinished operation's error should do next. Only a command that can work is offered. */
function nextStep(
  { name, open, state }: LockedRecord,
  status: FinalStatus,
  { rollback, lifecycle }: Situation,
): string {
  const { creates, removes } = OPERATION_TYPES[open.type];
  const retry = `\`slipway retry ${name}\``;
  if (state === 'gone') return removes ? `Run ${retry} to finish.` : '';
  if (open.isScheduledBackup) return `Take one with \`slipway backup ${name}\`.`;
  if (isMidUpgrade(open)) {
    return `The upgrade is neither committed nor rolled back. Run ${retry} to go forward. ${rollbackAdvice(name, rollback)}`;
  }
  if (open.rollingBack && !open.changed) {
    const onward = state === 'needs-attention' ? ` Run ${retry} to go forward.` : '';
    const forward =
      open.because === undefined ? onward : ` Once the application works again, ${retry} clears this.`;
    const back = rollback.startsWith('needs-backup') ? ` ${rollbackAdvice(name, rollback)}` : '';
    return `Nothing was changed.${forward}${back}`;
  }
  if (open.intent) return `The effect of the last call is unknown. Run ${retry}, which polls before it acts.`;
  if (!open.changed && open.hops?.committed.length)
    return `Nothing more was changed. Run ${retry} to continue.`;
  if (!open.changed && open.finishesUpgrade)
    return `The upgrade is not committed. Run ${retry} to soak it again.`;
  if (!open.changed && open.hasPostponedExpiry) return 'Nothing was changed at the vendor.';
  if (!open.changed) return open.failure?.code === 'stale-plan' ? '' : 'Nothing was changed.';
  if (status === 'needs-attention') return 'See what is left with `slipway plan`, and apply it.';
  if (lifecycle?.read_only) return 'What was done stays. To continue, first lift lifecycle.read_only.';
  const mayRemove = creates && !lifecycle?.deletion_protection;
  const orRemove = mayRemove ? `, or \`slipway delete ${name}\` to remove it` : '';
  return `What was done stays. Run ${retry} to continue${orRemove}.`;
}

function rollbackAdvice(name: string, rollback: RollbackOption): string {
  const restore = `\`slipway rollback ${name} --restore-backup\``;
  const advice: Record<RollbackOption, string> = {
    possible: `Or run \`slipway rollback ${name}\` to try going back.`,
    'needs-backup': `To go back, ${restore} restores the backup, and loses all that was written since.`,
    'needs-backup-and-is-protected':
      'Going back takes restoring the backup, which deletion protection rules out until it is lifted.',
    impossible: 'It cannot be rolled back.',
    unknown: 'Whether it can be rolled back is unknown.',
  };
  return advice[rollback];
}

/** What was stored on the way, and stands however the operation ends. */
function whatStays({ hasPostponedExpiry, hops, upgrade }: OpenOperation): string {
  const reached = upgrade?.stage === 'committed' ? undefined : hops?.committed.at(-1);
  const hop = reached === undefined ? '' : ` The hop to ${reached} was committed, and stays.`;
  return hop + (hasPostponedExpiry ? ' What the manifest does to put off the expiry was stored.' : '');
}

function sentence(text: string): string {
  // The ellipsis is escaped to keep the bundles in ASCII: the bundler leaves a pattern as it is.
  return /[.!?\u2026]$/.test(text) ? text : `${text}.`;
}
