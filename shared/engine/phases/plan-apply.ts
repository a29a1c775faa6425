/** Planning under the lock, for the verbs that bring a manifest. */
import { upgradesOf } from '../drivers/upgrades.ts';
import { SlipwayError } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { OperationType } from '../../model/operation.ts';
import type { LockedRecord, StoredPlan } from '../../store/records.ts';
import { stalePlan } from '../operations/submit.ts';
import { planImport } from '../planning/import.ts';
import { planApply } from '../planning/apply.ts';
import { noteHealth } from '../checks/health.ts';
import { asStored, checkHealth } from '../checks/observation.ts';
import { upgradeTarget, type ApplyRequest, type Planned, type Poll } from '../planning/plan.ts';
import { confirmAbsence, noteObservation } from './session.ts';
import { conclude, storeDesired, type Run } from './run.ts';
import { withLaterExpiry } from '../scheduler/schedule.ts';
import { appliedManifest } from '../stored.ts';
import { begin, refuse } from './begin.ts';
import { mustWait } from './holding.ts';

export async function planApplying(
  run: Run,
  manifest: Manifest,
  request: ApplyRequest,
): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { name, open } = lease.record;
  const applied = await appliedManifest(runtime, lease.record);
  const planned = await planApply(runtime, lease.record, manifest, request, {
    flags: open.flags,
    digest: open.approval?.digest ?? request.digest,
    onPoll: (poll) => notePoll(run, poll, applied?.connection === manifest.connection),
  });
  if (typeof planned === 'number') return planned;

  const { steps, changes, digest, refusal, poll, power } = planned;
  const [type, plan] = [typeOf(planned), storedPlanOf(planned)];
  // Once approved, a plan that has changed is put to the approver again rather than refused.
  const expected = open.approval ? undefined : request.digest;
  if (expected !== undefined && expected !== digest) return refuse(run, type, plan, stalePlan(name));
  if (refusal !== undefined) return refuse(run, type, plan, new SlipwayError('refused', refusal));
  const stops = power === 'stopped' && poll?.observed?.power !== 'stopped';
  const beforeWindow = async (record: LockedRecord): Promise<void> =>
    (await postponeExpiry(run, applied, planned)).store(record);
  if (planned.type !== 'none' && (await mustWait(run, { type, plan, digest, stops, beforeWindow })))
    return undefined;

  // With no steps, only an edit of the labels or the lifecycle may succeed on a cluster that is not healthy.
  const isEdit = changes.some(({ path }) => !path.startsWith('spec.'));
  const isDone = async (found: Poll): Promise<boolean> =>
    steps.length === 0 &&
    !finishesUpgrade(lease.record, applied, planned) &&
    (isEdit || (await isHealthy(found)));
  if (!poll || (await isDone(poll))) return settleAtOnce(run, planned);
  return beginApply(run, planned, poll, applied);
}

export async function planImporting(run: Run, manifest: Manifest, vendorId: string): Promise<undefined> {
  const planned = await planImport(run.runtime, run.lease.record, manifest, vendorId);
  if (planned.refusal === undefined) return settleAtOnce(run, planned);
  return refuse(run, 'import', storedPlanOf(planned), new SlipwayError('refused', planned.refusal));
}

/** `isOwn`: the poll went through the stored connection. Otherwise it counts only once the plan is accepted. */
async function notePoll(
  run: Run,
  poll: Poll | { error: Error },
  isOwn: boolean,
): Promise<number | undefined> {
  const { runtime, lease } = run;
  if ('error' in poll) {
    if (isOwn)
      await lease.update((record) => noteHealth(record, 'unknown', poll.error.message, runtime.clock.now()));
    return undefined;
  }
  const { session, observed } = poll;
  const unconfirmed = await confirmAbsence(run, session, observed);
  if (unconfirmed === undefined && isOwn)
    await lease.update(await noteObservation(run, session, observed, asStored(session, lease.record)));
  return unconfirmed;
}

async function beginApply(
  run: Run,
  planned: Planned,
  poll: Poll,
  applied: Manifest | undefined,
): Promise<undefined> {
  const { runtime, lease } = run;
  const { name } = lease.record;
  const { session, observed } = poll;
  const put = (manifest: Manifest): Promise<string> => runtime.store.documents.put(name, manifest);

  const { manifest: kept, ref: stored, store } = await postponeExpiry(run, applied, planned);
  const running = kept && planned.type === 'upgrade' ? await runningManifest(poll, kept) : undefined;
  const upgrade = running && {
    target: upgradeTarget(planned.changes),
    stage: 'planned',
    from: sameJson(running, kept) ? undefined : await put(running),
  };
  const [desired, state] = await Promise.all([put(planned.desired), session.storeState()]);
  const creates = planned.steps.some(({ phase }) => phase === 'provision');

  return begin(run, typeOf(planned), storedPlanOf(planned), (record: LockedRecord) => {
    Object.assign(record, state);
    store(record);
    Object.assign(record.open, {
      desired,
      previous: observed && applied ? stored : undefined,
      power: planned.power,
      upgrade,
      finishesUpgrade: finishesUpgrade(record, applied, planned) || undefined,
      goneId: creates ? session.storedId : undefined,
    });
  });
}

