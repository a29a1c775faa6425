/** Planning under the lock, for the verbs that bring a manifest. */
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { DocumentRef } from '../../store/documents.ts';
import type { Goal, Hops } from '../../store/open-operation.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { asStored, checkHealth } from '../checks/observation.ts';
import { type Poll, type Present } from '../drivers/session.ts';
import { refused } from '../errors.ts';
import { planApply } from '../planning/apply.ts';
import { planImport } from '../planning/import.ts';
import { addedDestruction, upgradeTarget, type ApplyRequest, type Planned } from '../planning/plan.ts';
import { stalePlan } from '../policy/guards.ts';
import type { Proposed } from '../policy/waiting.ts';
import { withExpiryPostponed } from '../scheduler/schedule.ts';
import { appliedManifest, readStoredPlan } from '../stored.ts';
import { firstCheckpoint } from './checkpoint.ts';
import { asReviewed, begin, holdIfNeeded, refuse, storeProposal, type PlanningRun } from './proposal.ts';
import { confirmAbsence, eventOfPoll, type Run } from './session.ts';

export async function planApplying(
  run: PlanningRun,
  manifest: Manifest,
  request: ApplyRequest,
): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { name, open } = lease.record;
  const applied = await appliedManifest(runtime, lease.record);
  const agreed = open.approval?.digest ?? request.digest;
  const underWay = open.hops?.committed.length ? open.hops : undefined;
  const asked = underWay ? { ...request, mustExist: true } : request;
  const planned = await planApply(
    { runtime, record: lease.record, applied, manifest, request: asked, flags: open.flags, digest: agreed },
    (poll) => notePoll(run, poll, applied?.connection === manifest.connection),
  );
  if (typeof planned === 'number') return planned;

  const { steps, changes, digest, refusal, poll } = planned;
  // What was agreed for the first hop holds for the whole way.
  const proposed = await asReviewed(run, { ...propose(planned), digest: underWay?.digest ?? digest });
  // Once approved, a plan that has changed is put to the approver again rather than refused.
  const expected = open.approval ? undefined : request.digest;
  if (expected !== undefined && expected !== proposed.digest) return refuse(run, proposed, stalePlan(name));
  const why = refusal ?? (underWay && (await whyNotAsAgreed(run, underWay, planned)));
  if (why !== undefined) return refuse(run, proposed, refused(why));

  const postponed = applied && withExpiryPostponed(applied, planned.desired, steps);
  const postponeExpiry = async (): Promise<DocumentRef | undefined> =>
    postponed && !sameJson(postponed, applied) ? put(run, postponed) : undefined;
  const clearance = planned.type === 'none' ? undefined : await holdIfNeeded(run, proposed, postponeExpiry);
  if (clearance?.isHeld) return undefined;

  // With no steps, only an edit of the labels or the lifecycle may succeed on a cluster that is not healthy.
  const isEdit = changes.some(({ path }) => !path.startsWith('spec.'));
  const finishesUpgrade = isFinishingUpgrade(lease.record, applied, planned);
  const needsGate = finishesUpgrade || planned.finishesHop;
  if (!poll || (steps.length === 0 && !needsGate && (isEdit || (await isHealthy(poll)))))
    return accept(run, planned);

  const { session, observed } = poll;
  const [desired, saved, laterExpiry] = await Promise.all([
    put(run, planned.desired),
    session.storeState(),
    postponeExpiry(),
  ]);
  const goal: Goal = {
    desired,
    previous: observed && applied ? (laterExpiry ?? lease.record.manifest) : undefined,
    upgrade: postponed && planned.type === 'upgrade' ? await upgradeOf(run, planned, postponed) : undefined,
    finishesUpgrade: finishesUpgrade || undefined,
    goneId: steps.some(({ phase }) => phase === 'provision') ? session.storedId : undefined,
    windowClosesAt: clearance?.windowClosesAt,
  };
  const checkpoint = goal.upgrade && !planned.finishesHop ? firstCheckpoint(session, applied) : undefined;
  return begin(run, proposed, { goal, checkpoint, power: planned.power, saved, laterExpiry });
}

/** A later hop is planned from a later poll, and may do no more harm than the plan that was previewed. */
async function whyNotAsAgreed(
  { runtime, lease }: Run,
  agreed: Hops,
  { hops = [], steps }: Planned,
): Promise<string | undefined> {
  const stray = hops.find(
    (version) => !agreed.versions.includes(version) || agreed.committed.includes(version),
  );
  if (stray !== undefined) return `The way now leads through ${stray}, which is not what was planned.`;
  const previewed = await readStoredPlan(runtime, lease.record.name, agreed.plan);
  const added = addedDestruction(previewed.steps, steps);
  return (
    added &&
    `The cluster has changed since the first hop, and its plan now adds a destructive step: "${added.title}".`
  );
}

