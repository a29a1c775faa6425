/** Predicts what cancelling an open operation would do, so that the user can be told first. */
import type { CancelEffect } from '../../model/operation.ts';
import { isLastHop, type OpenOperation } from '../../store/open-operation.ts';
import type { StoredPlan } from '../../store/records.ts';

const ALL_DONE =
  'Every step is done, and nothing is undone. The operation succeeds if the cluster is healthy and up to date, and otherwise stops waiting.';
const PARTLY_DONE =
  'No further step is started. What was done stays, and work that the vendor has accepted continues.';
const MAY_ROLL_BACK = 'The upgrade is rolled back if its kind can do that, and otherwise needs attention.';

export function cancelEffect(open: OpenOperation, plan: StoredPlan): CancelEffect {
  const { phase, upgrade } = open;
  if (open.rollingBack) return effect('refused', 'A rollback cannot be cancelled.');
  if (phase === 'settle' || phase === 'finish')
    return effect('too-late', 'The operation is already ending, and a cancel changes nothing.');

  if (open.finishesUpgrade)
    return effect('stops', 'The upgrade stays uncommitted, and the cluster still needs attention.');
  const { hops } = open;
  const reached = phase === 'commit' && !isLastHop(hops) ? hops?.current : hops?.committed.at(-1);
  const isBetweenHops =
    phase === 'commit' ? !isLastHop(hops) : !open.changed && (upgrade?.stage ?? 'planned') === 'planned';
  if (reached !== undefined && isBetweenHops)
    return effect('stops', `The hop to ${reached} is kept. No further hop or edit is begun.`);
  const isCommitted = phase === 'commit' || upgrade?.stage === 'committed';
  if (phase === 'verify' || (isCommitted && open.cursor >= plan.steps.length))
    return effect('too-late', ALL_DONE);
  if (isCommitted) return effect('stops', 'The upgrade is kept. The edits that follow it are stopped.');
  if (upgrade?.stage === 'begun' || phase === 'gate' || (phase === 'upgrade' && open.intent))
    return upgradeEffect(plan, reached);
  if (!open.changed) return effect('withdraws', 'Nothing has been sent to the vendor, and nothing will be.');
  if (!upgrade) return effect('stops', PARTLY_DONE);
  return effect(
    'stops',
    'The upgrade itself has not begun, and will not. The cluster is put back as it was.',
  );
}

function upgradeEffect({ onCancel }: StoredPlan, reached: string | undefined): CancelEffect {
  if (!onCancel) return effect('needs-attention', MAY_ROLL_BACK);
  if (onCancel.irreversible !== undefined)
    return effect(
      'needs-attention',
      `${onCancel.irreversible} Expect the operation to end as needs-attention.`,
    );
  if (onCancel.loses !== undefined) return effect('restores-backup', onCancel.loses);
  return effect(
    'rolls-back',
    reached ? `This hop is rolled back, to ${reached}.` : 'The upgrade is rolled back.',
  );
}

function effect(outcome: CancelEffect['outcome'], description: string): CancelEffect {
  return { outcome, description };
}