/** Should the rest fail or be withdrawn, the cluster must not expire on a time that this manifest has put off. */
async function postponeExpiry(
  { runtime, lease }: Run,
  applied: Manifest | undefined,
  { desired: { lifecycle }, steps }: Planned,
): Promise<{ manifest?: Manifest; ref?: string; store: (record: LockedRecord) => void }> {
  // New protection puts it off too, but must not refuse the retry of this very plan.
  const protects = lifecycle.deletion_protection && !steps.some(({ destructive }) => destructive);
  const manifest = applied && {
    ...applied,
    lifecycle: withLaterExpiry(applied.lifecycle, { ...lifecycle, deletion_protection: protects }),
  };
  if (!manifest || sameJson(manifest, applied))
    return { manifest, ref: lease.record.manifest, store: () => undefined };
  const ref = await runtime.store.documents.put(lease.record.name, manifest);
  const store = (record: LockedRecord): void => {
    record.manifest = ref;
    record.open.hasPostponedExpiry = true;
  };
  return { manifest, ref, store };
}

/** The vendor got there, but no gate has passed it. Storing the new version is the commit. */
function finishesUpgrade(
  { state }: LockedRecord,
  applied: Manifest | undefined,
  { type, poll, desired }: Planned,
): boolean {
  if (state !== 'needs-attention' || type !== 'update' || !applied || !poll) return false;
  const { driver } = poll.session;
  return !sameJson(
    upgradesOf(driver).specAfter(applied.spec, desired.spec),
    upgradesOf(driver).specAfter(applied.spec, applied.spec),
  );
}

/** The vendor may have moved on from the stored version, and a rollback can only aim at what really ran. */
async function runningManifest({ session, observed }: Poll, applied: Manifest): Promise<Manifest> {
  const { driver, context, masking, kind } = session;
  const { previous } = context;
  if (!observed || !previous) return applied;
  const running = await session.call(
    () =>
      upgradesOf(driver).runningSpec?.({ ...context, previous, observed }) ??
      upgradesOf(driver).specAfter(previous, observed.spec),
  );
  if (sameJson(running, previous)) return applied;
  return {
    ...applied,
    spec: kind.spec.safeParse(masking.concealSpec(running, applied.spec)).data ?? applied.spec,
  };
}

/** There is nothing to do at the vendor, so the manifest is stored and the operation is over. */
async function settleAtOnce(run: Run, planned: Planned): Promise<undefined> {
  const { runtime, lease } = run;
  const { documents } = runtime.store;
  const { name } = lease.record;
  const { poll, power } = planned;
  const standard = poll && { spec: poll.session.context.spec, power };
  const note = poll && (await noteObservation(run, poll.session, poll.observed, standard));
  const [desired, plan, state] = await Promise.all([
    documents.put(name, planned.desired),
    documents.put(name, storedPlanOf(planned)),
    poll?.session.storeState(),
  ]);
  await lease.update((record) => {
    Object.assign(record.open, { type: typeOf(planned), plan });
    // Whoever cancelled meanwhile was told that nothing would change.
    if (record.open.cancelledBy !== undefined) return;
    note?.(record);
    Object.assign(record, state);
    Object.assign(record.open, { desired, power });
    storeDesired(record);
    const isSound = poll !== undefined && record.health?.status === 'healthy';
    record.open.isInSync = isSound && planned.type !== 'import';
    if (isSound) record.state = 'ready';
    else if (record.state === 'absent') record.state = 'failed';
    conclude(record, { status: 'succeeded' }, runtime.clock.now());
  });
}

async function isHealthy({ session, observed }: Poll): Promise<boolean> {
  return observed !== undefined && (await checkHealth(session, observed)).status === 'healthy';
}

function typeOf({ type }: Planned): OperationType {
  return type === 'none' ? 'update' : type;
}

function storedPlanOf({ poll, steps, changes, type, onCancel }: Planned): StoredPlan {
  const driverVersion = poll?.session.driver.version ?? 0;
  return { driverVersion, steps, changes, onCancel: type === 'upgrade' ? onCancel : undefined };
}
