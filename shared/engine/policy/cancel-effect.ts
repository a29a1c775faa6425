/** Predicts what cancelling an open operation would do, so that the user can be told first. */
import type { CancelEffect } from '../../model/operation.ts';
import type { OpenOperation } from '../../store/open-operation.ts';
import type { StoredPlan } from '../../store/records.ts';

export function cancelEffect(open: OpenOperation, plan: StoredPlan): CancelEffect {
  const { phase, upgrade } = open;
  if (open.rollingBack) return { outcome: 'refused', description: 'A rollback cannot be cancelled.' };
  if (phase === 'settle' || phase === 'finish')
    return {
      outcome: 'too-late',
      description: 'The operation is already ending, and a cancel changes nothing.',
    };

  if (open.finishesUpgrade)
    return {
      outcome: 'stops',
      description: 'The upgrade stays uncommitted, and the cluster still needs attention.',
    };
  const isCommitted = phase === 'commit' || upgrade?.stage === 'committed';
  if (phase === 'verify' || (isCommitted && open.cursor >= plan.steps.length)) {
    const description =
      'Every step is done, and nothing is undone. The operation succeeds if the cluster is healthy and up to date, and otherwise stops waiting.';
    return { outcome: 'too-late', description };
  }
  if (isCommitted)
    return {
      outcome: 'stops',
      description: 'The upgrade is kept. The edits that follow it are stopped.',
    };
  if (upgrade?.stage === 'begun' || phase === 'gate' || (phase === 'upgrade' && open.intent))
    return upgradeEffect(plan);
  if (!open.changed)
    return { outcome: 'withdraws', description: 'Nothing has been sent to the vendor, and nothing will be.' };
  if (upgrade) {
    const description = 'The upgrade itself has not begun, and will not. The cluster is put back as it was.';
    return { outcome: 'stops', description };
  }
  const description =
    'No further step is started. What was done stays, and work that the vendor has accepted continues.';
  return { outcome: 'stops', description };
}

function upgradeEffect({ onCancel }: StoredPlan): CancelEffect {
  if (!onCancel) {
    const description = 'The upgrade is rolled back if its kind can do that, and otherwise needs attention.';
    return { outcome: 'needs-attention', description };
  }
  if (onCancel.irreversible !== undefined) {
    const description = `${onCancel.irreversible} Expect the operation to end as needs-attention.`;
    return { outcome: 'needs-attention', description };
  }
  if (onCancel.loses !== undefined) return { outcome: 'restores-backup', description: onCancel.loses };
  return { outcome: 'rolls-back', description: 'The upgrade is rolled back.' };
}
