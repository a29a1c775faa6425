/** The phases made of a driver's steps: one batch at a time, from the cursor. */
import { shorten } from '../../model/errors.ts';
import { secondsOf } from '../../model/fields.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Step } from '../../model/plan.ts';
import type { Failure, LockedRecord, OpenOperation } from '../../store/records.ts';
import { actionOf, attemptStep, type Attempted } from './attempt.ts';
import type { DriverSession } from '../drivers/session.ts';
import { LONGEST_SECONDS, SETTLE_SECONDS } from './polling.ts';
import { openSession } from './session.ts';
import { beginUpgrade, cancellation, enter, enterNextPhase, halt, type Run } from './run.ts';
import { Sender } from '../operations/intent.ts';
import { readPlan } from '../stored.ts';
import { reportStep } from '../queries/views.ts';
import { confirmTeardown } from './gates.ts';
import { hasMissedWindow, planAgain } from './holding.ts';
import { replanForNewDriver } from './replan.ts';

/** The intent may be a twin invocation's, which is about to clear it. */
const INTENT_RECHECK_SECONDS = 20;

/** The characters of progress that a batch shares, so that a large one still fits the cluster's item. */
const BATCH_TEXT_LIMIT = 60_000;

export async function runSteps(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const { open } = lease.record;
  if (open.intent && clock.now() < open.intent.settledAt) {
    return Math.min(clock.secondsUntil(open.intent.settledAt), INTENT_RECHECK_SECONDS);
  }
  const cancelled = cancellation(open);
  if (cancelled && !open.batch.some(isUnderWay)) {
    await lease.update((record) => halt(record, cancelled, clock.now()));
    return undefined;
  }

  if (!cancelled && hasMissedWindow(open, clock.now())) return planAgain(run);

  const [plan, session] = await Promise.all([readPlan(runtime, lease.record), openSession(run)]);
  if (plan.driverVersion !== session.driver.version) return replanForNewDriver(run, session, plan);

  const batch = batchAt(plan.steps, open);
  if (batch.length === 0 && open.phase === 'teardown') return confirmTeardown(run, plan.steps);
  const settleSeconds = Math.max(
    0,
    ...batch.map((step) => actionOf(session, step).settleSeconds ?? SETTLE_SECONDS),
  );
  const sender = new Sender(lease, clock, settleSeconds);
  const results = await attemptBatch(run, session, sender, batch);

  const states = results.map(({ state }) => state);
  const askedFor = Math.max(0, ...results.map(({ retryAfterSeconds = 0 }) => retryAfterSeconds));
  const isDone = states.every(({ ended }) => ended?.status === 'done');
  // After a cancel, what is under way gets one more poll, or more while its call may not have shown yet.
  const isQuiet = clock.now() >= (open.quietAt ?? 0);
  const failure = failureOf(batch, results) ?? (!isDone && isQuiet ? cancelled : undefined);
  if (isDone) {
    const reports = batch.map((step, index) => reportStep(runtime, step, states[index]));
    await runtime.store.operations.reportSteps(open.id, open.stepsReported, reports);
  }
  // The vendor's own word on how each step ended leaves nothing to wait for.
  const leavesNothingToWaitFor =
    isDone || (!sender.mayHaveActed && states.every((state) => state.ended && hasStarted(state)));
  // An intent that was already there is that of an invocation that died before it could say what it had sent.
  const mayHaveBegun = isDone || states.some(hasStarted) || sender.mayHaveActed || open.intent !== undefined;
  await lease.update((record) => {
    sender.account(record.open);
    record.open.batch = states.map((state) => ({
      ...state,
      progress: state.progress && shorten(state.progress, BATCH_TEXT_LIMIT / states.length),
    }));
    record.open.progress = undefined;
    record.open.pausedUntil = askedFor > LONGEST_SECONDS ? clock.after(askedFor) : undefined;
    if (leavesNothingToWaitFor) record.open.quietAt = undefined;
    if (open.phase === 'upgrade' && mayHaveBegun) beginUpgrade(record);
    if (failure) halt(record, failure, clock.now());
    else if (isDone) moveCursor(record, plan.steps, clock.now());
  });
  return failure || isDone ? 0 : secondsToWait(results, askedFor);
}

