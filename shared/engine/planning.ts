/** Plans a manifest. A preview and a run both come through here, which is why their digests agree. */
import { diff } from '../model/diff.ts';
import { digestOf } from '../model/digest.ts';
import type { DriverPlan, Power } from '../model/driver.ts';
import { shorten, SlipwayError } from '../model/errors.ts';
import { taskSchema, type Flags } from '../model/facilities.ts';
import { mapStrings, sameJson, withFallback } from '../model/json.ts';
import { loadKind } from '../model/kind.ts';
import type { Manifest } from '../model/manifest.ts';
import type { StepPhase } from '../model/phases.ts';
import type { Change, Plan, PlanType, Step } from '../model/plan.ts';
import type { ClusterRecord, Request } from '../store/records.ts';
import { DriverSession, type Observed } from './driver-session.ts';
import { protectionRefusal, readOnlyRefusal, whyNotRepairable } from './guards.ts';
import type { Runtime } from './runtime.ts';
import { scheduleNotes } from './schedule/agenda.ts';
import { appliedManifest, readMapping } from './stored.ts';

export type ApplyRequest = Extract<Request, { verb: 'apply' }>;

/** A plan with all that running it takes. Nothing in it holds a secret. */
export interface Planned extends Plan {
  readonly steps: Step[];
  /** The manifest to store, with what the driver pinned. */
  readonly desired: Manifest;
  readonly power: Power;
  /** The vendor may differ from the spec, and this plan does nothing about it. */
  readonly leavesVendorAlone?: boolean;
  readonly session: DriverSession;
  readonly observed: Observed | undefined;
}

const VALUE_LIMIT = 2000;

export async function planApply(
  runtime: Runtime,
  record: ClusterRecord,
  manifest: Manifest,
  request: ApplyRequest,
  flags: Flags | undefined,
): Promise<Planned> {
  const applied = await appliedManifest(runtime, record);
  const requestedPower = (await loadKind(runtime.kinds, manifest.kind)).requestedPower?.(manifest.spec);
  const session = await DriverSession.open(runtime, {
    manifest,
    previous: applied,
    marker: record.marker,
    flags,
    power: (request.repair ? undefined : requestedPower) ?? record.power,
    memory: await readMapping(runtime, record.name, record.memory),
  });
  const observed = await session.observe();
  if (!observed && applied) assertSameAccount(record, applied, manifest);
  if (!observed) await session.call(() => session.driver.checkCreation?.(session.context));

  const { replaces, ...found } = await session.call(() => planSteps(session, observed));
  const startsAfresh = replaces || !observed;
  const desired = { ...manifest, spec: withFallback(manifest.spec, session.masking.conceal(found.pins)) };
  const power = startsAfresh ? 'running' : session.context.power;
  const steps = session.concealSteps(found.steps);
  const specChanges = observed
    ? session.masking.concealChanges(found.changes, applied?.spec)
    : diff(undefined, desired.spec, () => 'in-place');

  const isSettled = record.state === 'ready' && power === record.power && sameJson(desired, applied);
  const plan = {
    name: record.name,
    kind: manifest.kind,
    type: replaces ? 'replace' : typeOf(steps, observed, isSettled),
    steps,
    changes: [...presentChanges(specChanges), ...changesOutsideSpec(applied, desired)],
    notes: [
      ...(!observed && record.vendorId !== undefined ? ['The cluster was deleted outside Slipway.'] : []),
      ...(found.notes ?? []).map((note) => session.message(note)),
      ...scheduleNotes(record, manifest, runtime.clock.now()),
      ...(applied?.lifecycle.approval ? ['Changes to this cluster wait for approval.'] : []),
    ],
    generation: record.generation,
    digest: planDigest(record, manifest, steps),
  } satisfies Plan;
  if (applied && steps.length > 0 && onlyLiftsGuard(applied, desired)) {
    const notes = ['This only changes the lifecycle. Apply again for what is left to do at the vendor.'];
    const lifting = {
      type: 'update' as const,
      steps: [],
      changes: changesOutsideSpec(applied, desired),
      notes,
      digest: planDigest(record, manifest, []),
    };
    return { ...plan, ...lifting, desired, power: record.power, session, observed, leavesVendorAlone: true };
  }
  const refusal = applied && refusalOf(record, applied, plan, request);
  return { ...plan, refusal, desired, power, session, observed };
}

/** The driver's plan or, where that calls for a new cluster, the old one's removal and the new one's creation. */
export function planSteps(
  session: DriverSession,
  observed: Observed | undefined,
): DriverPlan & { replaces: boolean } {
  const { driver, context } = session;
  const afresh = { ...context, observed: undefined, power: 'running' as const };
  if (!observed) return { ...driver.plan(afresh), replaces: false };

  const plan = driver.plan({ ...context, observed });
  if (!plan.changes.some(({ effect }) => effect === 'replace')) return { ...plan, replaces: false };
  const removal = driver.planDelete({ ...context, spec: context.previous ?? context.spec, observed });
  const creation = driver.plan({ ...afresh, memory: driver.memory.parse({}) });
  return {
    ...creation,
    steps: [...inPhase('teardown', removal), ...creation.steps],
    changes: plan.changes,
    notes: [...(plan.notes ?? []), ...(creation.notes ?? [])],
    replaces: true,
  };
}

