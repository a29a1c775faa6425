/** Plans a manifest. Previews and operations both use this code, so their digests agree. */
import { diff } from '../../model/diff.ts';
import { shorten, SlipwayError, TransientError } from '../../model/errors.ts';
import { mapStrings, sameJson, withFallback } from '../../model/json.ts';
import { kindNamed } from '../../model/kind.ts';
import type { PlanType, Step } from '../../model/plan.ts';
import type { ClusterRecord, RejectedUpgrade } from '../../store/records.ts';
import { driverFault, requestedPower } from '../drivers/results.ts';
import { openSession, type DriverSession, type Observed, type Poll } from '../drivers/session.ts';
import { refused } from '../errors.ts';
import { guardRefusal, protectionRefusal, whyNotRepairable } from '../policy/guards.ts';
import { readOptionalManifest } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { phasesOf } from '../workflow/phases.ts';
import { assertChecksFitKind, checkNotes } from './checks.ts';
import { changesOfPath, firstHop, type Hop } from './hops.ts';
import { outdatedAdvice } from './outdated.ts';
import {
  planBase,
  planSteps,
  presentChanges,
  upgradeTarget,
  type Application,
  type Planned,
} from './plan.ts';
import { changesOutsideSpec, lifecycleNotes, liftsGuard, planSettings } from './settings.ts';

const OUTCOMES: Record<NonNullable<RejectedUpgrade['outcome']>, string> = {
  'rolled-back': 'failed and was rolled back',
  'rolled-back-by-hand': 'was rolled back by hand',
  'rolled-back-by-rollout': "failed a check in its rollout's soak, and was rolled back",
  'needs-attention': 'was left unfinished',
};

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
    const planned = await planFirstHop(application, poll);
    if (!applied || planned.steps.length === 0) return await withAdvice(application, planned);
    // With hops, `desired` is at the first of them, and only its pins are wanted here.
    const instead = await planSettings(application, withFallback(manifest.spec, planned.desired.spec));
    const isPreferred = liftsGuard(applied, manifest) || digest === instead?.digest;
    return instead && (isPreferred || planned.refusal !== undefined)
      ? instead
      : await withAdvice(application, planned);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    const fallback = await planSettings(application);
    if (!fallback || (digest ?? fallback.digest) !== fallback.digest)
      throw await explained(application, error);
    const note = `The vendor's side could not be planned: ${error.message}`;
    return { ...fallback, notes: [...fallback.notes, note] };
  }
}

async function withAdvice(application: Application, planned: Planned): Promise<Planned> {
  const { open } = application.record;
  // An operation keeps no notes, so one that is planning under its lock is spared the search.
  if (open && !open.waiting) return planned;
  // With hops, `desired` is at the first of them.
  const advice = await outdatedAdvice(application, planned.hops ? undefined : planned.desired);
  return advice === undefined ? planned : { ...planned, notes: [advice, ...planned.notes] };
}

/** A driver knows why it cannot go back, but not that the file is merely out of date. */
async function explained(application: Application, error: SlipwayError): Promise<SlipwayError> {
  const advice = error.code === 'refused' ? await outdatedAdvice(application) : undefined;
  return advice === undefined
    ? error
    : new SlipwayError(error.code, `${advice}\n${error.message}`, error.details);
}

async function pollFor(application: Application, onPoll: OnPoll<unknown>): Promise<Poll> {
  const { runtime, record, applied, manifest, request, flags, seconds } = application;
  const requested = requestedPower(kindNamed(runtime.kinds, manifest.kind), manifest.spec);
  const power = (request.repair ? undefined : requested) ?? record.power;
  const session = await openSession(runtime, record, manifest, { previous: applied, flags, power, seconds });
  const observed = await session.observe().catch(async (error: unknown) => {
    if (error instanceof TransientError) await onPoll(error);
    throw error;
  });
  if (!observed) assertSameAccount(application);
  return { session, observed };
}

/** A cluster that is replaced, or whose version moves without an upgrade, has no use for hops. */
async function planFirstHop(application: Application, poll: Poll): Promise<Planned> {
  const hop = poll.observed && (await firstHop(application, poll));
  const planned = hop && (await planFrom(application, hop.poll, hop));
  return planned?.type === 'upgrade' ? planned : planFrom(application, poll);
}

