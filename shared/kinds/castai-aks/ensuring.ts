import * as z from 'zod';
import {
  again,
  done,
  pending,
  started,
  type Action,
  type ActionContext,
  type Progress,
  type StartContext,
  type StartResult,
} from '../../sdk/core.ts';
import { NotFound, Refusal, type Rejection } from './api/rest.ts';
import type { CastaiAks } from './types.ts';

export type Starting = StartContext<CastaiAks>;

export const noGoal = z.undefined();
/** Azure's permissions and directory objects take minutes to reach every replica. */
export const PROPAGATION_SECONDS = 15 * 60;
/** How long a read may go on showing the state from before an accepted call. */
export const READ_LAG_SECONDS = 60;

interface Ensuring<Goal> {
  readonly goal: z.ZodType<Goal>;
  readonly isMet: (context: ActionContext<CastaiAks>, goal: Goal, hasSent: boolean) => Promise<boolean>;
  /** Answers nothing once it has sent what is missing. */
  readonly send: (context: Starting, goal: Goal) => Promise<StartResult | void>;
  /** How long to go on looking before sending again. @default READ_LAG_SECONDS */
  readonly lagSeconds?: number;
  /** Refusals that mean "not yet". */
  readonly passing?: (rejection: Rejection) => boolean;
}

/** An action whose goal a look can show: look, send if need be, and look until it shows. */
export function ensuring<Goal>({
  goal,
  isMet,
  send,
  passing,
  lagSeconds = READ_LAG_SECONDS,
}: Ensuring<Goal>): Action<CastaiAks, Goal> {
  return {
    goal,
    deadlineSeconds: PROPAGATION_SECONDS,
    async start(context, wanted) {
      if (await isMet(context, wanted, false)) return done;
      return patiently(async () => (await send(context, wanted)) ?? started, passing);
    },
    async check(context, wanted) {
      if (await isMet(context, wanted, true)) return done;
      const progress = 'The change was accepted, but does not show yet.';
      return context.secondsSinceStart < lagSeconds ? pending(progress) : again(progress);
    },
  };
}

/** An action that is over when its calls have been answered. It returns nothing then, or else `pending`. */
export function atOnce<Goal>(
  goal: z.ZodType<Goal>,
  act: (context: Starting, goal: Goal) => Promise<Progress | void>,
  passing?: (rejection: Rejection) => boolean,
): Action<CastaiAks, Goal> {
  return {
    goal,
    deadlineSeconds: PROPAGATION_SECONDS,
    start: (context, wanted) =>
      patiently(() => act(context, wanted).then((progress) => progress ?? done), passing),
    check: async () => done,
  };
}

async function patiently(
  work: () => Promise<StartResult>,
  passing: ((rejection: Rejection) => boolean) | undefined,
): Promise<StartResult> {
  try {
    return await work();
  } catch (error) {
    const isRejection = error instanceof Refusal || error instanceof NotFound;
    if (isRejection && passing?.(error)) return pending(error.message);
    throw error;
  }
}
