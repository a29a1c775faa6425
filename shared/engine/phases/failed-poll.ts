/** A phase could not read the cluster. That is no verdict on it, so the phase polls again until its deadline. */
import { TransientError, type SlipwayError } from '../../model/errors.ts';
import { formatSeconds } from '../../model/fields.ts';
import type { Failure } from '../../store/open-operation.ts';
import { secondsLeft, secondsToRetry, SETTLE_SECONDS } from '../polling.ts';
import { isCancelling } from '../workflow/moves.ts';
import { PHASES } from '../workflow/phases.ts';
import { isBaking, termsOf } from './gate-terms.ts';
import { stillWaiting } from './gate.ts';
import type { Run } from './session.ts';

/** Nothing has been changed yet, so giving up is cheap. An unreadable reply often means a wrong connection. */
const PLAN_SECONDS = { unreachable: 5 * 60, unreadable: 60 };
const UNDER_WAY_SECONDS = 30 * 60;

export async function retryOrHalt(run: Run, error: SlipwayError): Promise<number | undefined> {
  const { clock } = run.runtime;
  const { open } = run.lease.record;
  const { troubleSince = clock.now(), soak } = open;
  const lasted = clock.secondsSince(troubleSince);
  const left = await secondsToKeepTrying(run, error, lasted);
  const askedFor = Math.min(left, (error instanceof TransientError && error.retryAfterSeconds) || 0);
  const progress = {
    progress: error.message,
    troubleSince,
    pausedUntil: askedFor > 0 ? clock.after(askedFor) : undefined,
    soak: soak && { earned: soak.earned },
    resumes: 0,
    resumeAt: undefined,
  };
  await run.lease.apply(
    isGate(run) && { type: 'pollFailed', reason: error.message },
    left > 0 || isCancelling(open)
      ? stillWaiting(run, progress)
      : { type: 'failed', failure: failureOf(run, error, lasted) },
  );
  return Math.min(left, Math.max(secondsToRetry(lasted), askedFor));
}

function isGate({ lease }: Run): boolean {
  const { open } = lease.record;
  return isBaking(open) || (open.phase !== 'finish' && PHASES[open.phase].work === 'gate');
}

async function secondsToKeepTrying(run: Run, error: SlipwayError, lasted: number): Promise<number> {
  const { phase, phaseSince } = run.lease.record.open;
  if (isGate(run)) {
    const toDeadline = (await termsOf(run)).deadline - run.runtime.clock.secondsSince(phaseSince);
    return secondsLeft(toDeadline, lasted, SETTLE_SECONDS);
  }
  if (phase !== 'plan') return UNDER_WAY_SECONDS - lasted;
  if (!(error instanceof TransientError)) return 0;
  return (error.reply ? PLAN_SECONDS.unreadable : PLAN_SECONDS.unreachable) - lasted;
}

function failureOf({ lease }: Run, error: SlipwayError, lasted: number): Failure {
  const { message, code } = error;
  if (lease.record.open.phase === 'plan')
    return { cause: error instanceof TransientError ? 'unknown' : 'error', message, code };
  return {
    cause: 'unknown',
    code,
    message: `The cluster's state is unknown: polls have failed for ${formatSeconds(lasted)}. The last: ${message}`,
  };
}
