/** Plans a manifest. Previews and operations both use this code, so their digests agree. */
import { diff } from '../../model/diff.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { Flags } from '../../model/services.ts';
import { mapStrings, sameJson, withFallback } from '../../model/json.ts';
import { kindNamed } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { PlanType, Step } from '../../model/plan.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { applyRefusal } from './refusal.ts';
import { openSession, type DriverSession, type Observed } from '../drivers/session.ts';
import { planDigest, planSteps, presentChanges, type ApplyRequest, type Planned, type Poll } from './plan.ts';
import type { Runtime } from '../runtime.ts';
import { changesOutsideSpec, liftsGuard, lifecycleNotes, planSettings } from './settings.ts';

/** A manifest that is to be applied to a cluster. */
export interface Application {
  readonly record: ClusterRecord;
  /** The manifest that governs the cluster now. */
  readonly applied: Manifest | undefined;
  readonly manifest: Manifest;
  readonly request: ApplyRequest;
  readonly flags: Flags | undefined;
}

export interface ApplyOptions<Wait> {
  /** The plan that was previewed or approved, if any. */
  readonly digest?: string;
  /** Called with the poll's result before planning. If it returns a value, planning stops and returns that value. */
  onPoll(poll: Poll | { error: TransientError }): Promise<Wait | undefined>;
}

/** A change to only the labels or the lifecycle is planned even if the vendor is unavailable or refuses. */
export async function planApply<Wait = never>(
  runtime: Runtime,
  application: Application,
  options: ApplyOptions<Wait>,
): Promise<Planned | Wait> {
  const { record, applied, manifest } = application;
  try {
    const poll = await pollFor(runtime, application, options);
    const wait = await options.onPoll(poll);
    if (wait !== undefined) return wait;
    const planned = await planFrom(runtime, application, poll);
    if (!applied || planned.steps.length === 0) return planned;
    const instead = await planSettings(runtime, record, applied, manifest, planned.desired.spec);
    const isPreferred = liftsGuard(applied, manifest) || options.digest === instead?.digest;
    return instead && (isPreferred || planned.refusal !== undefined) ? instead : planned;
  } catch (error) {
    if (!applied || !(error instanceof SlipwayError)) throw error;
    const fallback = await planSettings(runtime, record, applied, manifest);
    if (!fallback || (options.digest ?? fallback.digest) !== fallback.digest) throw error;
    return {
      ...fallback,
      notes: [...fallback.notes, `The vendor's side could not be planned: ${error.message}`],
    };
  }
}

async function pollFor(
  runtime: Runtime,
  application: Application,
  options: ApplyOptions<unknown>,
): Promise<Poll> {
  const { record, applied, manifest, request, flags } = application;
  const requestedPower = kindNamed(runtime.kinds, manifest.kind).requestedPower?.(manifest.spec);
  const power = (request.repair ? undefined : requestedPower) ?? record.power;
  const session = await openSession(runtime, record, manifest, { previous: applied, flags, power });
  const observed = await session.observe().catch(async (error: unknown) => {
    if (error instanceof TransientError) await options.onPoll({ error });
    throw error;
  });
  if (!observed && applied) assertSameAccount(record, applied, manifest);
  return { session, observed };
}

async function planFrom(runtime: Runtime, application: Application, poll: Poll): Promise<Planned> {
  const { record, applied, manifest, request } = application;
  const { session, observed } = poll;
  if (!observed) await session.call(() => session.driver.preflight?.creation?.(session.context));

  const { replaces, ...found } = await session.call(() => planSteps(session, observed));
  const desired = { ...manifest, spec: withFallback(manifest.spec, session.masking.conceal(found.pins)) };
  const power = replaces || !observed ? 'running' : session.context.power;
  const steps = session.concealSteps(found.steps);
  const specChanges = observed
    ? session.masking.concealChanges(found.changes, applied?.spec)
    : diff(undefined, desired.spec, () => 'in-place');

  const isSettled = record.state === 'ready' && power === record.power && sameJson(desired, applied);
  const planned: Planned = {
    name: record.name,
    kind: manifest.kind,
    type: replaces ? 'replace' : typeOf(steps, observed, isSettled),
    steps,
    changes: [...presentChanges(specChanges), ...changesOutsideSpec(applied, desired)],
    notes: [
      ...(!observed && record.vendorId !== undefined ? [absenceNote(record, session)] : []),
      ...(found.notes ?? []).map((note) => session.message(note)),
      ...lifecycleNotes(record, applied, manifest, runtime.clock.now()),
    ],
    generation: record.generation,
    digest: planDigest(record, manifest, steps),
    desired,
    power,
    onCancel: mapStrings(found.onCancel ?? {}, (text) => session.message(text)),
    poll,
  };
  return { ...planned, refusal: applied && (await applyRefusal(runtime, record, applied, planned, request)) };
}

function absenceNote({ state }: ClusterRecord, { kind }: DriverSession): string {
  if (state === 'gone') return 'The cluster was deleted outside Slipway.';
  return `${kind.title} reports that the cluster does not exist. It is created again only if that is confirmed.`;
}

function typeOf(steps: Step[], observed: Observed | undefined, isSettled: boolean): PlanType {
  if (!observed || steps.some(({ phase }) => phase === 'provision')) return 'create';
  if (steps.some(({ phase }) => phase !== 'configure')) return 'upgrade';
  return steps.length === 0 && isSettled ? 'none' : 'update';
}

/** A connection to the wrong account also finds no cluster, and creating one there would orphan the original. */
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
