/** What the reader of an unfinished operation's error should do next. Only a command that can work is offered. */
import type { FinalStatus } from '../../model/operation.ts';
import type { OpenOperation } from '../../store/open-operation.ts';
import type { LockedRecord } from '../../store/records.ts';
import type { RollbackOption, Situation } from './events.ts';
import { OPERATION_TYPES } from './operation-types.ts';

/** The cluster may be on neither version. A rollback that a person asked for has no `upgrade` of its own. */
export function isMidUpgrade({ rollingBack, upgrade, changed }: OpenOperation): boolean {
  return upgrade ? upgrade.stage === 'begun' : rollingBack === true && changed;
}

export function nextStep(
  { name, open, state }: LockedRecord,
  status: FinalStatus,
  { rollback, lifecycle }: Situation,
): string {
  const { creates, removes } = OPERATION_TYPES[open.type];
  const retry = `\`slipway retry ${name}\``;
  if (state === 'gone') return removes ? `Run ${retry} to finish.` : '';
  if (isMidUpgrade(open)) {
    return `The upgrade is neither committed nor rolled back. Run ${retry} to go forward. ${rollbackAdvice(name, rollback)}`;
  }
  if (open.rollingBack && !open.changed) {
    const forward = state === 'needs-attention' ? ` Run ${retry} to go forward.` : '';
    const back = rollback.startsWith('needs-backup') ? ` ${rollbackAdvice(name, rollback)}` : '';
    return `Nothing was changed.${forward}${back}`;
  }
  if (open.intent) return `The effect of the last call is unknown. Run ${retry}, which polls before it acts.`;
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

export function expiryNote({ hasPostponedExpiry }: OpenOperation): string {
  return hasPostponedExpiry ? ' What the manifest does to put off the expiry was stored.' : '';
}

export function sentence(text: string): string {
  // The ellipsis is escaped to keep the bundles in ASCII: the bundler leaves a pattern as it is.
  return /[.!?\u2026]$/.test(text) ? text : `${text}.`;
}
