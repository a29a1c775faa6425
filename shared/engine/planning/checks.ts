/** What a plan has to say about an upgrade's checks. */
import { invalidInput } from '../../model/errors.ts';
import { formatSeconds } from '../../model/fields.ts';
import type { DriverSession } from '../drivers/session.ts';
import {
  checksFor,
  enforced,
  leastSoak,
  LONGEST_OUTLASTED_SECONDS,
  lookbackOfCheck,
  writtenSoak,
  type AppliedCheck,
} from '../upgrade-checks/applicable.ts';
import type { Application } from './plan.ts';

export function assertChecksFitKind({ driver, kind, manifest }: DriverSession): void {
  const index = manifest.lifecycle.upgrade.checks?.findIndex(({ workloads }) => workloads) ?? -1;
  if (index < 0 || driver.kubernetes) return;
  const message = `is not allowed: a cluster of kind ${kind.name} has no Kubernetes API that Slipway can reach`;
  throw invalidInput('The manifest', [
    { path: ['lifecycle', 'upgrade', 'checks', index, 'workloads'], message },
  ]);
}

export function checkNotes({ manifest, applied, flags }: Application): string[] {
  const checks = checksFor(manifest, applied, flags?.waive);
  const gating = enforced(checks);
  const waived = checks.filter(({ isWaived }) => isWaived);
  // The name of a readiness finding has a slash.
  const idle =
    flags?.waive?.filter((name) => !name.includes('/') && !waived.some((check) => check.name === name)) ?? [];
  const soak = writtenSoak(manifest, applied);
  const least = leastSoak(checks);
  const tooLong = gating.filter(
    (check) => lookbackOfCheck(check) > Math.max(soak, LONGEST_OUTLASTED_SECONDS),
  );
  const notes = [
    gating.length > 0 &&
      `These checks have to pass before, during and after the upgrade: ${namesOf(gating)}.`,
    waived.length > 0 && `These checks are waived, and cannot stop it: ${namesOf(waived)}.`,
    idle.length > 0 && `These waivers name no check: ${idle.join(', ')}.`,
    least > soak && `The soak lasts ${formatSeconds(least)}, as a check's query looks back that far.`,
    tooLong.length > 0 &&
      `The soak is shorter than the range of ${namesOf(tooLong)}, which may pass on older samples.`,
  ];
  return notes.filter((note) => note !== false);
}

function namesOf(checks: readonly AppliedCheck[]): string {
  return checks.map(({ name }) => name).join(', ');
}
