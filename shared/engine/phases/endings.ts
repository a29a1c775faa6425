/** What an operation that did not simply succeed is called, and what its reader should do next. */
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { FinalStatus } from '../../model/operation.ts';
import type { LockedRecord, OpenOperation } from '../../store/records.ts';
import { conclude, letGo } from './run.ts';
import type { WayBack } from './rollback.ts';

/** What the last poll allows an ending to say. */
export interface Aftermath {
  readonly wayBack: WayBack;
  /** The cluster is healthy, and as its stored manifest says. */
  readonly isSound?: boolean;
  /** The stored one, whose guards may refuse a command. */
  readonly lifecycle?: Lifecycle;
}

/** The cluster has been seen healthy on its old spec. */
export function rolledBack(record: LockedRecord, now: number): void {
  const { name, open } = record;
  const { failure, upgrade } = open;
  const to = record.lastUpgrade?.to;
  record.state = 'ready';
  if (upgrade?.stage !== 'planned') record.lastUpgrade = undefined;
  if (!failure) {
    record.rejectedUpgrade = { operation: open.id, to, outcome: 'rolled-back-by-hand' };
    return conclude(record, { status: 'succeeded' }, now);
  }

  const isCancelled = failure.cause === 'cancel';
  if (upgrade?.stage !== 'begun') {
    const error = `${sentence(failure.message)} The upgrade itself had not begun. Try again with \`slipway retry ${name}\`.${expiryNote(open)}`;
    return conclude(
      record,
      { status: isCancelled ? 'cancelled' : 'failed', error, errorCode: failure.code },
      now,
    );
  }
  if (!isCancelled)
    record.rejectedUpgrade = { operation: open.id, target: upgrade.target, to, outcome: 'rolled-back' };
  const error =
    `${sentence(failure.message)} The cluster was rolled back, and is healthy on what it ran before. ` +
    `Try again with \`slipway retry ${name}\`.${expiryNote(open)}`;
  conclude(record, { status: 'rolled-back', error, errorCode: failure.code }, now);
}

/** The operation goes no further, and the cluster stays as it is. */
export function stoppedShort(record: LockedRecord, now: number, aftermath: Aftermath): void {
  const { open } = record;
  const status = statusOf(open);
  const causes = [
    open.failure && sentence(open.failure.message),
    open.rollbackFailure && `The rollback did not succeed. ${sentence(open.rollbackFailure.message)}`,
  ];
  const error = [...causes, nextStep(record, status, aftermath)].filter(Boolean).join(' ') + expiryNote(open);
  if (isMidUpgrade(open) && record.state !== 'gone') {
    const { target } = open.upgrade ?? {};
    record.rejectedUpgrade = {
      operation: open.id,
      target,
      to: record.lastUpgrade?.to,
      outcome: 'needs-attention',
    };
  }

  if (record.state === 'absent' && !open.changed) letGo(record);
  else if (record.state === 'gone') {
    record.lastUpgrade = undefined;
    if (open.changed) record.stateBeforeGone = undefined;
  } else if (status === 'needs-attention') record.state = status;
  else if (aftermath.isSound) record.state = 'ready';
  else if (open.changed && open.type !== 'backup' && record.state !== 'needs-attention')
    record.state = 'failed';
  conclude(record, { status, error, errorCode: (open.failure ?? open.rollbackFailure)?.code }, now);
}

function statusOf(open: OpenOperation): FinalStatus {
  const cause = (open.rollbackFailure ?? open.failure)?.cause;
  if (cause === 'unsafe' || open.intent || isMidUpgrade(open)) return 'needs-attention';
  return open.failure?.cause === 'cancel' || open.failure?.cause === 'abort' ? 'cancelled' : 'failed';
}

function isMidUpgrade({ type, upgrade, changed }: OpenOperation): boolean {
  return type === 'rollback' ? changed : upgrade?.stage === 'begun';
}

function nextStep(
  { name, open, state }: LockedRecord,
  status: FinalStatus,
  { wayBack, lifecycle }: Aftermath,
): string {
  const retry = `\`slipway retry ${name}\``;
  if (state === 'gone')
    return open.type === 'delete' || open.type === 'replace' ? `Run ${retry} to finish.` : '';
  if (isMidUpgrade(open)) {
    return `The upgrade is neither committed nor rolled back. Run ${retry} to go forward. ${wayBackAdvice(name, wayBack)}`;
  }
  if (open.rollingBack && !open.changed) {
    const forward = state === 'needs-attention' ? ` Run ${retry} to go forward.` : '';
    const back = wayBack.startsWith('needs-backup') ? ` ${wayBackAdvice(name, wayBack)}` : '';
    return `Nothing was changed.${forward}${back}`;
  }
  if (open.intent) return `The effect of the last call is unknown. Run ${retry}, which looks before it acts.`;
  if (!open.changed && open.hasPostponedExpiry) return 'Nothing was changed at the vendor.';
  if (!open.changed) return open.failure?.code === 'stale-plan' ? '' : 'Nothing was changed.';
  if (status === 'needs-attention') return 'See what is left with `slipway plan`, and apply it.';
  if (lifecycle?.read_only) return 'What was done stays. To continue, first lift lifecycle.read_only.';
  const mayRemove = (open.type === 'create' || open.type === 'replace') && !lifecycle?.deletion_protection;
  const orRemove = mayRemove ? `, or \`slipway delete ${name}\` to remove it` : '';
  return `What was done stays. Run ${retry} to continue${orRemove}.`;
}

function wayBackAdvice(name: string, wayBack: WayBack): string {
  const restore = `\`slipway rollback ${name} --restore-backup\``;
  const advice: Record<WayBack, string> = {
    open: `Or run \`slipway rollback ${name}\` to try going back.`,
    'needs-backup': `To go back, ${restore} restores the backup, and loses all that was written since.`,
    'needs-backup-and-is-protected':
      'Going back takes restoring the backup, which deletion protection rules out until it is lifted.',
    closed: 'It cannot be rolled back.',
    unknown: 'Whether it can be rolled back is unknown.',
  };
  return advice[wayBack];
}

function expiryNote({ hasPostponedExpiry }: OpenOperation): string {
  return hasPostponedExpiry ? ' What the manifest does to put off the expiry was stored.' : '';
}

function sentence(text: string): string {
  // The ellipsis is escaped to keep the bundles in ASCII: the bundler leaves a pattern as it is.
  return /[.!?\u2026]$/.test(text) ? text : `${text}.`;
}
