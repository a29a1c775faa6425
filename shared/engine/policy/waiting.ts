/** Whether a planned operation has to wait for approval or for its window. The stored lifecycle decides. */
import type { OperationType } from '../../model/operation.ts';
import type { Waiting } from '../../store/open-operation.ts';
import type { LockedRecord, OperationRecord, StoredPlan } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import { windowAt } from '../scheduler/times.ts';
import { appliedManifest } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';

export interface Proposed {
  readonly type: OperationType;
  readonly plan: StoredPlan;
  readonly digest: string;
  /** The versions that are left to go to, if several. */
  readonly hops?: string[];
  /** The operation stops a running cluster. */
  readonly stops?: boolean;
}

/**
 * If the result has no `waiting`, the operation may run now, but must make its first change before `windowClosesAt`.
 */
export async function clearanceFor(
  runtime: Runtime,
  record: LockedRecord,
  request: OperationRecord,
  proposed: Proposed,
): Promise<{ waiting?: Waiting; windowClosesAt?: number }> {
  const { digest } = proposed;
  const lifecycle = (await appliedManifest(runtime, record))?.lifecycle;
  if (lifecycle?.approval && needsApproval(request, proposed) && record.open.approval?.digest !== digest)
    return { waiting: { for: 'approval', digest } };
  const window = lifecycle?.maintenance_window;
  if (!window || record.open.flags?.now || !needsWindow(request, proposed)) return {};
  const now = runtime.clock.now();
  const { opensAt, closesAt } = windowAt(window, now);
  return opensAt > now
    ? { waiting: { for: 'window', digest, until: opensAt } }
    : { windowClosesAt: closesAt };
}

/** A scheduled operation needs no approval: it was approved with the manifest that holds the schedule. */
function needsApproval({ origin }: OperationRecord, { type }: Proposed): boolean {
  return !OPERATION_TYPES[type].isHarmless && origin.via !== 'schedule';
}

function needsWindow({ origin }: OperationRecord, { type, plan, stops }: Proposed): boolean {
  // Sleep and expiry follow their own schedules, and ignore the maintenance window.
  const hasOwnTime = origin.via === 'schedule' && origin.policy !== 'drift';
  const { window } = OPERATION_TYPES[type];
  if (hasOwnTime || plan.steps.length === 0 || window === 'never') return false;
  return (
    window === 'always' ||
    stops === true ||
    plan.steps.some(({ destructive, disruptive }) => destructive || disruptive) ||
    plan.changes.some(({ effect }) => effect !== 'in-place')
  );
}
