/** Which requests a cluster allows. The stored lifecycle decides, so a manifest cannot lift its own guard. */
import { isoTime } from '../../model/clock.ts';
import { SlipwayError } from '../../model/errors.ts';
import { kindNamed } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Change, Step } from '../../model/plan.ts';
import { taskSchema, type Flags } from '../../model/services.ts';
import {
  isRunning,
  type ClusterRecord,
  type LockedRecord,
  type Request,
  type WaitingRecord,
} from '../../store/records.ts';
import { refused } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, noSuchCluster, readOptionalManifest } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';

/** Makes the checks that need no poll of the vendor, and throws if the request is refused. */
export async function assertAdmissible(
  runtime: Runtime,
  record: ClusterRecord,
  request: Request,
  manifest: Manifest | undefined,
  flags?: Flags,
): Promise<void> {
  const applied = await appliedManifest(runtime, record);
  if (!applied) {
    const isRepeatedRemoval = record.revision > 0 && (request.verb === 'delete' || request.verb === 'forget');
    if (manifest || isRepeatedRemoval) return;
    throw noSuchCluster(record.name);
  }
  const refusal =
    refusalOf(runtime, record, applied, request, manifest) ??
    (flags?.restoreBackup ? protectionRefusal(applied) : undefined);
  if (refusal !== undefined) throw refused(refusal);
}

export function assertUnlocked(record: ClusterRecord): void {
  const { name, open, aside } = record;
  if (!open) return;
  const state = `${open.type}${open.waiting ? `, waiting for its ${open.waiting.for}` : ''}`;
  const cancel = open.rollingBack
    ? ''
    : `, or stop it with \`slipway cancel ${name}${aside ? ` --operation ${open.id}` : ''}\``;
  const advice = open.waiting
    ? waysPast(name)
    : `Follow it with \`slipway wait ${aside ? open.id : name}\`${cancel}.`;
  throw new SlipwayError(
    'locked',
    `Cluster "${name}" is locked by operation ${open.id} (${state}). ${advice}`,
    {
      operation: open.id,
    },
  );
}

/** For what only reads, and so can go on while a change waits. */
export function assertNotRunning(record: ClusterRecord): void {
  if (isRunning(record)) assertUnlocked(record);
}

export function waysPast(name: string): string {
  return `Withdraw it with \`slipway cancel ${name}\`, or put an urgent change in its place with \`slipway apply --supersede\`.`;
}

/** "the upgrade in operation op-1, which is waiting for approval". */
export function describeWaiting({ open: { id, type, waiting } }: WaitingRecord): string {
  const what = waiting.until === undefined ? waiting.for : `its window at ${isoTime(waiting.until)}`;
  return `the ${type} in operation ${id}, which is waiting for ${what}`;
}

export function assertWaitingPlanIs(
  { name, open }: LockedRecord,
  digest: string,
  verb: 'approve' | 'reject',
): void {
  if (digest === open.waiting?.digest) return;
  throw new SlipwayError(
    'stale-plan',
    `The plan that is waiting is not the one you saw. Review it again with \`slipway ${verb} ${name}\`.`,
  );
}

export function stalePlan(name: string): SlipwayError {
  return new SlipwayError(
    'stale-plan',
    `The plan is stale: cluster "${name}" has changed since it was made. Nothing was changed. Plan again.`,
  );
}

/** An owner on another connection may be another team's, and is not named. */
export async function alreadyManaged(
  runtime: Runtime,
  { connection }: Manifest,
  vendorId: string,
  owner: string,
): Promise<SlipwayError> {
  const theirs = await readOptionalManifest(
    runtime,
    owner,
    (await runtime.store.clusters.get(owner))?.manifest,
  );
  const as = theirs?.connection === connection ? `as "${owner}"` : 'through another connection';
  return refused(`Slipway already manages "${vendorId}", ${as}.`);
}

/** Guards apply to what the steps do, whichever command or field produced them. */
export function guardRefusal(applied: Manifest, steps: Step[]): string | undefined {
  const readOnly = steps.length > 0 ? readOnlyRefusal(applied) : undefined;
  const destructive = steps.find((step) => step.destructive);
  const protection = destructive && protectionRefusal(applied);
  return readOnly ?? (protection && `"${destructive?.title}" is destructive. ${protection}`);
}

function readOnlyRefusal({ name, lifecycle }: Manifest): string | undefined {
  if (!lifecycle.read_only) return undefined;
  return `Cluster "${name}" is read-only. First apply its manifest with lifecycle.read_only: false and no other change.`;
}

export function protectionRefusal({ name, lifecycle }: Manifest): string | undefined {
  if (!lifecycle.deletion_protection) return undefined;
  return `Cluster "${name}" has deletion protection. First apply its manifest with lifecycle.deletion_protection: false.`;
}

/**
 * A repair never replaces, deletes or changes a version. After an upgrade outside Slipway, that would be a downgrade.
 */
export function whyNotRepairable(steps: Step[], changes: Change[]): string | undefined {
  const step = steps.find(({ phase, destructive }) => destructive || phase !== 'configure');
  const change = changes.find(({ effect }) => effect !== 'in-place' && effect !== 'restart');
  const what = change ? `the ${change.effect} of ${change.path}` : step && `"${step.title}"`;
  return what && `Not repaired automatically: it would need ${what}.`;
}

function refusalOf(
  { kinds }: Runtime,
  { name, lastUpgrade }: ClusterRecord,
  applied: Manifest,
  { verb }: Request,
  manifest: Manifest | undefined,
): string | undefined {
  if (verb === 'apply') {
    if (manifest?.kind === applied.kind) return undefined;
    return `Cluster "${name}" is of kind ${applied.kind}, which cannot change. Use another name, or delete it first.`;
  }
  if (verb === 'import')
    return `Slipway already manages a cluster named "${name}". Use another name, or \`slipway forget ${name}\` first.`;
  if (verb === 'rollback' && !lastUpgrade) return `Cluster "${name}" has no upgrade to roll back.`;

  const { power, guards = [] } = OPERATION_TYPES[verb];
  const task = taskSchema.safeParse(verb).data;
  if (power && !kindNamed(kinds, applied.kind).requestedPower)
    return `A cluster of kind ${applied.kind} cannot be stopped or started.`;
  if (task && !kindNamed(kinds, applied.kind).tasks?.includes(task))
    return `\`slipway ${task}\` is not supported for clusters of kind ${applied.kind}.`;
  const refusals = { read_only: readOnlyRefusal(applied), deletion_protection: protectionRefusal(applied) };
  return guards.map((guard) => refusals[guard]).find((refusal) => refusal !== undefined);
}
