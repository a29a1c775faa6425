/** The first phase: poll, plan under the lock, and refuse whatever must not run. */
import { upgradesOf } from '../drivers/upgrades.ts';
import { diff } from '../../model/diff.ts';
import { SlipwayError } from '../../model/errors.ts';
import { kindNamed, load } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Request, StoredPlan } from '../../store/records.ts';
import { guardRefusal } from '../policy/guards.ts';
import { asStored } from '../checks/observation.ts';
import { errandSteps, inPhase, planDigest, presentChanges, removalSteps } from '../planning/plan.ts';
import { confirmAbsence, noteObservation, openSession } from './session.ts';
import { conclude, enter, hasVault, letGo, type Run } from './run.ts';
import { appliedManifest, readManifest } from '../stored.ts';
import { requestOf } from '../queries/views.ts';
import { begin, refuse } from './begin.ts';
import { mustWait } from './holding.ts';
import { planApplying, planImporting } from './plan-apply.ts';

const NO_STEPS: StoredPlan = { driverVersion: 0, steps: [], changes: [] };

export async function planOperation(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { name, open } = lease.record;
  const { request, manifest, requestedBy } = await requestOf(runtime, open.id);
  const requested = (): Promise<Manifest> => readManifest(runtime, name, manifest ?? '{}');
  if (await hasRolloutEnded(run, requestedBy)) {
    await lease.update((record) => void (record.open.cancelledBy ??= requestedBy));
    return 0;
  }

  switch (request.verb) {
    case 'apply':
      return planApplying(run, await requested(), request);
    case 'import':
      return planImporting(run, await requested(), request.vendorId);
    case 'delete':
    case 'forget':
      return planRemoval(run);
    case 'stop':
    case 'start':
    case 'backup':
    case 'restore':
    case 'rotate':
      return planErrand(run, request);
    case 'rollback':
      return planRequestedRollback(run);
  }
}

/** A rollout that ends withdraws the operations that it knows of. This catches one that it was still starting. */
async function hasRolloutEnded({ runtime }: Run, requestedBy: string): Promise<boolean> {
  const [, id] = /^rollout:(.+)$/.exec(requestedBy) ?? [];
  return id !== undefined && (await runtime.store.rollouts.get(id))?.status !== 'running';
}

async function planRemoval(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { manifest, open } = lease.record;
  const applied = open.type === 'delete' ? await appliedManifest(runtime, lease.record) : undefined;
  if (!applied) return dropRecord(run);

  const session = await openSession(run, { desired: applied, previous: applied });
  const observed = await session.observeOwn();
  // The steps for a cluster that is there differ from those for one that is not, so one poll cannot choose.
  const unconfirmed = await confirmAbsence(run, session, observed);
  if (unconfirmed !== undefined) return unconfirmed;
  const steps = await session.call(() => removalSteps(session, observed));
  if (!observed && steps.length === 0) return dropRecord(run);

  await lease.update(await noteObservation(run, session, observed));
  const plan = {
    driverVersion: session.driver.version,
    steps: inPhase('teardown', session.concealSteps(steps)),
    changes: [],
  };
  if (await isHeld(run, plan)) return undefined;
  return begin(run, 'delete', plan, (record) =>
    Object.assign(record.open, { desired: manifest, previous: manifest }),
  );
}

async function dropRecord(run: Run): Promise<undefined> {
  if (await isHeld(run, NO_STEPS)) return;
  const deletesVault = await hasVault(run);
  await run.lease.update((record) => {
    // Whoever cancelled meanwhile was told that nothing would change.
    if (record.open.cancelledBy !== undefined) return;
    record.open.changed = record.manifest !== undefined;
    letGo(record, deletesVault);
    conclude(record, { status: 'succeeded' }, run.runtime.clock.now());
  });
}

/** Work on the cluster as it is stored: stopping, starting, or one of the kind's tasks. */
async function planErrand(run: Run, request: Request): Promise<number | undefined> {
  const { runtime, lease } = run;
  const {
    name,
    manifest,
    open: { type },
  } = lease.record;
  await lease.update(({ open }) => {
    Object.assign(open, { desired: manifest, previous: manifest });
    if (type === 'stop' || type === 'start') open.power = type === 'stop' ? 'stopped' : 'running';
  });
  const session = await openSession(run);
  const observed = await session.observeOwn();
  const unconfirmed = await confirmAbsence(run, session, observed);
  if (unconfirmed !== undefined) return unconfirmed;
  await lease.update(await noteObservation(run, session, observed, asStored(session, lease.record)));
  if (!observed) {
    throw new SlipwayError(
      'refused',
      `Cluster "${name}" does not exist at ${session.kind.title}. Apply its manifest to create it.`,
    );
  }

  const steps = session.concealSteps(await session.call(() => errandSteps(session, observed, request)));
  const plan = { driverVersion: session.driver.version, steps, changes: [] };
  const applied = await appliedManifest(runtime, lease.record);
  // A backup changes nothing in the cluster, so it is open to a read-only one.
  const refusal = applied && type !== 'backup' ? guardRefusal(applied, steps) : undefined;
  if (refusal !== undefined) return refuse(run, type, plan, new SlipwayError('refused', refusal));
  if (await isHeld(run, plan)) return undefined;
  return begin(run, type, plan, () => undefined);
}

/** Only the upgrade goes back. Edits made with it or since, and the lifecycle, stay as they are. */
async function planRequestedRollback(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { documents } = runtime.store;
  const { name, lastUpgrade } = lease.record;
  const applied = await appliedManifest(runtime, lease.record);
  if (!applied || !lastUpgrade)
    throw new SlipwayError('refused', `Cluster "${name}" has no upgrade to roll back.`);
  const driver = await load(kindNamed(runtime.kinds, applied.kind).driver);
  const side = async (ref: string): Promise<Manifest> => ({
    ...applied,
    spec: upgradesOf(driver).specAfter(applied.spec, (await readManifest(runtime, name, ref)).spec),
  });
  const [old, upgraded] = await Promise.all([side(lastUpgrade.from), side(lastUpgrade.to)]);
  const stored = { ...NO_STEPS, changes: presentChanges(diff(upgraded.spec, old.spec, () => 'upgrade')) };
  if (await isHeld(run, stored)) return;

  const [desired, previous, plan] = await Promise.all(
    [old, upgraded, stored].map((each) => documents.put(name, each)),
  );
  await lease.update((record) => {
    // Whoever cancelled meanwhile was told that nothing would change.
    if (record.open.cancelledBy !== undefined) return;
    Object.assign(record.open, { desired, previous, plan, rollingBack: true });
    enter(record, 'plan-rollback', runtime.clock.now());
  });
}

function isHeld(run: Run, plan: StoredPlan): Promise<boolean> {
  const { type } = run.lease.record.open;
  return mustWait(run, { type, plan, digest: planDigest(run.lease.record, type, plan.steps) });
}
