/** The plan for a manifest that changes only labels or lifecycle. It needs no vendor. */
import { diff } from '../../model/diff.ts';
import { sameJson, withFallback } from '../../model/json.ts';
import type { Spec } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Operation } from '../../model/operation.ts';
import type { Change } from '../../model/plan.ts';
import { scheduleNotes } from '../scheduler/schedule.ts';
import { readOptionalManifest } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { planBase, type Application, type Planned } from './plan.ts';

export const OPERATIONS_SEARCHED = 200;

/** Returns undefined if the manifest changes anything else, or nothing. `pinned` is its spec with the driver's pins. */
export async function planSettings(application: Application, pinned?: Spec): Promise<Planned | undefined> {
  const { record, applied, manifest } = application;
  if (!applied) return undefined;
  const desired = { ...manifest, spec: applied.spec };
  const changes = changesOutsideSpec(applied, desired);
  if (changes.length === 0 || manifest.connection !== applied.connection) return undefined;
  const isSameSpec = pinned ? sameJson(pinned, applied.spec) : await hasStoredSpec(application, applied.spec);
  if (!isSameSpec) return undefined;
  return {
    ...planBase(record, manifest, []),
    type: 'update',
    changes,
    notes: [
      'This only changes the labels or the lifecycle. Apply again to make any changes at the vendor.',
      ...lifecycleNotes(application),
    ],
    desired,
    power: record.power,
  };
}

/**
 * Whether the manifest's spec is unchanged. The stored spec also holds values that the driver pinned, so the last
 * request is read to distinguish a pin from a field that the user has removed.
 */
async function hasStoredSpec(
  { runtime, manifest: { name, spec } }: Application,
  stored: Spec,
): Promise<boolean> {
  if (sameJson(spec, stored)) return true;
  if (!sameJson(withFallback(spec, stored), stored)) return false;
  const { operations } = runtime.store;
  for (const { id } of (await operations.history(name, OPERATIONS_SEARCHED)).filter(storedItsManifest)) {
    const { manifest, origin } = (await operations.get(id)) ?? {};
    if (sameJson(spec, (await readOptionalManifest(runtime, name, manifest))?.spec)) return true;
    // A repair or a rollout's `--set` resubmits the stored spec with its pins, so keep searching past those.
    if (origin?.via !== 'schedule' && origin?.via !== 'rollout') return false;
  }
  return false;
}

/** A create stores its manifest when it begins. */
export function storedItsManifest({ type, status, steps }: Operation): boolean {
  if (OPERATION_TYPES[type].creates)
    return steps.some((step) => step.phase === 'provision' && step.status !== 'skipped');
  const hadManifest = type === 'update' || type === 'upgrade' || type === 'import';
  return hadManifest && status === 'succeeded';
}

/** Whether the manifest turns off a guard. That must be possible even if the cluster is broken, gone or drifted. */
export function liftsGuard(applied: Manifest, manifest: Manifest): boolean {
  const guards = ['deletion_protection', 'read_only'] as const;
  return guards.some((guard) => applied.lifecycle[guard] && !manifest.lifecycle[guard]);
}

export function changesOutsideSpec(applied: Manifest | undefined, desired: Manifest): Change[] {
  if (!applied) return [];
  return diff({ ...applied, spec: undefined }, { ...desired, spec: undefined }, () => 'in-place');
}

export function lifecycleNotes({ runtime, record, applied, manifest }: Application): string[] {
  const approval = applied?.lifecycle.approval ? ['Changes to this cluster wait for approval.'] : [];
  const [kept, keep] = [applied, manifest].map((each) => each?.lifecycle.backup?.keep);
  const keepsFewer =
    applied?.lifecycle.backup && (keep === undefined ? kept !== undefined : keep < (kept ?? Infinity));
  const which = keep === undefined ? 'past their retention' : `beyond the newest ${keep}`;
  const backups = keepsFewer ? [`Scheduled backups ${which} will be deleted within a day.`] : [];
  return [...scheduleNotes(record, manifest, runtime.clock.now()), ...backups, ...approval];
}
