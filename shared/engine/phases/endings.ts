/** What an operation that did not simply succeed is called, and what its reader should do next. */
import type { FinalStatus } from '../../model/operation.ts';
import type { LockedRecord, OpenOperation } from '../../store/records.ts';
import { conclude, letGo } from '../run.ts';

/** The cluster has been seen healthy on its old spec. */
export function rolledBack(record: LockedRecord, now: number): void {
  const { name, open } = record;
  const { failure, upgrade } = open;
  record.state = 'ready';
  if (upgrade?.stage !== 'planned') record.lastUpgrade = undefined;
  if (!failure) return conclude(record, { status: 'succeeded' }, now);

  const isCancelled = failure.cause === 'cancel';
  if (upgrade?.stage !== 'begun') {
    const error = `${sentence(failure.message)} The upgrade itself had not begun. Try again with \`slipway retry ${name}\`.`;
    return conclude(
      record,
      { status: isCancelled ? 'cancelled' : 'failed', error, errorCode: failure.code },
      now,
    );
  }
  if (!isCancelled) record.rejectedUpgrade = { target: upgrade.target, operation: open.id };
  const error =
    `${sentence(failure.message)} The cluster was rolled back, and is healthy on its old spec. ` +
    `Try again with \`slipway retry ${name}\`.`;
  conclude(record, { status: 'rolled-back', error, errorCode: failure.code }, now);
}

/** The operation goes no further, and the cluster stays as it is. */
export function stoppedShort(record: LockedRecord, now: number): void {
  const { open } = record;
  const status = statusOf(open);
  const causes = [
    open.failure && sentence(open.failure.message),
    open.rollbackFailure && `The rollback did not succeed. ${sentence(open.rollbackFailure.message)}`,
  ];
  const error = [...causes, nextStep(record, status)].filter(Boolean).join(' ');

  if (record.state === 'absent' && !open.changed) letGo(record);
  else if (record.state === 'gone') record.lastUpgrade = undefined;
  else if (status === 'needs-attention') record.state = status;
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

function nextStep({ name, open, state }: LockedRecord, status: FinalStatus): string {
  const retry = `\`slipway retry ${name}\``;
  if (state === 'gone') return open.type === 'delete' ? `Run ${retry} to finish.` : '';
  if (isMidUpgrade(open)) {
    const onward = open.type === 'rollback' ? 'Apply the newer manifest' : `Run ${retry}`;
    return (
      'The cluster is between its old and its new spec. ' +
      `${onward} to go forward, or run \`slipway rollback ${name}\` to go back.`
    );
  }
  if (open.intent) return `The effect of the last call is unknown. Run ${retry}, which looks before it acts.`;
  if (!open.changed) return open.failure?.code === 'stale-plan' ? '' : 'Nothing was changed.';
  if (status === 'needs-attention') return 'See what is left with `slipway plan`, and apply it.';
  const orRemove =
    open.type === 'create' || open.type === 'replace' ? `, or \`slipway delete ${name}\` to remove it` : '';
  return `What was done stays. Run ${retry} to continue${orRemove}.`;
}

function sentence(text: string): string {
  // The ellipsis is escaped to keep the bundles in ASCII: the bundler leaves a pattern as it is.
  return /[.!?\u2026]$/.test(text) ? text : `${text}.`;
}
