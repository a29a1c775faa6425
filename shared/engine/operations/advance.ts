/** The work of one Task state. The record says where the operation is; the machine only follows it. */
import { LONGEST_DELAY_SECONDS, SlipwayError } from '../../model/errors.ts';
import { FORWARD_PHASES, ROLLBACK_PHASES, type Phase } from '../../model/phases.ts';
import type { LockedRecord } from '../../store/records.ts';
import { startOrLeaveToTick } from './submit.ts';
import type { Control } from './control.ts';
import { excuseDowntime } from './downtime.ts';
import { passToNewExecution } from './executions.ts';
import { honours, Lease, LeaseLostError } from './lease.ts';
import { commit, gate, rollbackGate, verify } from '../phases/gates.ts';
import { planOperation } from '../phases/plan.ts';
import { planRollback } from '../phases/rollback.ts';
import { settle } from '../phases/settle.ts';
import { runSteps } from '../phases/steps.ts';
import { retryOrHalt } from '../phases/trouble.ts';
import { LONGEST_SECONDS } from '../phases/polling.ts';
import { cancellation, halt, type PhaseWork, type Run } from '../phases/run.ts';
import type { Runtime } from '../runtime.ts';

export type WorkingPhase = Exclude<Phase, 'finish'>;

const WORK: Record<WorkingPhase, PhaseWork> = {
  plan: unlessCancelled(planOperation),
  teardown: runSteps,
  provision: runSteps,
  preflight: runSteps,
  snapshot: runSteps,
  upgrade: runSteps,
  gate: unlessCancelled(gate),
  commit,
  configure: runSteps,
  verify,
  settle,
  'plan-rollback': planRollback,
  rollback: runSteps,
  'rollback-gate': rollbackGate,
};

/** A wait and its look add 9 events to a history that ends at 25,000. The rest is room for retries. */
export const WAITS_PER_EXECUTION = 2000;

export async function advance(runtime: Runtime, phase: WorkingPhase, control: Control): Promise<Control> {
  const answer = (next: Control['next']): Control => ({ ...control, next, waitSeconds: 0 });
  const wait = (seconds: number): Control => {
    const waitSeconds = Math.max(0, Math.ceil(Math.min(seconds, LONGEST_SECONDS)));
    return {
      ...control,
      next: 'wait',
      waitSeconds,
      waits: control.waits + 1,
      dueAt: runtime.clock.after(waitSeconds),
    };
  };

  const record = await runtime.store.clusters.get(control.cluster);
  if (!honours(record, control)) return answer('halt');
  if (record.open.phase !== phase) return answer(directionFrom(phase, record));

  const run = { runtime, lease: new Lease(runtime.store.clusters, record, runtime.clock) };
  try {
    await excuseDowntime(run, control.dueAt);
    const seconds = control.waits >= WAITS_PER_EXECUTION ? await continueAfresh(run) : await work(run, phase);
    const after = run.lease.record;
    if (after.epoch !== control.epoch) return answer('halt');
    if (after.open.phase === phase) return wait(seconds ?? 0);
    runtime.log.info('Phase reached', {
      cluster: after.name,
      operation: after.open.id,
      phase: after.open.phase,
    });
    return answer(directionFrom(phase, after));
  } catch (error) {
    if (error instanceof LeaseLostError) return wait(1);
    throw error;
  }
}

/** Where the machine goes from a phase that the operation is not in. A resumed execution catches up this way. */
function directionFrom(phase: Phase, { open }: LockedRecord): 'continue' | 'halt' {
  if (phase === 'settle') return ROLLBACK_PHASES.includes(open.phase) ? 'continue' : 'halt';
  const isOnWayBack = ROLLBACK_PHASES.includes(phase);
  if (open.phase === 'finish') {
    const hasArrived = isOnWayBack ? !open.rollbackFailure : !open.failure && !open.rollingBack;
    return hasArrived ? 'continue' : 'halt';
  }
  const track = isOnWayBack ? ROLLBACK_PHASES : FORWARD_PHASES[open.machine];
  return track.indexOf(open.phase) > track.indexOf(phase) ? 'continue' : 'halt';
}

/** A `SlipwayError` is the operation's to deal with. Anything else is Slipway's own, and the Task retries it. */
async function work(run: Run, phase: WorkingPhase): Promise<number | undefined> {
  const { open, epoch } = run.lease.record;
  const pause = run.runtime.clock.secondsUntil(open.pausedUntil ?? 0);
  // An earlier release stored whatever pause a vendor asked for.
  if (pause > 0 && !cancellation(open) && pause <= LONGEST_DELAY_SECONDS + 1) return pause;

  let seconds: number | undefined;
  try {
    seconds = await WORK[phase](run);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return retryOrHalt(run, error);
  }
  // A turn that ran to its end is progress. This writes only after trouble.
  if (run.lease.record.epoch === epoch) {
    await run.lease.update((record) => {
      Object.assign(record.open, { troubleSince: undefined, resumes: 0, resumeAt: undefined });
    });
  }
  return seconds;
}

function unlessCancelled(phaseWork: PhaseWork): PhaseWork {
  return async (run) => {
    const cancelled = cancellation(run.lease.record.open);
    if (!cancelled) return phaseWork(run);
    await run.lease.update((record) => halt(record, cancelled, run.runtime.clock.now()));
    return undefined;
  };
}

async function continueAfresh({ runtime, lease }: Run): Promise<undefined> {
  await lease.update((record) => passToNewExecution(record));
  await startOrLeaveToTick(runtime, lease.record);
}
