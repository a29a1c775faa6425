/** One Task's work on one step: start it if it has not started, and poll it once. */
import { again, type Action, type CheckResult, type StartResult } from '../../model/driver.ts';
import { boundedDelay, SlipwayError, TransientError, type ErrorCode } from '../../model/errors.ts';
import { formatSeconds } from '../../model/fields.ts';
import type { Step } from '../../model/plan.ts';
import type { StepState } from '../../store/open-operation.ts';
import { checkedAction, driverFault } from '../drivers/results.ts';
import type { DriverSession } from '../drivers/session.ts';
import type { Sender } from '../operations/intent.ts';
import {
  CONFIRM_SECONDS,
  secondsLeft,
  secondsToNextPoll,
  secondsToNextQuickPoll,
  secondsToRetry,
  SETTLE_SECONDS,
} from '../polling.ts';
import type { Runtime } from '../runtime.ts';
import { mayHaveRotatedSince } from '../secrets/rotation.ts';

export interface Attempt {
  readonly runtime: Runtime;
  readonly session: DriverSession;
  readonly sender: Sender;
  readonly step: Step;
  /** The attempt changes it in place. */
  readonly state: StepState;
  readonly stepId: string;
  readonly goneId: string | undefined;
  readonly deadlineSeconds: number;
  /** False once the operation is stopping: what is under way is still watched, and nothing new begins. */
  readonly mayStart: boolean;
}

export interface Attempted {
  readonly state: StepState;
  readonly waitSeconds: number;
  /** How long the vendor asked us to stay away, cut to the deadline. */
  readonly retryAfterSeconds?: number;
  readonly errorCode?: ErrorCode;
  /** It ended without the vendor's word on it, so it may well have succeeded. */
  readonly isUnknown?: boolean;
}

export function actionOf({ driver, kind }: DriverSession, step: Step): Action {
  const action = driver.actions[step.action];
  if (!action) throw driverFault(kind, `has no action "${step.action}".`);
  return checkedAction(kind, step.action, action);
}

export async function attemptStep(attempt: Attempt): Promise<Attempted> {
  const { runtime, session, state } = attempt;
  if (state.ended || (state.startedAt === undefined && !attempt.mayStart))
    return { state, waitSeconds: Infinity };
  const before = { ...state };
  try {
    let result = await startAndCheck(attempt);
    if (result.status === 'failed' && result.isUnseen && (await mayHaveSentOldSecret(attempt)))
      result = again('The connection was changed after the call, so the step starts again.');
    state.troubleSince = state.errorSince = undefined;
    if (result.status === 'done') return await finish(attempt, before);
    if (result.status === 'failed')
      return { ...fail(attempt, session.message(result.reason), 'vendor'), isUnknown: result.isUnseen };

    state.progress = session.message(result.progress);
    if (result.status === 'again') state.startedAt = undefined;
    const elapsed = runtime.clock.secondsSince(state.startedAt ?? state.since);
    const expected = state.startedAt === undefined ? undefined : state.expectedSeconds;
    const { isQuick } = actionOf(session, attempt.step);
    const usual = isQuick ? secondsToNextQuickPoll(elapsed) : secondsToNextPoll(elapsed, expected);
    const waitSeconds = result.status === 'again' ? 1 : usual;
    const askedFor = result.status === 'pending' ? result.retryAfterSeconds : undefined;
    return withinDeadline(attempt, waitSeconds, askedFor);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return afterError(attempt, error);
  }
}

function mayHaveSentOldSecret({ runtime, session, state }: Attempt): Promise<boolean> {
  return mayHaveRotatedSince(runtime, session.manifest, state.startedAt ?? Infinity);
}