async function planFrom(application: Application, poll: Poll, hop?: Hop): Promise<Planned> {
  const { record, applied, manifest } = application;
  const { session, observed } = poll;
  assertChecksFitKind(session);
  if (!observed) await session.call(() => session.driver.preflight?.creation?.(session.context));

  const { replaces, ...found } = await session.call(() => planSteps(poll));
  const desired = {
    ...manifest,
    spec: withFallback((hop?.manifest ?? manifest).spec, session.masking.conceal(found.pins)),
  };
  const power = replaces || !observed ? 'running' : session.context.power;
  const steps = session.concealSteps(found.steps);
  const changes = hop ? changesOfPath(found.changes, hop, application) : found.changes;
  const specChanges = observed
    ? session.masking.concealChanges(changes, applied?.spec)
    : diff(undefined, desired.spec, () => 'in-place');

  const isSettled = record.state === 'ready' && power === record.power && sameJson(desired, applied);
  const typeOfSteps = replaces ? 'replace' : typeOf(steps, observed, isSettled);
  const finishesHop = hop?.isUnfinished && typeOfSteps === 'update';
  const type = finishesHop ? 'upgrade' : typeOfSteps;
  const planned: Planned = {
    ...planBase(record, manifest, steps, hop?.versions),
    type,
    changes: [...presentChanges(specChanges), ...changesOutsideSpec(applied, desired)],
    notes: [
      ...(!observed && record.vendorId !== undefined ? [absenceNote(record, session)] : []),
      ...(found.notes ?? []).map((note) => session.message(note)),
      ...(type === 'upgrade' ? checkNotes(application) : []),
      ...lifecycleNotes(application),
    ],
    desired,
    power,
    finishesHop,
    // The driver says what a cancel costs only for an upgrade that it has planned.
    onCancel: finishesHop ? undefined : mapStrings(found.onCancel ?? {}, (text) => session.message(text)),
    poll,
  };
  assertInPhaseOrder(session, planned);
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

/** A machine passes each of its phases once, so a step out of order would never run. */
function assertInPhaseOrder({ kind }: DriverSession, { type, steps }: Planned): void {
  if (type === 'none') return;
  const phases: readonly string[] = phasesOf(OPERATION_TYPES[type].machine, 'forward');
  const positions = steps.map(({ phase }) => phases.indexOf(phase));
  const stray = steps[positions.findIndex((position, index) => position < (positions[index - 1] ?? 0))];
  if (stray) throw driverFault(kind, `planned "${stray.title}" out of the order of phases.`);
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

/** Why a planned apply may not run. */
async function applyRefusal(application: Application, plan: Planned): Promise<string | undefined> {
  const { applied, request } = application;
  if (!applied) return undefined;
  if (request.mustExist && !plan.poll?.observed)
    return `Cluster "${applied.name}" does not exist at its vendor. Apply its manifest to create it again.`;
  const recreated = plan.changes.filter(({ effect }) => effect === 'replace' || effect === 'recreate');
  const guard =
    (request.repair ? whyNotRepairable(plan.steps, plan.changes) : undefined) ??
    guardRefusal(applied, plan.steps) ??
    (recreated.length > 0 ? protectionRefusal(applied) : undefined);
  if (guard !== undefined) return guard;

  if (recreated.length > 0 && !request.replace) {
    const what = plan.type === 'replace' ? 'the cluster' : 'a part of the cluster';
    const paths = shorten(recreated.map(({ path }) => path).join(', '), 1000);
    return `Changing ${paths} means deleting ${what} and creating it again. Pass --replace to allow that.`;
  }
  return plan.type === 'upgrade' && !request.retry ? repeatRefusal(application, plan) : undefined;
}

/** Refuses to repeat an upgrade that was rolled back or left unfinished, so that an unrelated merge cannot rerun it. */
async function repeatRefusal({ runtime, record }: Application, plan: Planned): Promise<string | undefined> {
  const { name, lastOperation } = record;
  const rejected = record.rejectedUpgrade ?? unfinishedUpgrade(record);
  if (!rejected) return undefined;
  const { operation, target, to, outcome = 'rolled-back' } = rejected;
  const tried = await readOptionalManifest(runtime, name, to);
  const { spec } = plan.desired;
  const leadsThere = tried && sameJson(plan.poll?.session.driver.upgrade.specAfter(spec, tried.spec), spec);
  if (!leadsThere && target !== upgradeTarget(plan.changes)) return undefined;

  const canRetry = operation === lastOperation && !outcome.startsWith('rolled-back-by');
  return (
    `This upgrade ${OUTCOMES[outcome]}${operation && ` in operation ${operation}`}. ` +
    `To try it again, run ${canRetry ? `\`slipway retry ${name}\` or ` : ''}\`slipway apply --retry\`.`
  );
}

/** For records from releases that did not store `rejectedUpgrade`. */
function unfinishedUpgrade({ state, lastUpgrade }: ClusterRecord): RejectedUpgrade | undefined {
  if (state !== 'needs-attention' || !lastUpgrade) return undefined;
  return { operation: '', to: lastUpgrade.to, outcome: 'needs-attention' };
}
