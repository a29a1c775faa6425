/**
 * Actions of the usual form: poll, send what is missing, and poll until it shows. One `poll` function serves both
 * before and after the call, so a step that is repeated after a crash sends nothing twice.
 * examples/custom-kind/actions.ts shows a create, a change and a delete.
 *
 * A create is `missing` while there is no cluster. A delete is `missing` until `hasStarted`, whatever the poll
 * finds, because a single not-found may be wrong; it sets `afterLag: 'resend'`.
 */
import * as z from 'zod';
import {
  again,
  pending,
  started,
  unseen,
  type Action,
  type ActionContext,
  type CheckContext,
  type CheckResult,
  type DriverTypes,
  type Progress,
  type StartContext,
  type StartResult,
} from '../model/driver.ts';
import { messageOf } from '../model/errors.ts';
import { formatSeconds } from '../model/fields.ts';

export interface Missing<Found = undefined> {
  readonly status: 'missing';
  readonly what: string;
  readonly found: Found;
}

export interface UnderWay {
  readonly status: 'under-way';
  readonly progress: string;
}

/** `done` and `failed` end the step. `pending` waits, as for someone else's change, and sends nothing meanwhile. */
export type PollResult<Found = undefined> = Progress | UnderWay | Missing<Found>;

/**
 * The goal is not reached, and the vendor is not working on it. `what` completes "waiting for Acme to show ...".
 * `found` is passed to `send`, which then need not read it again.
 */
export function missing(what: string): Missing;
export function missing<Found>(what: string, found: Found): Missing<Found>;
export function missing(what: string, found?: unknown): Missing<unknown> {
  return { status: 'missing', what, found };
}

/** The vendor is working on this step's goal. Unlike `pending`, it counts as the step having started. */
export function underWay(progress: string): UnderWay {
  return { status: 'under-way', progress };
}

/** Where the step stands at the time of a poll. */
export interface PollTiming {
  /** The call was accepted, or an earlier poll found the work under way. */
  readonly hasStarted: boolean;
  /** It started less than `lagSeconds` ago, so a read may still show the earlier state. */
  readonly mayBeStale: boolean;
  /** Zero until it has started. */
  readonly secondsSinceStart: number;
}

const NOT_STARTED: PollTiming = { hasStarted: false, mayBeStale: false, secondsSinceStart: 0 };

/** What all of a kind's actions have in common. Each action can override any of it. */
export interface EnsureDefaults<T extends DriverTypes> extends Omit<Action<T>, 'goal' | 'start' | 'check'> {
  /** For messages. */
  readonly vendor: string;
  /**
   * How long reads may go on showing the state from before an accepted call.
   * @default 60
   */
  readonly lagSeconds?: number;
  /**
   * What to do when the goal is still missing `lagSeconds` after the call was accepted. `fail` reports the outcome
   * as unknown. Choose `resend` only if a second call does no harm.
   * @default 'fail'
   */
  readonly afterLag?: 'fail' | 'resend';
}

export interface EnsureOptions<T extends DriverTypes, Goal, Found> extends Partial<
  Omit<EnsureDefaults<T>, 'afterLag'>
> {
  /** Leave it out if the step has no goal besides the spec. */
  readonly goal?: z.ZodType<Goal>;
  /** Reads once, and compares what it finds with the goal. */
  readonly poll: (context: ActionContext<T>, goal: Goal, timing: PollTiming) => Promise<PollResult<Found>>;
  /**
   * Makes the calls, each inside `context.send`. Returning nothing means `started`. A step that only waits has
   * no `send`.
   */
  readonly send?: (context: StartContext<T>, goal: Goal, found: Found) => Promise<StartResult | void>;
  /** Errors from `send` that mean "not yet", such as a permission that is still propagating. */
  readonly retryOn?: (error: unknown) => boolean;
  /** As in `EnsureDefaults`, or a function that returns the result itself. */
  readonly afterLag?:
    | EnsureDefaults<T>['afterLag']
    | ((context: CheckContext<T>, goal: Goal, found: Found) => CheckResult | Promise<CheckResult>);
}

export type Ensure<T extends DriverTypes> = <Goal = undefined, Found = undefined>(
  options: EnsureOptions<T, Goal, Found>,
) => Action<T, Goal>;

/** Returns the `ensure` function with which one kind writes its actions. */
export function ensureFor<T extends DriverTypes>(defaults: EnsureDefaults<T>): Ensure<T> {
  return (options) => actionOf(defaults, options);
}

function actionOf<T extends DriverTypes, Goal, Found>(
  defaults: EnsureDefaults<T>,
  options: EnsureOptions<T, Goal, Found>,
): Action<T, Goal> {
  const settings = { ...defaults, ...options };
  const { vendor, lagSeconds = 60, poll, send, retryOn, afterLag = 'fail', ...limits } = settings;
  const waitingFor = (what: string): string => `waiting for ${vendor} to show ${what}`;
  return {
    ...limits,
    goal: options.goal ?? (z.undefined() as z.ZodType as z.ZodType<Goal>),

    async start(context, goal) {
      const result = await poll(context, goal, NOT_STARTED);
      if (result.status === 'under-way') return started;
      if (result.status !== 'missing') return result;
      if (!send) return pending(waitingFor(result.what));
      try {
        return (await send(context, goal, result.found)) ?? started;
      } catch (error) {
        if (retryOn?.(error)) return pending(messageOf(error));
        throw error;
      }
    },

    async check(context, goal) {
      const { secondsSinceStart } = context;
      const mayBeStale = secondsSinceStart < lagSeconds;
      const result = await poll(context, goal, { hasStarted: true, mayBeStale, secondsSinceStart });
      if (result.status === 'under-way') return pending(result.progress);
      if (result.status !== 'missing') return result;
      if (mayBeStale) return pending(waitingFor(result.what));
      if (afterLag === 'resend') return again(waitingFor(result.what));
      if (afterLag !== 'fail') return afterLag(context, goal, result.found);
      return unseen(
        `${vendor} accepted the request, but after ${formatSeconds(lagSeconds)} it does not show ${result.what}.`,
      );
    },
  };
}
