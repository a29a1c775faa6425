/** The first phase: look, plan under the lock, and refuse whatever must not run. */
import { SlipwayError } from '../../model/errors.ts';
import { loadKind } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { OperationType } from '../../model/operation.ts';
import { FORWARD_PHASES } from '../../model/phases.ts';
import type { Step } from '../../model/plan.ts';
import type { LockedRecord, Request, StoredPlan } from '../../store/records.ts';
import { MACHINE_FOR, stalePlan, startOrLeaveToTick } from '../admission.ts';
import { planImport } from '../adoption.ts';
import type { DriverSession, Observed } from '../driver-session.ts';
import { passToNewExecution } from '../executions.ts';
import {
  errandSteps,
  inPhase,
  planApply,
  planDigest,
  upgradeTarget,
  type ApplyRequest,
  type Planned,
} from '../planning.ts';
import {
  conclude,
  emptyVault,
  enter,
  enterNextPhase,
  letGo,
  noteSighting,
  openSession,
  storeDesired,
  type Run,
} from '../run.ts';
import { appliedManifest, readManifest } from '../stored.ts';
import { requestOf } from '../views.ts';
import { mustWait } from './holding.ts';

const NO_STEPS: StoredPlan = { driverVersion: 0, steps: [], changes: [] };

type Edit = (record: LockedRecord) => void;

