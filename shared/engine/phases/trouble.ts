/** A phase could not read the cluster. That is no verdict on it, so the phase polls again until its deadline. */
import { TransientError, type SlipwayError } from '../../model/errors.ts';
import { formatSeconds } from '../../model/fields.ts';
import type { Failure } from '../../store/records.ts';
import { noteHealth } from '../checks/health.ts';
import { secondsLeft, secondsToRetry, SETTLE_SECONDS } from './polling.ts';
import { halt, type Run } from './run.ts';
import { cancellationAtGate, gateSeconds, isGate } from './gates.ts';

/** Nothing has been changed yet, so giving up is cheap. An unreadable reply often means a wrong connection. */
const PLAN_SECONDS = { unreachable: 5 * 60, unreadable: 60 };
const UNDER_WAY_SECONDS = 30 * 60;

export async function retryOrHalt(run: Run, error: SlipwayError): Promise<number | undefined> {
  const { clock } = run.runtime;
  const { open } = run.lease.record;
  const now = clock.now();
  const troubleSince = open.troubleSince ?? now;
  const lasted = clock.secondsSince(troubleSince);
  const cancelled = cancellationAtGate(open, clock);
  const left = cancelled ? 0 : await secondsToKeepTrying(run, error, lasted);
  const askedFor = Math.min(left, (error instanceof TransientError && error.retryAfterSeconds) || 0);

  await run.lease.update((record) => {
    Object.assign(record.open, { resumes: 0, resumeAt: undefined });
    if (isGate(open.phase)) noteHealth(record, 'unknown', error.message, now);
    if (left <= 0) return halt(record, cancelled ?? failureOf(run, error, lasted), now);
    const pausedUntil = askedFor > 0 ? clock.after(askedFor) : undefined;
    Object.assign(record.open, { progress: error.message, troubleSince, pausedUntil });
    if (record.open.soak) record.open.soak.healthyAt = undefined;
  });
  return Math.min(left, Math.max(secondsToRetry(lasted), askedFor));
}

async function secondsToKeepTrying(run: Run, error: SlipwayError, lasted: number): Promise<number> {
  const { phase, phaseSince } = run.lease.record.open;
  if (isGate(phase)) {
    const toDeadline = (await gateSeconds(run)).deadline - run.runtime.clock.secondsSince(phaseSince);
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
