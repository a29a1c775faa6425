/** After a failure or a cancel: wait for the last call to take effect, poll, and only then roll back or unlock. */
import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { OpenOperation } from '../../store/open-operation.ts';
import { asStored, checkHealth } from '../checks/observation.ts';
import { openSession, type DriverSession } from '../drivers/session.ts';
import { closeSteps } from '../operations/report.ts';
import { CONFIRM_SECONDS, secondsToRetry, UNHEALTHY_SECONDS } from '../polling.ts';
import { readOptionalManifest, readPlan } from '../stored.ts';
import type { PollEvent, Situation } from '../workflow/events.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { CRITERIA } from './gate.ts';
import { keepMachineLogs } from './logs.ts';
import { findRollbackOption } from './rollback.ts';
import { eventOfPoll, pollCluster, sessionOf, type Run } from './session.ts';

/** How long to keep trying for a poll: long if it would resolve an unknown outcome, and briefly otherwise. */
const POLL_SECONDS = { inDoubt: 10 * 60, otherwise: 30 };

interface Findings {
  readonly event?: PollEvent;
  readonly isRead: boolean;
  readonly isUnhealthy?: boolean;
  readonly isGone?: boolean;
  /** Present if the cluster is there, and something failed. */
  readonly session?: DriverSession;
}

export async function settle(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const quietAt = Math.max(lease.record.open.intent?.settledAt ?? 0, lease.record.open.quietAt ?? 0);
  if (clock.now() < quietAt) {
    const progress = 'Waiting until the effect of the last call is certain.';
    await lease.apply({ type: 'progressed', progress: { progress } });
    return clock.secondsUntil(quietAt);
  }
  const findings = await lastPoll(run).catch((error: unknown) => afterFailedPoll(run, error, quietAt));
  if (typeof findings === 'number') return findings;

  if (findings.session) await keepMachineLogs(run, findings.session);
  const { steps } = await readPlan(runtime, lease.record);
  const { intent, cursor } = lease.record.open;
  // The invocation that sent the upgrade may have died before it could say so.
  await lease.apply(intent && steps[cursor]?.phase === 'upgrade' && { type: 'upgradeBegun' });
  const { open } = lease.record;
  const skipped = await closeSteps(runtime, open, steps.slice(cursor));

  await lease.apply(
    findings.event,
    { type: 'settled', skipped, stepCount: steps.length, wasRead: findings.isRead },
    shouldRollBack(open, findings)
      ? { type: 'rollbackChosen' }
      : { type: 'stopped', situation: await situationOf(run, findings) },
  );
  return undefined;
}

async function situationOf(run: Run, { isRead }: Findings): Promise<Situation> {
  const { name, manifest, open } = run.lease.record;
  const isMidway = open.rollingBack || open.upgrade?.stage === 'begun';
  return {
    rollback: isMidway && isRead ? await findRollbackOption(run) : 'unknown',
    isSound: !isMidway && isRead && (await isSoundAfterCancel(run)),
    lifecycle: (await readOptionalManifest(run.runtime, name, manifest))?.lifecycle,
  };
}

/** This may be what finds a cluster whose create lost its reply, so that it is not orphaned. */
async function lastPoll(run: Run): Promise<Findings | number> {
  const { desired, changed, cursor, batch, rollingBack, failure, upgrade, unhealthySince } =
    run.lease.record.open;
  const isUntouched = !changed && cursor === 0 && batch.length === 0 && !rollingBack;
  if (desired === undefined || isUntouched) return { isRead: true };

  const session = await sessionOf(run);
  const poll = await pollCluster(run, session);
  if (typeof poll === 'number') return poll;
  const standard = rollingBack ? undefined : asStored(session, run.lease.record);
  const event = await eventOfPoll(run, poll, standard);
  const { cause } = run.lease.record.open.rollbackFailure ?? failure ?? {};
  const found = { event, isRead: true, session: poll.observed && cause !== 'cancel' ? session : undefined };
  if (!poll.observed || failure?.cause !== 'unknown' || upgrade?.stage !== 'begun' || rollingBack)
    return { ...found, isGone: !poll.observed };

  // This poll alone would start a rollback, so it is confirmed as a gate's would be.
  const isUnhealthy = (await checkHealth(poll, standard)).status === 'unhealthy';
  const { clock } = run.runtime;
  if (!isUnhealthy || clock.secondsSince(unhealthySince ?? clock.now()) >= UNHEALTHY_SECONDS)
    return { ...found, isUnhealthy };
  await run.lease.apply({ type: 'progressed', progress: { unhealthySince: unhealthySince ?? clock.now() } });
  return CONFIRM_SECONDS;
}

async function afterFailedPoll(run: Run, error: unknown, quietAt: number): Promise<Findings | number> {
  if (!(error instanceof SlipwayError)) throw error;
  const { intent, phaseSince, missingSince = 0 } = run.lease.record.open;
  const waited = run.runtime.clock.secondsSince(Math.max(quietAt, phaseSince, missingSince));
  const left = (intent || missingSince > 0 ? POLL_SECONDS.inDoubt : POLL_SECONDS.otherwise) - waited;
  if (error instanceof TransientError && left > 0)
    return Math.min(left, Math.max(secondsToRetry(waited), error.retryAfterSeconds ?? 0));
  return { event: { type: 'pollFailed', reason: error.message }, isRead: false };
}

/** A cancel may leave the cluster just as its stored manifest says, as it does right after a commit. */
async function isSoundAfterCancel({ runtime, lease: { record } }: Run): Promise<boolean> {
  const { name, open, state } = record;
  if (open.failure?.cause !== 'cancel' || !open.changed || OPERATION_TYPES[open.type].verifies === 'gone')
    return false;
  const manifest = await readOptionalManifest(runtime, name, record.manifest);
  if (!manifest || (state !== 'ready' && state !== 'absent')) return false;
  try {
    const session = await openSession(runtime, record, manifest);
    const poll = await session.poll();
    return (await session.call(() => CRITERIA.spec(poll))).status === 'done';
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return false;
  }
}

function shouldRollBack(open: OpenOperation, { isRead, isUnhealthy, isGone }: Findings): boolean {
  const { upgrade, rollingBack, changed, failure, intent } = open;
  if (!upgrade || upgrade.stage === 'committed' || rollingBack || isGone || (intent && !isRead)) return false;
  // If a deadline passed while the cluster could not be read, only this poll can speak against the upgrade.
  const isWarranted =
    failure?.cause === 'unknown' ? isUnhealthy : failure?.cause === 'error' || failure?.cause === 'cancel';
  return isWarranted === true && (changed || upgrade.stage === 'begun');
}