export async function planOperation(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { name, open } = lease.record;
  const { request, manifest } = await requestOf(runtime, open.id);
  const requested = (): Promise<Manifest> => readManifest(runtime, name, manifest ?? '{}');

  switch (request.verb) {
    case 'apply':
      return planApplying(run, await requested(), request);
    case 'import':
      return settleAtOnce(
        run,
        accepted(await planImport(runtime, lease.record, await requested(), request.vendorId)),
      );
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

async function planApplying(run: Run, manifest: Manifest, request: ApplyRequest): Promise<undefined> {
  const { runtime, lease } = run;
  const { record } = lease;
  const planned = await planApply(runtime, record, manifest, request, record.open.flags);
  // Once approved, a plan that has changed is put to the approver again rather than refused.
  const expected = record.open.approval ? undefined : request.digest;
  if (expected !== undefined && expected !== planned.digest) throw stalePlan(record.name);
  const { type, session, observed, steps, changes, power } = accepted(planned);
  const plan = { driverVersion: session.driver.version, steps, changes };
  if (type !== 'none' && (await mustWait(run, { type, plan, digest: planned.digest }))) return undefined;
  // With no steps, only an edit of the labels or the lifecycle may succeed on a cluster that is not healthy.
  const isEdit = changes.some(({ path }) => !path.startsWith('spec.'));
  if (steps.length === 0 && (isEdit || (await isHealthy(planned)))) return settleAtOnce(run, planned);

  const [desired, memory, sighting] = await Promise.all([
    runtime.store.documents.put(record.name, planned.desired),
    storeMemory(run, planned),
    noteSighting(run, session, observed),
  ]);
  const previous = observed && record.state !== 'absent' ? record.manifest : undefined;
  const upgrade =
    type === 'upgrade' ? ({ target: upgradeTarget(changes), stage: 'planned' } as const) : undefined;
  return begin(run, type === 'none' ? 'update' : type, plan, (draft) => {
    sighting(draft);
    draft.memory = memory;
    Object.assign(draft.open, { desired, previous, power, upgrade });
  });
}

/** There is nothing to do at the vendor, so the manifest is stored and the operation is over. */
async function settleAtOnce(run: Run, planned: Planned): Promise<undefined> {
  const { runtime, lease } = run;
  const { documents } = runtime.store;
  const { name } = lease.record;
  const { session, observed, changes, power } = planned;
  const isSound = !planned.leavesVendorAlone && (await isHealthy(planned));
  const [desired, plan, memory, sighting] = await Promise.all([
    documents.put(name, planned.desired),
    documents.put(name, { driverVersion: session.driver.version, steps: [], changes }),
    storeMemory(run, planned),
    noteSighting(run, session, observed),
  ]);
  await lease.update((record) => {
    sighting(record);
    record.memory = memory;
    Object.assign(record.open, {
      type: planned.type === 'import' ? 'import' : 'update',
      desired,
      plan,
      power,
    });
    storeDesired(record);
    record.open.isInSync = isSound && planned.type !== 'import';
    if (isSound) record.state = 'ready';
    else if (record.state === 'absent') record.state = 'failed';
    conclude(record, { status: 'succeeded' }, runtime.clock.now());
  });
}

async function planRemoval(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { manifest, open } = lease.record;
  const applied = open.type === 'delete' ? await appliedManifest(runtime, lease.record) : undefined;
  const session = applied && (await openSession(run, { desired: applied, previous: applied }));
  const observed = await session?.observeOwn();
  const steps = session ? await session.call(() => removalSteps(session, observed)) : [];
  if (session && (observed || steps.length > 0)) {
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
  if (await isHeld(run, NO_STEPS)) return undefined;
  await emptyVault(run);
  await lease.update((record) => {
    record.open.changed = manifest !== undefined;
    letGo(record);
    conclude(record, { status: 'succeeded' }, runtime.clock.now());
  });
  return undefined;
}

function removalSteps({ driver, context }: DriverSession, observed: Observed | undefined): Step[] {
  return observed ? driver.planDelete({ ...context, observed }) : (driver.planLeftovers?.(context) ?? []);
}

/** Work on the cluster as it is stored: stopping, starting, or one of the kind's tasks. */
async function planErrand(run: Run, request: Request): Promise<undefined> {
  const { lease } = run;
  const { name, manifest } = lease.record;
  await lease.update(({ open }) => {
    Object.assign(open, { desired: manifest, previous: manifest });
    if (open.type === 'stop' || open.type === 'start')
      open.power = open.type === 'stop' ? 'stopped' : 'running';
  });
  const session = await openSession(run);
  const observed = await session.observeOwn();
  const sighting = await noteSighting(run, session, observed);
  if (!observed) {
    await lease.update(sighting);
    throw new SlipwayError(
      'refused',
      `Cluster "${name}" does not exist at ${session.kind.title}. Apply its manifest to create it.`,
    );
  }
  const steps = await session.call(() => errandSteps(session, observed, request));
  const plan = {
    driverVersion: session.driver.version,
    steps: session.concealSteps(steps),
    changes: [],
  };
  if (await isHeld(run, plan)) return undefined;
  return begin(run, lease.record.open.type, plan, sighting);
}

/** Only the upgrade goes back. Edits made with it or since, and the lifecycle, stay as they are. */
async function planRequestedRollback(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { name, lastUpgrade } = lease.record;
  const applied = await appliedManifest(runtime, lease.record);
  if (!applied || !lastUpgrade)
    throw new SlipwayError('refused', `Cluster "${name}" has no upgrade to roll back.`);
  if (await isHeld(run, NO_STEPS)) return;
  const driver = await (await loadKind(runtime.kinds, applied.kind)).loadDriver();
  const [desired, previous] = await Promise.all(
    [lastUpgrade.from, lastUpgrade.to].map(async (ref) => {
      const { spec } = await readManifest(runtime, name, ref);
      return runtime.store.documents.put(name, { ...applied, spec: driver.upgradedSpec(applied.spec, spec) });
    }),
  );
  await lease.update((record) => {
    // A cancel that came in meanwhile was accepted, and has to be honoured.
    if (record.open.cancelledBy !== undefined) return;
    Object.assign(record.open, { desired, previous, rollingBack: true });
    enter(record, 'plan-rollback', runtime.clock.now());
  });
}

/** Stores the plan and moves to its first step, in another machine if the plan turned out to be that one's. */
async function begin(
  { runtime, lease }: Run,
  type: OperationType,
  stored: StoredPlan,
  edit: Edit,
): Promise<undefined> {
  const machine = MACHINE_FOR[type];
  assertInPhaseOrder(stored.steps, FORWARD_PHASES[machine]);
  const plan = await runtime.store.documents.put(lease.record.name, stored);
  const handsOver = machine !== lease.record.open.machine;
  await lease.update((record) => {
    edit(record);
    Object.assign(record.open, { type, plan });
    if (handsOver) passToNewExecution(record, machine);
    enterNextPhase(record, stored.steps, runtime.clock.now());
  });
  if (handsOver) await startOrLeaveToTick(runtime, lease.record);
}

function isHeld(run: Run, plan: StoredPlan): Promise<boolean> {
  const { type } = run.lease.record.open;
  return mustWait(run, { type, plan, digest: planDigest(run.lease.record, type, plan.steps) });
}

async function isHealthy({ session, observed, power }: Planned): Promise<boolean> {
  const health =
    observed && (await session.call(() => session.driver.health({ ...session.context, power, observed })));
  return health?.status === 'done';
}

function accepted(planned: Planned): Planned {
  if (planned.refusal !== undefined) throw new SlipwayError('refused', planned.refusal);
  return planned;
}

function storeMemory({ runtime, lease }: Run, { session }: Planned): Promise<string> {
  return runtime.store.documents.put(
    lease.record.name,
    session.masking.conceal(session.context.memory as object),
  );
}

function assertInPhaseOrder(steps: Step[], phases: readonly string[]): void {
  const positions = steps.map(({ phase }) => phases.indexOf(phase));
  const stray = steps[positions.findIndex((position, index) => position < (positions[index - 1] ?? 0))];
  if (stray)
    throw new SlipwayError('internal', `The driver planned "${stray.title}" out of the order of phases.`);
}
