/** One turn of one step: start it if it has not started, and look at it once. */
import type { Action, CheckResult, StartResult } from '../model/driver.ts';
import { SlipwayError, TransientError, type ErrorCode } from '../model/errors.ts';
import { formatSeconds } from '../model/fields.ts';
import type { Step } from '../model/plan.ts';
import type { StepState } from '../store/records.ts';
import type { DriverSession } from './driver-session.ts';
import { secondsToNextLook, secondsToRetry } from './polling.ts';
import type { Runtime } from './runtime.ts';
import type { Sender } from './sender.ts';

export interface Attempt {
  readonly runtime: Runtime;
  readonly session: DriverSession;
  readonly sender: Sender;
  readonly step: Step;
  readonly stepId: string;
  readonly deadlineSeconds: number;
  /** False once the operation is stopping: what is under way is still watched, and nothing new begins. */
  readonly mayStart: boolean;
}

export interface Attempted {
  readonly state: StepState;
  readonly waitSeconds: number;
  /** How long the vendor asked us to stay away. */
  readonly retryAfterSeconds?: number;
  readonly errorCode?: ErrorCode;
}

export function actionOf({ driver, kind }: DriverSession, step: Step): Action {
  const action = driver.actions[step.action];
  if (!action) throw new SlipwayError('internal', `The ${kind.name} driver has no action "${step.action}".`);
  return action;
}

export async function attemptStep(attempt: Attempt, before: StepState): Promise<Attempted> {
  const state = { ...before };
  if (state.ended || (state.startedAt === undefined && !attempt.mayStart))
    return { state, waitSeconds: Infinity };
  const { clock } = attempt.runtime;
  try {
    const result = await startAndCheck(attempt, state);
    state.troubleSince = undefined;
    if (result.status === 'done') return await finish(attempt, state, before);
    if (result.status === 'failed')
      return fail(attempt, state, attempt.session.message(result.reason), 'vendor');

    state.progress = attempt.session.message(result.progress);
    if (result.status === 'again') state.startedAt = undefined;
    const elapsed = clock.secondsSince(state.startedAt ?? state.since);
    const expected = state.startedAt === undefined ? undefined : state.expectedSeconds;
    const waitSeconds = result.status === 'again' ? 1 : secondsToNextLook(elapsed, expected);
    return withinDeadline(
      attempt,
      state,
      waitSeconds,
      result.status === 'pending' ? result.retryAfterSeconds : undefined,
    );
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    if (!(error instanceof TransientError)) return fail(attempt, state, error.message, error.code);
    state.progress = error.message;
    state.troubleSince ??= clock.now();
    return withinDeadline(
      attempt,
      state,
      secondsToRetry(clock.secondsSince(state.troubleSince)),
      error.retryAfterSeconds,
    );
  }
}

async function startAndCheck(
  { runtime, session, sender, step, stepId }: Attempt,
  state: StepState,
): Promise<CheckResult> {
  const { clock, store } = runtime;
  const action = actionOf(session, step);
  const goal = await session.call(() => action.goal.parse(session.masking.fill(step.goal)));

  if (state.startedAt === undefined) {
    const result: StartResult = await sender.during((send) =>
      session.call(() => action.start(session.contextWith({ stepId, goneId: undefined, send }), goal)),
    );
    if (result.status !== 'started') return result;
    state.startedAt = clock.now();
    state.firstStartedAt ??= state.startedAt;
    // An estimate is not worth losing the news that the step has started.
    state.expectedSeconds ??= await store.durations
      .expected(session.kind.name, step.action)
      .catch(() => undefined);
  }
  const secondsSinceStart = clock.secondsSince(state.startedAt);
  return session.call(() =>
    action.check(session.contextWith({ stepId, goneId: undefined, secondsSinceStart }), goal),
  );
}

async function finish(
  { runtime, session, step }: Attempt,
  state: StepState,
  before: StepState,
): Promise<Attempted> {
  const { clock, store } = runtime;
  if (before.startedAt !== undefined) {
    const seconds = Math.max(1, clock.secondsSince(before.startedAt));
    await store.durations.learn(session.kind.name, step.action, seconds, state.expectedSeconds);
  }
  return {
    state: { ...state, progress: undefined, ended: { status: 'done', at: clock.now() } },
    waitSeconds: Infinity,
  };
}

function fail({ runtime }: Attempt, state: StepState, reason: string, errorCode: ErrorCode): Attempted {
  const ended = { status: 'failed', at: runtime.clock.now() } as const;
  return { state: { ...state, progress: reason, ended }, waitSeconds: Infinity, errorCode };
}

function withinDeadline(
  attempt: Attempt,
  state: StepState,
  waitSeconds: number,
  retryAfterSeconds?: number,
): Attempted {
  const left =
    attempt.deadlineSeconds - attempt.runtime.clock.secondsSince(state.firstStartedAt ?? state.since);
  if (left > 0) return { state, waitSeconds: Math.min(waitSeconds, left), retryAfterSeconds };
  const reason = `It missed its deadline of ${formatSeconds(attempt.deadlineSeconds)}. Last seen: ${state.progress}`;
  return fail(attempt, state, reason, state.troubleSince === undefined ? 'vendor' : 'unavailable');
}
