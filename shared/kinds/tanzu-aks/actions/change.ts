/** The course that every change to an existing cluster takes: wait for quiet, send, and see it through. */
import type * as z from 'zod';
import {
  clusterNotFound,
  done,
  failed,
  pending,
  secondsOf,
  started,
  unseen,
  type Action,
  type Context,
  type Progress,
} from '../../../sdk/core.ts';
import type { WirePool } from '../api/answers.ts';
import type { TanzuApi } from '../api/client.ts';
import { VENDOR } from '../api/http.ts';
import { NotFound } from '../api/transport.ts';
import { clusterVerdict, hasFailed, poolVerdict, readinessForChange, troubleOf, worstOf } from '../phases.ts';
import type { Spec } from '../spec/spec.ts';
import type { Look, TanzuAks } from '../types.ts';
import { hasArrived, mayBeStale, subjectIn, takeLook, UNCONFIRMED, write } from '../writes.ts';

export const usualDeadline = {
  deadlineSeconds: 30 * 60,
  deadlineFor: (spec: Spec): number => secondsOf(spec.ready_wait_timeout),
};

/** A disruption budget can hold up the draining of each node for an hour. */
const UPGRADE_SECONDS = 4 * 3600;

export const upgradeDeadline = {
  deadlineSeconds: UPGRADE_SECONDS,
  deadlineFor: (spec: Spec): number => Math.max(UPGRADE_SECONDS, secondsOf(spec.ready_wait_timeout)),
};

export interface Change<Goal> {
  readonly goal: z.ZodType<Goal>;
  /** What is still not as wanted, in a few words. Undefined when all is. */
  shortfall(look: Look, goal: Goal, spec: Spec): string | undefined;
  send(api: TanzuApi, look: Look, goal: Goal, spec: Spec): Promise<void>;
  /** The state of whatever the change affects, if that is more or less than its subject and the cluster. */
  verdict?(look: Look, goal: Goal): Progress;
}

/** A goal's `pool` names the subject. Without one, it is the cluster. */
export function change<Goal extends object & { pool?: string }>(how: Change<Goal>): Action<TanzuAks, Goal> {
  return {
    goal: how.goal,
    ...usualDeadline,

    start: (context, goal) =>
      withLook(context, goal.pool, async (look) => {
        if (hasArrived(context, look)) return started;
        const readiness = readinessForChange(look);
        if (readiness.status !== 'done') return readiness;
        const subject = subjectIn(look, goal.pool);
        const needsRepair = subject !== undefined && hasFailed(subject);
        if (how.shortfall(look, goal, context.spec) === undefined && !needsRepair) return done;
        await write(context, look, goal.pool, (api) => how.send(api, look, goal, context.spec));
        return started;
      }),

    check: (context, goal) =>
      withLook(context, goal.pool, (look) => {
        const verdict = how.verdict?.(look, goal) ?? verdictOn(look, goal.pool);
        const shortfall = how.shortfall(look, goal, context.spec);
        if (verdict.status !== 'done' || shortfall === undefined) return verdict;
        const trouble = troubleOf(subjectIn(look, goal.pool) ?? look.cluster);
        if (trouble === '' && context.state.lastWrite?.isWitnessed !== true)
          return unseen(`${VENDOR} accepted the change and has shown no work on it; ${shortfall}.`);
        return failed(`${VENDOR} accepted the change and has come to rest, but ${shortfall}.${trouble}`);
      }),
  };
}

/** A step that sends nothing. */
export function watch<Goal>(
  goal: z.ZodType<Goal>,
  judge: (look: Look, context: Context<TanzuAks>, goal: Goal) => Progress | Promise<Progress>,
): Action<TanzuAks, Goal> {
  const look = (context: Context<TanzuAks>, wanted: Goal): Promise<Progress> =>
    withLook(context, undefined, (seen) => judge(seen, context, wanted));
  return { goal, ...usualDeadline, start: look, check: look };
}

/** Judges a look that can be believed. `pool` is one that the step is about. */
export async function withLook<Result>(
  context: Context<TanzuAks>,
  pool: string | undefined,
  judge: (look: Look) => Result | Promise<Result>,
): Promise<Result | Progress> {
  const look = await takeLook(context, pool);
  if (mayBeStale(context)) return pending(UNCONFIRMED);
  if (!look) throw clusterNotFound(VENDOR);
  return judge(look);
}

export function existingPool({ pools }: Look, name: string): WirePool {
  const pool = pools.get(name);
  if (!pool) throw new NotFound(`${VENDOR} reports that node pool ${name} does not exist.`);
  return pool;
}

function verdictOn(look: Look, pool: string | undefined): Progress {
  const verdict = clusterVerdict(look.cluster);
  if (pool === undefined || (verdict.status !== 'done' && !look.pools.has(pool))) return verdict;
  return worstOf([verdict, poolVerdict(existingPool(look, pool))]);
}
