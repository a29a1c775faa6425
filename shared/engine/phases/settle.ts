/** After a failure or a cancel: let the dust settle, see what happened, and only then roll back or unlock. */
import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { LockedRecord, OpenOperation } from '../../store/records.ts';
import { openStored } from '../drivers/session.ts';
import { noteHealth } from '../checks/health.ts';
import { asStored, checkHealth } from '../checks/observation.ts';
import { CONFIRM_SECONDS, secondsToRetry, UNHEALTHY_SECONDS } from './polling.ts';
import { confirmAbsence, noteObservation, openSession } from './session.ts';
import { beginUpgrade, enter, type Run } from './run.ts';
import { readOptionalManifest, readPlan } from '../stored.ts';
import { closed, reportStep } from '../queries/views.ts';
import { stoppedShort } from './endings.ts';
import { matchesSpec } from './judges.ts';
import { findWayBack } from './rollback.ts';

/** How long to keep trying for a poll: long if it would resolve an unknown outcome, and briefly otherwise. */
const POLL_SECONDS = { inDoubt: 10 * 60, otherwise: 30 };

/** What the poll showed. */
interface Findings {
  readonly note: (record: LockedRecord) => void;
  readonly isRead: boolean;
  readonly isUnhealthy?: boolean;
  readonly isGone?: boolean;
}

export async function settle(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const quietAt = Math.max(lease.record.open.intent?.settledAt ?? 0, lease.record.open.quietAt ?? 0);
  if (clock.now() < quietAt) {
    await lease.update((record) => {
      record.open.progress = 'Waiting until the effect of the last call is certain.';
    });
    return clock.secondsUntil(quietAt);
  }
  const findings = await poll(run).catch((error: unknown) => afterFailedPoll(run, error, quietAt));
  if (typeof findings === 'number') return findings;

  const { steps } = await readPlan(runtime, lease.record);
  await lease.update((record) => {
    // The invocation that sent the upgrade may have died before it could say so.
    if (record.open.intent && steps[record.open.cursor]?.phase === 'upgrade') beginUpgrade(record);
  });
  const { open } = lease.record;
  const unfinished = steps
    .slice(open.cursor)
    .map((step, index) => closed(reportStep(runtime, step, open.batch[index])));
  if (unfinished.length > 0)
    await runtime.store.operations.reportSteps(open.id, open.stepsReported, unfinished);

  const turnsBack = shouldRollBack(open, findings);
  const isMidway = !turnsBack && (open.rollingBack || open.upgrade?.stage === 'begun');
  const wayBack = isMidway && findings.isRead ? await findWayBack(run) : 'unknown';
  const isSound = !turnsBack && !isMidway && findings.isRead && (await isSoundAfterCancel(run));
  const stored = await readOptionalManifest(runtime, lease.record.name, lease.record.manifest);
  await lease.update((record) => {
    findings.note(record);
    if (findings.isRead) record.open.intent = undefined;
    const stepsReported = open.stepsReported + unfinished.length;
    Object.assign(record.open, { cursor: steps.length, batch: [], stepsReported, quietAt: undefined });
    if (turnsBack) turnBack(record, clock.now());
    else stoppedShort(record, clock.now(), { wayBack, isSound, lifecycle: stored?.lifecycle });
  });
  return undefined;
}

/** This may be what finds a cluster whose create lost its reply, so that it is not orphaned. */
async function poll(run: Run): Promise<Findings | number> {
  const { desired, changed, cursor, batch, rollingBack, failure, upgrade, unhealthySince } =
    run.lease.record.open;
  const isUntouched = !changed && cursor === 0 && batch.length === 0 && !rollingBack;
  if (desired === undefined || isUntouched) return { note: () => undefined, isRead: true };

  const session = await openSession(run);
  const observed = await session.observeOwn();
  const unconfirmed = await confirmAbsence(run, session, observed);
  if (unconfirmed !== undefined) return unconfirmed;
  const standard = rollingBack ? undefined : asStored(session, run.lease.record);
  const note = await noteObservation(run, session, observed, standard);
  if (!observed || failure?.cause !== 'unknown' || upgrade?.stage !== 'begun' || rollingBack)
    return { note, isRead: true, isGone: !observed };

  // This poll alone would start a rollback, so it is confirmed as a gate's would be.
  const isUnhealthy = (await checkHealth(session, observed, standard)).status === 'unhealthy';
  const { clock } = run.runtime;
  if (!isUnhealthy || clock.secondsSince(unhealthySince ?? clock.now()) >= UNHEALTHY_SECONDS)
    return { note, isRead: true, isUnhealthy };
  await run.lease.update(({ open }) => void (open.unhealthySince ??= clock.now()));
  return CONFIRM_SECONDS;
}

async function afterFailedPoll(
  { runtime: { clock }, lease }: Run,
  error: unknown,
  quietAt: number,
): Promise<Findings | number> {
  if (!(error instanceof SlipwayError)) throw error;
  const { intent, phaseSince, missingSince = 0 } = lease.record.open;
  const waited = clock.secondsSince(Math.max(quietAt, phaseSince, missingSince));
  const left = (intent || missingSince > 0 ? POLL_SECONDS.inDoubt : POLL_SECONDS.otherwise) - waited;
  if (error instanceof TransientError && left > 0)
    return Math.min(left, Math.max(secondsToRetry(waited), error.retryAfterSeconds ?? 0));
  return { note: (record) => noteHealth(record, 'unknown', error.message, clock.now()), isRead: false };
}

/** A cancel may leave the cluster just as its stored manifest says, as it does right after a commit. */
async function isSoundAfterCancel({ runtime, lease: { record } }: Run): Promise<boolean> {
  const { name, open, state } = record;
  if (open.failure?.cause !== 'cancel' || !open.changed || open.type === 'delete') return false;
  const manifest = await readOptionalManifest(runtime, name, record.manifest);
  if (!manifest || (state !== 'ready' && state !== 'absent')) return false;
  try {
    const session = await openStored(runtime, record, manifest);
    const observed = await session.observeOwn();
    return (await session.call(() => matchesSpec(session, observed))).status === 'done';
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return false;
  }
}

function shouldRollBack(open: OpenOperation, { isRead, isUnhealthy, isGone }: Findings): boolean {
  const { upgrade, rollingBack, changed, failure, intent } = open;
  if (!upgrade || upgrade.stage === 'committed' || rollingBack || isGone || (intent && !isRead)) return false;
  // A deadline that passed in the dark speaks against the upgrade only if this poll does.
  const isWarranted =
    failure?.cause === 'unknown' ? isUnhealthy : failure?.cause === 'error' || failure?.cause === 'cancel';
  return isWarranted === true && (changed || upgrade.stage === 'begun');
}

function turnBack(record: LockedRecord, now: number): void {
  const { desired, previous, upgrade } = record.open;
  Object.assign(record.open, {
    rollingBack: true,
    desired: upgrade?.from ?? previous,
    previous: desired,
    power: record.power,
  });
  enter(record, 'plan-rollback', now);
}
