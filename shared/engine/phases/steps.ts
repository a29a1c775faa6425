/** The phases made of a driver's steps: one batch at a time, from the cursor. */
import { shorten } from '../../model/errors.ts';
import { secondsOf } from '../../model/fields.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Step } from '../../model/plan.ts';
import type { Failure, OpenOperation, StepState } from '../../store/open-operation.ts';
import type { DriverSession } from '../drivers/session.ts';
import { Sender } from '../operations/intent.ts';
import { reportStep } from '../operations/report.ts';
import { LONGEST_SECONDS, SETTLE_SECONDS } from '../polling.ts';
import { readPlan } from '../stored.ts';
import type { Event } from '../workflow/events.ts';
import { isCancelling } from '../workflow/moves.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { PHASES } from '../workflow/phases.ts';
import { actionOf, attemptStep, type Attempted } from './attempt.ts';
import { checkpointAfter, passCheckpoint } from './checkpoint.ts';
import { gate } from './gate.ts';
import { keepCutMessages } from './logs.ts';
import { replanForNewDriver } from './replan.ts';
import { sessionOf, type Run } from './session.ts';

/** The intent may be that of a repeated invocation, which is about to clear it. */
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
  // It comes first, so that checks that take longer than a short window still come to a verdict.
  if (open.checkpoint) return passCheckpoint(run, open.checkpoint);
  if (hasMissedWindow(open, clock.now())) return lease.apply({ type: 'windowMissed' });

  const [plan, session] = await Promise.all([readPlan(runtime, lease.record), sessionOf(run)]);
  if (plan.driverVersion !== session.driver.version) return replanForNewDriver(run, session, plan);

  const batch = batchAt(plan.steps, open);
  if (batch.length === 0 && open.phase === 'teardown') return gate(run);
  const settleSeconds = Math.max(
    0,
    ...batch.map((step) => actionOf(session, step).settleSeconds ?? SETTLE_SECONDS),
  );
  const sender = new Sender(lease, clock, settleSeconds);
  const results = await attemptBatch(run, session, sender, batch);

  const states = results.map(({ state }) => state);
  const askedFor = Math.max(0, ...results.map(({ retryAfterSeconds = 0 }) => retryAfterSeconds));
  const isDone = states.every(({ ended }) => ended?.status === 'done');
  const failure = failureOf(batch, results);
  if (isDone) {
    const reports = batch.map((step, index) => reportStep(clock, step, states[index], open));
    await runtime.store.operations.reportSteps(open.id, open.stepsReported, reports);
  }
  if (failure) await keepCutMessages(run, session);
  const checkpoint = isDone && (await checkpointAfter(run, batch, plan.steps[open.cursor + batch.length]));
  const sent = sender.outcome();
  // The vendor's own word on how each step ended leaves nothing to wait for.
  const isQuiet =
    isDone || (!sender.mayHaveActed && states.every((state) => state.ended && hasStarted(state)));
  // An intent that was already there is that of an invocation that died before it could say what it had sent.
  const mayHaveBegun = isDone || states.some(hasStarted) || sender.mayHaveActed || open.intent !== undefined;
  const polled: Event = {
    type: 'stepsPolled',
    ...sent,
    quietAt: isQuiet ? undefined : sent.quietAt,
    pausedUntil: askedFor > LONGEST_SECONDS ? clock.after(askedFor) : undefined,
    batch: states.map((state) => ({
      ...state,
      progress: state.progress && shorten(state.progress, BATCH_TEXT_LIMIT / states.length),
    })),
  };
  // A cancel needs a poll that began after it, and late enough to show the last call.
  const mayLag = !isCancelling(open) || clock.now() < (sent.quietAt ?? 0);
  let next: Event = { type: 'stillWaiting', mayLag };
  if (failure) next = { type: 'failed', failure };
  else if (isDone) next = { type: 'batchDone', steps: plan.steps };
  await lease.apply(
    polled,
    open.phase === 'upgrade' && mayHaveBegun && { type: 'upgradeBegun' },
    next,
    checkpoint,
  );
  if (failure || isDone) return 0;
  const soonest = Math.min(...results.map(({ waitSeconds }) => waitSeconds));
  return Math.max(Number.isFinite(soonest) ? soonest : 0, askedFor);
}

/** An outage, Slipway's or the vendor's, can keep an operation from its first change until the window is over. */
function hasMissedWindow(open: OpenOperation, now: number): boolean {
  const { windowClosesAt = Infinity, changed, upgrade } = open;
  const hasBegun = changed || (upgrade?.stage ?? 'planned') !== 'planned';
  return now >= windowClosesAt && !hasBegun && !isCancelling(open);
}

async function attemptBatch(
  { runtime, lease }: Run,
  session: DriverSession,
  sender: Sender,
  batch: Step[],
): Promise<Attempted[]> {
  const { open } = lease.record;
  const attempts = batch.map((step, index) =>
    attemptStep({
      runtime,
      session,
      sender,
      step,
      state: { ...(open.batch[index] ?? { since: runtime.clock.now() }) },
      stepId: `${open.id}-${open.stepsReported + index}`,
      goneId: open.goneId ?? legacyGoneId(open, session),
      deadlineSeconds:
        deadlineFor(open, step, session.context.lifecycle) ??
        actionOf(session, step).deadlineFor?.(session.context.spec) ??
        actionOf(session, step).deadlineSeconds,
      mayStart: !isCancelling(open),
    }),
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

/** The manifest's deadline for the step's phase, if it sets one. Configuring a new cluster is part of creating it. */
function deadlineFor({ type }: OpenOperation, { phase }: Step, { deadlines }: Lifecycle): number | undefined {
  const name = phase === 'configure' && OPERATION_TYPES[type].creates ? 'create' : PHASES[phase].deadline;
  const deadline = name && deadlines?.[name];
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

function hasStarted({ firstStartedAt }: StepState): boolean {
  return firstStartedAt !== undefined;
}
