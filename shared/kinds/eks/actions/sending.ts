/** What every change that Slipway sends to EKS has in common. */
import * as z from 'zod';
import {
  digestOf,
  done,
  pending,
  type ActionContext,
  type Action,
  type Progress,
  type StartContext,
} from '../../../sdk/core.ts';
import { ensureFor, missing, type PollResult, type PollTiming } from '../../../sdk/ensure.ts';
import { hasCode } from '../../../sdk/rejections.ts';
import { call, VENDOR, type Request } from '../api/client.ts';
import type { Cluster } from '../api/schemas.ts';
import { requireCluster } from '../ownership.ts';
import type { Eks } from '../types.ts';
import { LAG_SECONDS } from '../updates.ts';

export const MINUTES = 60;
export const HOURS = 60 * MINUTES;

/** IAM takes a while to show a new role to EKS. */
const NEW_ROLE = {
  seconds: 2 * MINUTES,
  refusal: /assume|role.*(does not exist|polic)|role params|invalid principal/i,
};

export const ensure = ensureFor<Eks>({
  vendor: VENDOR,
  deadlineSeconds: 30 * MINUTES,
  lagSeconds: LAG_SECONDS,
});

/** The SDK would make up a new token for each attempt. This one is the same whenever the step repeats the same call. */
export function send<Result>(
  context: StartContext<Eks>,
  request: Request,
  schema: z.ZodType<Result>,
): Promise<Result> {
  const clientRequestToken = digestOf([context.marker, context.stepId, request]);
  const withToken = { ...request, input: { ...request.input, clientRequestToken } } as Request;
  return context.send(() => call(context, withToken, schema));
}

/** Returns `pending` for a refusal that will pass, and throws any other error. */
export async function waitOut(context: ActionContext<Eks>, error: unknown): Promise<Progress> {
  if (hasCode(error, 'ResourceInUseException'))
    return pending(`EKS is busy with something else: ${error.reason}`);
  if (!hasCode(error, 'InvalidParameterException') || !NEW_ROLE.refusal.test(error.reason)) throw error;
  const { clock, stepId, state } = context;
  const since = state.roleRefusedAt[stepId];
  if (since !== undefined && clock.secondsSince(since) > NEW_ROLE.seconds) throw error;
  const recent = Object.entries(state.roleRefusedAt).filter(([, at]) => clock.secondsSince(at) < HOURS);
  if (since === undefined)
    await context.saveState({ roleRefusedAt: { ...Object.fromEntries(recent), [stepId]: clock.now() } });
  return pending(`Waiting in case the role is new: ${error.reason}`);
}

interface CallsOptions<Goal> {
  readonly goal: z.ZodType<Goal>;
  readonly deadlineSeconds?: number;
  readonly afterLag?: 'resend';
  /** Returns `missing` with the calls that are left to make, in order. */
  readonly poll: (
    context: ActionContext<Eks>,
    goal: Goal,
    timing: PollTiming,
  ) => Promise<PollResult<Request[]>>;
  /** The part that a create among the calls makes. */
  readonly part?: (goal: Goal) => string;
  /** Runs before the calls, with the cluster as it is now. It may throw a refusal. */
  readonly before?: (context: StartContext<Eks>, goal: Goal, cluster: Cluster) => Promise<void> | void;
}

/** An action whose calls have no update to follow. */
export function callsAction<Goal>({ before, part, ...options }: CallsOptions<Goal>): Action<Eks, Goal> {
  return ensure({
    ...options,
    async send(context, goal, requests) {
      // Every call finds the cluster by its name, which another may have by now.
      const cluster = await requireCluster(context);
      await before?.(context, goal, cluster);
      if (part && requests.some(({ action }) => action.startsWith('Create')))
        await noteMade(context, part(goal));
      try {
        for (const request of requests) await send(context, request, z.unknown());
        return undefined;
      } catch (error) {
        return waitOut(context, error);
      }
    },
  });
}

export function unlessEmpty(
  what: string,
  requests: readonly (Request | false | undefined)[],
): PollResult<Request[]> {
  const left = requests.filter((request) => typeof request === 'object');
  return left.length === 0 ? done : missing(what, left);
}

/** So that a part is not orphaned if the operation fails, and the next manifest no longer has it. */
async function noteMade(context: ActionContext<Eks>, part: string): Promise<void> {
  const { made } = context.state;
  if (!made.includes(part)) await context.saveState({ made: [...made, part] });
}