/** The steps of a stop, a start or a task. */
export function errandSteps(
  { driver, context }: DriverSession,
  observed: Observed,
  request: Request,
): Step[] {
  const input = { ...context, observed };
  const task = taskSchema.safeParse(request.verb).data;
  const subject = 'subject' in request ? request.subject : undefined;
  return inPhase(
    'configure',
    (task ? driver.planTask?.(input, task, subject) : driver.planPower?.(input)) ?? [],
  );
}

export function inPhase(phase: StepPhase, steps: Step[]): Step[] {
  return steps.map((step) => ({ ...step, phase }));
}

export function planDigest({ generation }: ClusterRecord, asked: Manifest | string, steps: Step[]): string {
  return digestOf([asked, generation, steps.map(({ action, subject }) => [action, subject])]);
}

/** Tells one upgrade from another, whatever else is applied with it. */
export function upgradeTarget(changes: Change[]): string {
  return digestOf(changes.filter(({ effect }) => effect === 'upgrade').map(({ path, to }) => [path, to]));
}

/** A driver's changes with their paths in the manifest, and long values cut to fit a screen and an item. */
export function presentChanges(changes: Change[]): Change[] {
  return changes.map((change) => ({
    ...mapStrings(change, (text) => (text.length > VALUE_LIMIT ? abridge(text) : text)),
    path: `spec.${change.path}`,
  }));
}

function abridge(text: string): string {
  return `${shorten(text, VALUE_LIMIT)} (sha256 ${digestOf(text).slice(0, 12)})`;
}

function changesOutsideSpec(applied: Manifest | undefined, desired: Manifest): Change[] {
  if (!applied) return [];
  return diff({ ...applied, spec: undefined }, { ...desired, spec: undefined }, () => 'in-place');
}

/** That has to work on a cluster that is broken, gone or has drifted, or its guard could never be lifted. */
function onlyLiftsGuard(applied: Manifest, desired: Manifest): boolean {
  const lifts = (guard: 'deletion_protection' | 'read_only'): boolean =>
    applied.lifecycle[guard] && !desired.lifecycle[guard];
  const isSameCluster = sameJson([applied.spec, applied.connection], [desired.spec, desired.connection]);
  return isSameCluster && (lifts('deletion_protection') || lifts('read_only'));
}

function typeOf(steps: Step[], observed: Observed | undefined, isSettled: boolean): PlanType {
  if (!observed || steps.some(({ phase }) => phase === 'provision')) return 'create';
  if (steps.some(({ phase }) => phase !== 'configure')) return 'upgrade';
  return steps.length === 0 && isSettled ? 'none' : 'update';
}

/** A connection to the wrong account shows no cluster either, and creating one there would orphan the first. */
function assertSameAccount(
  { name, vendorId, state }: ClusterRecord,
  applied: Manifest,
  manifest: Manifest,
): void {
  if (manifest.connection === applied.connection || vendorId === undefined || state === 'gone') return;
  throw new SlipwayError(
    'refused',
    `Cluster "${name}" cannot be seen through connection "${manifest.connection}". Keep "${applied.connection}", ` +
      `or delete or forget the cluster before creating it elsewhere.`,
  );
}

function refusalOf(
  record: ClusterRecord,
  applied: Manifest,
  plan: Plan,
  request: ApplyRequest,
): string | undefined {
  const guard =
    (request.repair ? whyNotRepairable(plan.steps, plan.changes) : undefined) ??
    (plan.steps.length > 0 ? readOnlyRefusal(applied) : undefined) ??
    (plan.type === 'replace' ? protectionRefusal(applied) : undefined);
  if (guard !== undefined) return guard;

  const destructive = plan.changes.filter(({ effect }) => effect === 'replace' || effect === 'recreate');
  if (destructive.length > 0 && !request.replace) {
    const what = plan.type === 'replace' ? 'the cluster' : 'a part of the cluster';
    const paths = shorten(destructive.map(({ path }) => path).join(', '), 1000);
    return `Changing ${paths} means deleting ${what} and creating it again. Pass --replace to allow that.`;
  }

  const rejected = record.rejectedUpgrade;
  if (plan.type !== 'upgrade' || request.retry || rejected?.target !== upgradeTarget(plan.changes))
    return undefined;
  const command = rejected.operation === record.lastOperation ? `\`slipway retry ${record.name}\` or ` : '';
  return (
    `This upgrade failed and was rolled back in operation ${rejected.operation}. ` +
    `To try it again, run ${command}\`slipway apply --retry\`.`
  );
}