export async function planImporting(
  run: PlanningRun,
  manifest: Manifest,
  vendorId: string,
): Promise<undefined> {
  const planned = await planImport(run.runtime, run.lease.record, manifest, vendorId);
  if (planned.refusal === undefined) return accept(run, planned);
  return refuse(run, propose(planned), refused(planned.refusal));
}

/** `isOwn`: the poll went through the stored connection. Otherwise it counts only once the plan is accepted. */
async function notePoll(run: Run, poll: Poll | Error, isOwn: boolean): Promise<number | undefined> {
  const { lease } = run;
  if (poll instanceof Error) return lease.apply(isOwn && { type: 'pollFailed', reason: poll.message });
  const wait = await confirmAbsence(run, poll);
  if (wait === undefined && isOwn)
    await lease.apply(await eventOfPoll(run, poll, asStored(poll.session, lease.record)));
  return wait;
}

/** There is nothing to do at the vendor, so the manifest is stored and the operation is over. */
async function accept(run: PlanningRun, planned: Planned): Promise<undefined> {
  const { poll, power } = planned;
  const event = poll && (await eventOfPoll(run, poll, { spec: poll.session.context.spec, power }));
  const [desired, proposal, saved] = await Promise.all([
    put(run, planned.desired),
    storeProposal(run, propose(planned)),
    poll?.session.storeState(),
  ]);
  await run.lease.apply({ type: 'accepted', proposal, desired, power, saved, poll: event });
}

/** The vendor got there, but no gate has passed it. Storing the new version is the commit. */
function isFinishingUpgrade(
  { state }: ClusterRecord,
  applied: Manifest | undefined,
  { type, poll, desired }: Planned,
): boolean {
  if (state !== 'needs-attention' || type !== 'update' || !applied || !poll) return false;
  const specAfter = ({ spec }: Manifest): unknown =>
    poll.session.driver.upgrade.specAfter(applied.spec, spec);
  return !sameJson(specAfter(desired), specAfter(applied));
}

async function upgradeOf(
  run: PlanningRun,
  { changes, poll, finishesHop }: Planned,
  applied: Manifest,
): Promise<Goal['upgrade']> {
  const upgrade = { target: upgradeTarget(changes), stage: 'planned' } as const;
  // What runs now is the hop itself, so the way back leads to what ran before that.
  if (finishesHop) return { ...upgrade, from: run.lease.record.lastUpgrade?.from };
  const running = poll?.observed ? await runningManifest(poll, applied) : applied;
  const from = sameJson(running, applied) ? undefined : await put(run, running);
  return { ...upgrade, from };
}

/** The vendor may have moved on from the stored version, and a rollback can only aim at what really ran. */
async function runningManifest({ session, observed }: Present, applied: Manifest): Promise<Manifest> {
  const { driver, context, masking, kind } = session;
  const { previous } = context;
  if (!previous) return applied;
  const running = await session.call(
    () =>
      driver.upgrade.runningSpec?.({ ...context, previous, observed }) ??
      driver.upgrade.specAfter(previous, observed.spec),
  );
  if (sameJson(running, previous)) return applied;
  const spec = kind.spec.safeParse(masking.concealSpec(running, applied.spec)).data;
  return { ...applied, spec: spec ?? applied.spec };
}

async function isHealthy(poll: Poll): Promise<boolean> {
  return poll.observed !== undefined && (await checkHealth(poll)).status === 'healthy';
}

function propose({ type, poll, steps, changes, onCancel, digest, hops, power }: Planned): Proposed {
  const driverVersion = poll?.session.driver.version ?? 0;
  return {
    type: type === 'none' ? 'update' : type,
    plan: { driverVersion, steps, changes, onCancel: type === 'upgrade' ? onCancel : undefined },
    digest,
    hops,
    stops: power === 'stopped' && poll?.observed?.power !== 'stopped',
  };
}

/** Most often it is the manifest that was asked for, which is stored already. */
function put({ runtime, lease, request }: PlanningRun, manifest: Manifest): Promise<DocumentRef> {
  return runtime.store.documents.put(lease.record.name, manifest, request.manifest);
}