/** Only a refusal in `start` is believed at once. A poll's error has to last, and a transient one is no verdict. */
function afterError(attempt: Attempt, error: SlipwayError): Attempted {
  const { runtime, state } = attempt;
  const { clock } = runtime;
  const isTransient = error instanceof TransientError;
  if (!isTransient && state.startedAt === undefined) return fail(attempt, error.message, error.code);
  state.progress = error.message;
  state.troubleSince ??= clock.now();
  if (isTransient && error.reply !== 'not-found') {
    const waitSeconds = secondsToRetry(clock.secondsSince(state.troubleSince));
    return withinDeadline(attempt, waitSeconds, error.retryAfterSeconds);
  }
  state.errorSince ??= clock.now();
  if (clock.secondsSince(state.errorSince) < SETTLE_SECONDS) return withinDeadline(attempt, CONFIRM_SECONDS);
  // Whether the cluster is really gone is settled next. If it is not, the step has not failed either.
  return { ...fail(attempt, error.message, error.code), isUnknown: isTransient };
}

async function startAndCheck(attempt: Attempt): Promise<CheckResult> {
  const { runtime, session, sender, step, state, stepId, goneId } = attempt;
  const { clock } = runtime;
  const action = actionOf(session, step);
  const goal = await session.call(() => action.goal.parse(session.masking.fill(step.goal)));

  if (state.startedAt === undefined) {
    const result: StartResult = await sender.during((send) =>
      session.call(() => action.start(session.contextWith({ stepId, goneId, send }), goal)),
    );
    if (result.status === 'pending' && action.isQuick && state.progress === undefined)
      await estimate(attempt);
    if (result.status !== 'started') return result;
    state.startedAt = clock.now();
    if (state.firstStartedAt === undefined)
      Object.assign(state, { firstStartedAt: state.startedAt, downtime: undefined });
    await estimate(attempt);
  }
  const secondsSinceStart = clock.secondsSince(state.startedAt);
  return session.call(() => action.check(session.contextWith({ stepId, goneId, secondsSinceStart }), goal));
}

/** An estimate is not worth losing the news that the step has started. */
async function estimate({ runtime, session, step, state }: Attempt): Promise<void> {
  state.expectedSeconds ??= await runtime.store.durations
    .expected(session.kind.name, step.action)
    .catch(() => undefined);
}

async function finish({ runtime, session, step, state }: Attempt, before: StepState): Promise<Attempted> {
  const { clock, store } = runtime;
  // A quick action may do all its work in `start`, and never return `started`.
  const hasWorkedInStart = actionOf(session, step).isQuick && before.progress !== undefined;
  const beganAt = before.startedAt ?? (hasWorkedInStart ? before.since : undefined);
  if (beganAt !== undefined && before.downtime === undefined) {
    const seconds = Math.max(1, clock.secondsSince(beganAt));
    await store.durations.learn(session.kind.name, step.action, seconds, state.expectedSeconds);
  }
  const ended = { status: 'done', at: clock.now() } as const;
  return { state: { ...state, progress: undefined, ended }, waitSeconds: Infinity };
}

function fail({ runtime, state }: Attempt, reason: string, errorCode: ErrorCode): Attempted {
  const ended = { status: 'failed', at: runtime.clock.now() } as const;
  return { state: { ...state, progress: reason, ended }, waitSeconds: Infinity, errorCode };
}

function withinDeadline(attempt: Attempt, waitSeconds: number, retryAfterSeconds?: number): Attempted {
  const { runtime, state, deadlineSeconds } = attempt;
  const { clock } = runtime;
  const { firstStartedAt, since, downtime = 0, troubleSince } = state;
  const toDeadline = deadlineSeconds + downtime - clock.secondsSince(firstStartedAt ?? since);
  const isUnknown = troubleSince !== undefined;
  const left = isUnknown
    ? secondsLeft(toDeadline, clock.secondsSince(troubleSince), SETTLE_SECONDS)
    : toDeadline;
  if (left > 0) {
    const askedFor = Math.min(boundedDelay(retryAfterSeconds) ?? 0, left);
    return { state, waitSeconds: Math.min(waitSeconds, left), retryAfterSeconds: askedFor };
  }
  const reason = `It missed its deadline of ${formatSeconds(deadlineSeconds)}. Last seen: ${state.progress}`;
  return { ...fail(attempt, reason, isUnknown ? 'unavailable' : 'vendor'), isUnknown };
}
