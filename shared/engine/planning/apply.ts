/** Plans a manifest. Previews and operations both use this code, so their digests agree. */
import { diff } from '../../model/diff.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import { mapStrings, sameJson, withFallback } from '../../model/json.ts';
import { kindNamed } from '../../model/kind.ts';
import type { PlanType, Step } from '../../model/plan.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { openSession, type DriverSession, type Observed, type Poll } from '../drivers/session.ts';
import { refused } from '../errors.ts';
import { planDigest, planSteps, presentChanges, type Application, type Planned } from './plan.ts';
import { applyRefusal } from './refusal.ts';
import { changesOutsideSpec, lifecycleNotes, liftsGuard, planSettings } from './settings.ts';

/** Called with the poll's result before planning. If it returns a value, planning stops and returns that value. */
type OnPoll<Wait> = (poll: Poll | TransientError) => Promise<Wait | undefined>;

/** A change to only the labels or the lifecycle is planned even if the vendor is unavailable or refuses. */
export async function planApply<Wait = never>(
  application: Application,
  onPoll: OnPoll<Wait>,
): Promise<Planned | Wait> {
  const { applied, manifest, digest } = application;
  try {
    const poll = await pollFor(application, onPoll);
    const wait = await onPoll(poll);
    if (wait !== undefined) return wait;
    const planned = await planFrom(application, poll);
    if (!applied || planned.steps.length === 0) return planned;
    const instead = await planSettings(application, planned.desired.spec);
    const isPreferred = liftsGuard(applied, manifest) || digest === instead?.digest;
    return instead && (isPreferred || planned.refusal !== undefined) ? instead : planned;
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    const fallback = await planSettings(application);
    if (!fallback || (digest ?? fallback.digest) !== fallback.digest) throw error;
    const note = `The vendor's side could not be planned: ${error.message}`;
    return { ...fallback, notes: [...fallback.notes, note] };
  }
}

async function pollFor(application: Application, onPoll: OnPoll<unknown>): Promise<Poll> {
  const { runtime, record, applied, manifest, request, flags } = application;
  const requestedPower = kindNamed(runtime.kinds, manifest.kind).requestedPower?.(manifest.spec);
  const power = (request.repair ? undefined : requestedPower) ?? record.power;
  const session = await openSession(runtime, record, manifest, { previous: applied, flags, power });
  const observed = await session.observe().catch(async (error: unknown) => {
    if (error instanceof TransientError) await onPoll(error);
    throw error;
  });
  if (!observed) assertSameAccount(application);
  return { session, observed };
}

async function planFrom(application: Application, poll: Poll): Promise<Planned> {
  const { record, applied, manifest } = application;
  const { session, observed } = poll;
  if (!observed) await session.call(() => session.driver.preflight?.creation?.(session.context));

  const { replaces, ...found } = await session.call(() => planSteps(poll));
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
      ...lifecycleNotes(application),
    ],
    generation: record.generation,
    digest: planDigest(record, manifest, steps),
    desired,
    power,
    onCancel: mapStrings(found.onCancel ?? {}, (text) => session.message(text)),
    poll,
  };
  return { ...planned, refusal: await applyRefusal(application, planned) };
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
function assertSameAccount({ record: { name, vendorId, state }, applied, manifest }: Application): void {
  if (!applied || manifest.connection === applied.connection || vendorId === undefined || state === 'gone')
    return;
  throw refused(
    `Cluster "${name}" cannot be seen through connection "${manifest.connection}". Keep "${applied.connection}", ` +
      `or delete or forget the cluster before creating it elsewhere.`,
  );
}