async function attemptBatch(
  { runtime, lease }: Run,
  session: DriverSession,
  sender: Sender,
  batch: Step[],
): Promise<Attempted[]> {
  const { open } = lease.record;
  const attempts = batch.map((step, index) =>
    attemptStep(
      {
        runtime,
        session,
        sender,
        step,
        stepId: `${open.id}-${open.stepsReported + index}`,
        goneId: open.goneId ?? legacyGoneId(open, session),
        deadlineSeconds:
          deadlineFor(open, session.context.lifecycle) ??
          actionOf(session, step).deadlineFor?.(session.context.spec) ??
          actionOf(session, step).deadlineSeconds,
        mayStart: cancellation(open) === undefined,
      },
      open.batch[index] ?? { since: runtime.clock.now() },
    ),
  );
  // If one throws, the others must not be left running in a Lambda that is about to be frozen.
  await Promise.allSettled(attempts);
  return Promise.all(attempts);
}

/** An earlier release noted none. Before anything is sent, a stored id can only be the old cluster's. */
function legacyGoneId({ phase, changed }: OpenOperation, session: DriverSession): string | undefined {
  return phase === 'provision' && !changed ? session.storedId : undefined;
}

function batchAt(steps: Step[], { cursor, phase }: OpenOperation): Step[] {
  const ahead = steps.slice(cursor);
  const label = ahead[0]?.batch;
  const end = ahead.findIndex(
    (step, index) => step.phase !== phase || (index > 0 && (!label || step.batch !== label)),
  );
  return end < 0 ? ahead : ahead.slice(0, end);
}

function isUnderWay({ startedAt, ended }: Attempted['state']): boolean {
  return startedAt !== undefined && !ended;
}

function deadlineFor({ phase, type }: OpenOperation, { deadlines }: Lifecycle): number | undefined {
  const isCreating = type === 'create' || type === 'replace';
  const byPhase: Partial<Record<typeof phase, string>> = {
    teardown: deadlines?.delete,
    provision: deadlines?.create,
    configure: isCreating ? deadlines?.create : deadlines?.update,
    preflight: deadlines?.upgrade,
    snapshot: deadlines?.upgrade,
    upgrade: deadlines?.upgrade,
    rollback: deadlines?.rollback,
  };
  const deadline = byPhase[phase];
  return deadline === undefined ? undefined : secondsOf(deadline);
}

function failureOf(batch: Step[], results: Attempted[]): Failure | undefined {
  const failures = results.flatMap(({ state, errorCode, isUnknown }, index) =>
    state.ended?.status === 'failed'
      ? [{ errorCode, isUnknown, text: `"${batch[index]?.title}" failed. ${state.progress}` }]
      : [],
  );
  if (failures.length === 0) return undefined;
  const more = failures.length > 1 ? ` (${failures.length - 1} more of its batch failed too.)` : '';
  const cause = failures.every(({ isUnknown }) => isUnknown) ? 'unknown' : 'error';
  return { cause, code: failures[0]?.errorCode, message: `${failures[0]?.text}${more}` };
}

function hasStarted({ firstStartedAt }: Attempted['state']): boolean {
  return firstStartedAt !== undefined;
}

function moveCursor(record: LockedRecord, steps: Step[], now: number): void {
  const { open } = record;
  open.cursor += open.batch.length;
  open.stepsReported += open.batch.length;
  open.batch = [];
  if (steps[open.cursor]?.phase === open.phase) return;
  // A replace forgets the old cluster when it moves on, so it first stays to confirm that it is gone.
  if (open.type === 'replace' && open.phase === 'teardown') enter(record, 'teardown', now);
  else enterNextPhase(record, steps, now);
}

function secondsToWait(results: Attempted[], askedFor: number): number {
  const soonest = Math.min(...results.map(({ waitSeconds }) => waitSeconds));
  return Math.max(Number.isFinite(soonest) ? soonest : 0, askedFor);
}
