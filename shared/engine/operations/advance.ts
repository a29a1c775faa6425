/** The work of one Task state. The record says where the operation is; the machine only follows it. */
import { LONGEST_DELAY_SECONDS, SlipwayError } from '../../model/errors.ts';
import type { OpenOperation } from '../../store/open-operation.ts';
import { orError } from '../errors.ts';
import { isFull, thenGo, thenWait } from '../executions/control.ts';
import { startOrLeaveToTick } from '../executions/executions.ts';
import { commit } from '../phases/commit.ts';
import { retryOrHalt } from '../phases/failed-poll.ts';
import { gate } from '../phases/gate.ts';
import { planOperation } from '../phases/plan.ts';
import { planRollback } from '../phases/rollback.ts';
import type { Run } from '../phases/session.ts';
import { settle } from '../phases/settle.ts';
import { runSteps } from '../phases/steps.ts';
import { LONGEST_SECONDS } from '../polling.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest } from '../stored.ts';
import type { Event } from '../workflow/events.ts';
import { isCancelling } from '../workflow/moves.ts';
import { isBefore, PHASES, trackOf, type PhaseDefinition, type WorkingPhase } from '../workflow/phases.ts';
import { Lease, LeaseLostError } from './lease.ts';
import { executionOf, isCurrent, type OperationControl } from './ticket.ts';

/** One Task's work. It either moves the operation to another phase, or returns how many seconds to wait. */
const WORK: Record<PhaseDefinition['work'], (run: Run) => Promise<number | undefined>> = {
  plan: planOperation,
  steps: runSteps,
  gate,
  commit,
  settle,
  'plan-rollback': planRollback,
};

/** A Task this late is only slow. Charging this much also keeps a deadline finite under repeated outages. */
const TOLERATED_SECONDS = 60;
/** A time scale does not speed up the Tasks themselves. */
const TOLERATED_MS = 5000;

export async function advance(
  base: Runtime,
  phase: WorkingPhase,
  control: OperationControl,
): Promise<OperationControl> {
  if (control.phase && isBefore(phase, control.phase)) return thenGo(control, 'continue');

  const { cluster, connection } = control;
  const operation = phase === 'plan' ? control.operation : undefined;
  const runtime = { ...base, store: await base.store.readAhead({ cluster, operation, connection }) };
  const record = await runtime.store.clusters.get(cluster);
  if (!isCurrent(record, control)) return thenGo(control, 'halt');
  if (record.open.phase !== phase)
    return thenGo({ ...control, phase: record.open.phase }, directionFrom(phase, record.open));

  const run = { runtime, lease: new Lease(runtime, record) };
  const waitFor = (seconds: number, known: OperationControl): OperationControl => {
    const waiting = thenWait(known, Math.min(seconds, LONGEST_SECONDS));
    return { ...waiting, dueAt: runtime.clock.after(waiting.waitSeconds) };
  };
  let seconds: number | undefined;
  try {
    seconds = await runTask(run, phase, control);
  } catch (error) {
    if (error instanceof LeaseLostError) return waitFor(1, control);
    throw error;
  }

  const after = run.lease.record;
  if (after.epoch !== control.epoch) {
    if (!after.open.waiting) await startOrLeaveToTick(runtime, executionOf(after));
    return thenGo(control, 'halt');
  }
  const desired = await readOptionalManifest(runtime, cluster, after.open.desired);
  const known = { ...control, phase: after.open.phase, connection: desired?.connection };
  if (known.phase === phase) return waitFor(seconds ?? 0, known);
  runtime.log.info('Phase reached', { cluster, operation: after.open.id, phase: known.phase });
  return thenGo(known, directionFrom(phase, after.open));
}

/** Where the machine goes from a phase that the operation is not in. A resumed execution catches up this way. */
function directionFrom(phase: WorkingPhase, open: OpenOperation): 'continue' | 'halt' {
  const { track } = PHASES[phase];
  if (track === 'settle') return trackOf(open.phase) === 'rollback' ? 'continue' : 'halt';
  if (open.phase !== 'finish') return isBefore(phase, open.phase) ? 'continue' : 'halt';
  const hasArrived = track === 'rollback' ? !open.rollbackFailure : !open.failure && !open.rollingBack;
  return hasArrived ? 'continue' : 'halt';
}

/** A `SlipwayError` is the operation's to deal with. Anything else is Slipway's own, and the Task retries it. */
async function runTask(
  run: Run,
  phase: WorkingPhase,
  control: OperationControl,
): Promise<number | undefined> {
  const { runtime, lease } = run;
  await lease.publishOutbox();
  await lease.apply(downtimeBefore(run, control.dueAt), {
    type: isFull(control) ? 'executionFull' : 'taskStarted',
  });
  const { open } = lease.record;
  if (isFull(control) || open.phase !== phase) return undefined;

  const pause = runtime.clock.secondsUntil(open.pausedUntil ?? 0);
  // An earlier release stored whatever pause a vendor asked for.
  if (pause > 0 && !isCancelling(open) && pause <= LONGEST_DELAY_SECONDS + 1) return pause;

  const seconds = await orError(WORK[PHASES[phase].work](run));
  if (seconds instanceof SlipwayError) return retryOrHalt(run, seconds);
  // A Task that ran to its end is progress. This writes only after trouble.
  const progress = { troubleSince: undefined, resumes: 0, resumeAt: undefined };
  if (lease.record.epoch === control.epoch) await lease.apply({ type: 'progressed', progress });
  return seconds;
}

/** A new execution has no `dueAt`, and counts from the last write. That errs in the cluster's favour. */
function downtimeBefore(
  { runtime: { clock }, lease: { record } }: Run,
  dueAt: number = 0,
): Event | undefined {
  const since = Math.max(dueAt, record.open.workedAt ?? record.updatedAt);
  const seconds = clock.secondsSince(since) - TOLERATED_SECONDS;
  if (seconds <= 0 || clock.now() - since < TOLERATED_MS) return undefined;
  return { type: 'downtimeEnded', seconds, milliseconds: clock.after(seconds, 0) };
}
