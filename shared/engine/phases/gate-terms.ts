/** What a gate has to see, and for how long. */
import { secondsOf } from '../../model/fields.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { OpenOperation } from '../../store/open-operation.ts';
import { leastSoak, secondsToFail, writtenSoak, type AppliedCheck } from '../upgrade-checks/applicable.ts';
import { OPERATION_TYPES, type Criterion } from '../workflow/operation-types.ts';
import { checksOf } from './checks.ts';
import { manifestsOf, type Run } from './session.ts';

const HEALTH_DEADLINE_SECONDS = 15 * 60;
const RECOVERY_SECONDS = 5 * 60;

/** The times are in seconds. */
export interface Terms {
  readonly checks: readonly AppliedCheck[];
  readonly soak: number;
  /** After a rollback and its soak: how long the applications get to recover, before the outcome says that they have not. */
  readonly recovery: number;
  /** The time to become healthy, and the time to stay so. */
  readonly deadline: number;
}

export async function termsOf(run: Run): Promise<Terms> {
  const { desired, previous } = await manifestsOf(run);
  const { open } = run.lease.record;
  const toHealth = healthDeadline(desired);
  if (criterionOf(open) !== 'version' && !open.finishesUpgrade && !isBaking(open))
    return { checks: [], soak: 0, recovery: 0, deadline: toHealth };

  const checks = await checksOf(run);
  const written = writtenSoak(desired, previous);
  const soak = open.rollingBack ? written : Math.max(written, leastSoak(checks));
  const recovery = open.rollingBack && checks.length > 0 ? RECOVERY_SECONDS + leastSoak(checks) : 0;
  return { checks, soak, recovery, deadline: toHealth + soak + recovery + secondsToFail(checks) };
}

export function healthDeadline({ lifecycle: { deadlines } }: Manifest): number {
  return deadlines?.health === undefined ? HEALTH_DEADLINE_SECONDS : secondsOf(deadlines.health);
}

/** A bake is a gate in the middle of an upgrade. It asks only for health, as the rest has yet to move. */
export function isBaking({ checkpoint }: OpenOperation): boolean {
  return checkpoint === 'bake';
}

export function criterionOf(open: OpenOperation): Criterion {
  const { phase, type } = open;
  if (isBaking(open)) return 'health';
  if (phase === 'teardown') return 'gone';
  return phase === 'verify' ? OPERATION_TYPES[type].verifies : 'version';
}
