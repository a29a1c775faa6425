/** The first phase: poll, plan under the lock, and refuse whatever must not run. */
import { diff } from '../../model/diff.ts';
import type { Power } from '../../model/driver.ts';
import { sameJson } from '../../model/json.ts';
import { kindNamed } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Step } from '../../model/plan.ts';
import type { StoredPlan } from '../../store/records.ts';
import { asStored } from '../checks/observation.ts';
import { loadDriver } from '../drivers/results.ts';
import type { DriverSession } from '../drivers/session.ts';
import { refused } from '../errors.ts';
import { inPhase, planDigest, presentChanges, removalSteps, taskSteps } from '../planning/plan.ts';
import { guardRefusal } from '../policy/guards.ts';
import type { Proposed } from '../policy/waiting.ts';
import { appliedManifest, NO_PLAN, noSuchCluster, readManifest, requestOf } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { keepLogs } from './logs.ts';
import { planApplying, planImporting } from './plan-apply.ts';
import { begin, holdIfNeeded, refuse, storeProposal, type PlanningRun } from './proposal.ts';
import { eventOfPoll, hasVault, pollCluster, sessionOf, type Run } from './session.ts';

export async function planOperation({ runtime, lease }: Run): Promise<number | undefined> {
  const { name, open } = lease.record;
  const run = { runtime, lease, request: await requestOf(runtime, open.id) };
  const { request, manifest, origin, requestedBy } = run.request;
  const requested = (): Promise<Manifest> => readManifest(runtime, name, manifest ?? '{}');
  // A rollout that ends withdraws the operations that it knows of. This catches one that it was still starting.
  // The rollback of a cluster that failed its soak outlives the rollout that it halts.
  const rollout = origin.via === 'rollout' && request.verb !== 'rollback' ? origin.rollout : undefined;
  if (rollout !== undefined && (await runtime.store.rollouts.get(rollout))?.status !== 'running') {
    await lease.apply({ type: 'cancelRequested', by: requestedBy });
    return 0;
  }

  switch (request.verb) {
    case 'apply':
      return planApplying(run, await requested(), request);
    case 'import':
      return planImporting(run, await requested(), request.vendorId);
    case 'delete':
      return planDelete(run);
    case 'forget':
      return dropRecord(run);
    case 'rollback':
      return planRequestedRollback(run, request.because);
    default:
      return planTask(run);
  }
}

async function planDelete(run: PlanningRun): Promise<number | undefined> {
  const applied = await appliedManifest(run.runtime, run.lease.record);
  if (!applied) return dropRecord(run);

  const session = await sessionOf(run, { desired: applied, previous: applied });
  // The steps for a cluster that is there differ from those for one that is not, so one poll cannot choose.
  const poll = await pollCluster(run, session);
  if (typeof poll === 'number') return poll;
  const steps = await session.call(() => removalSteps(poll));
  if (!poll.observed && steps.length === 0) return dropRecord(run);

  await run.lease.apply(await eventOfPoll(run, poll));
  return beginOnStored(run, proposeSteps(run, session, inPhase('teardown', steps)), session.context.power);
}

async function dropRecord(run: PlanningRun): Promise<undefined> {
  if ((await holdIfNeeded(run, propose(run, NO_PLAN))).isHeld) return;
  await run.lease.apply({ type: 'dropped', deletesVault: await hasVault(run) });
}

/** Work on the cluster as it is stored: stopping, starting, or one of the kind's tasks. */
async function planTask(run: PlanningRun): Promise<number | undefined> {
  const { runtime, lease, request } = run;
  const { name, open } = lease.record;
  const { power, isHarmless } = OPERATION_TYPES[open.type];
  const applied = await appliedManifest(runtime, lease.record);
  if (!applied) throw noSuchCluster(name);
  const session = await sessionOf(run, { desired: applied, previous: applied }, power);
  const poll = await pollCluster(run, session);
  if (typeof poll === 'number') return poll;
  await lease.apply(await eventOfPoll(run, poll, asStored(session, lease.record)));
  if (!poll.observed)
    throw refused(
      `Cluster "${name}" does not exist at ${session.kind.title}. Apply its manifest to create it.`,
    );

  const proposed = proposeSteps(run, session, await session.call(() => taskSteps(poll, request.request)));
  const refusal = isHarmless ? undefined : guardRefusal(applied, proposed.plan.steps);
  if (refusal !== undefined) return refuse(run, proposed, refused(refusal));
  return beginOnStored(run, proposed, session.context.power);
}

/** Only the upgrade goes back. Other edits made with it or since, and the lifecycle, stay as they are. */
async function planRequestedRollback(run: PlanningRun, because: string | undefined): Promise<undefined> {
  const { runtime, lease } = run;
  const { name, state, lastUpgrade } = lease.record;
  const applied = await appliedManifest(runtime, lease.record);
  if (!applied || !lastUpgrade) throw refused(`Cluster "${name}" has no upgrade to roll back.`);
  const upgrades = (await loadDriver(kindNamed(runtime.kinds, applied.kind))).upgrade;
  const [from, to] = await Promise.all([
    readManifest(runtime, name, lastUpgrade.from),
    readManifest(runtime, name, lastUpgrade.to),
  ]);
  const old = { ...applied, spec: upgrades.specAfter(applied.spec, from.spec, to.spec) };
  const upgraded = { ...applied, spec: upgrades.specAfter(applied.spec, to.spec, from.spec) };
  // An unfinished upgrade has not stored its checks, and one of them may be what stopped it.
  const { checks } = (state === 'needs-attention' ? to : applied).lifecycle.upgrade;
  const lifecycle = { ...applied.lifecycle, upgrade: { ...applied.lifecycle.upgrade, checks } };
  // A field that goes back takes with it any edit that was made to it since.
  const isCommitted = state !== 'needs-attention' && !sameJson(applied.spec, old.spec);
  const changes = presentChanges(diff((isCommitted ? applied : upgraded).spec, old.spec, () => 'upgrade'));
  const proposed = propose(run, { ...NO_PLAN, changes });
  if ((await holdIfNeeded(run, proposed)).isHeld) return;

  const { documents } = runtime.store;
  const [desired, previous, proposal] = await Promise.all([
    documents.put(name, old),
    documents.put(name, { ...upgraded, lifecycle }),
    storeProposal(run, proposed),
    keepLogs(
      run,
      'failure',
      because === undefined ? [] : [{ source: 'Why its rollout asked for it', text: because }],
    ),
  ]);
  await lease.apply({ type: 'rollbackRequested', proposal, goal: { desired, previous, because } });
}

function propose({ lease: { record } }: Run, plan: StoredPlan): Proposed {
  const { type } = record.open;
  return { type, plan, digest: planDigest(record, type, plan.steps) };
}

function proposeSteps(run: Run, session: DriverSession, steps: Step[]): Proposed {
  const driverVersion = session.driver.version;
  return propose(run, { driverVersion, steps: session.concealSteps(steps), changes: [] });
}

/** Begins an operation that leaves the stored manifest as it is. */
async function beginOnStored(run: PlanningRun, proposed: Proposed, power: Power): Promise<undefined> {
  const { isHeld, windowClosesAt } = await holdIfNeeded(run, proposed);
  const { manifest = '{}' } = run.lease.record;
  const goal = { desired: manifest, previous: manifest, windowClosesAt };
  if (!isHeld) await begin(run, proposed, { goal, power });
}
