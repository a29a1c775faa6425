/** What every change to an existing cluster does: wait until it is idle, send, and poll until the work ends. */
import * as z from 'zod';
import { clusterNotFound, done, failed, pending, secondsOf, unseen } from '../../../sdk/core.ts';
import type { Action, ActionContext, Context, Progress } from '../../../sdk/core.ts';
import { ensureFor, missing, underWay, type UnderWay } from '../../../sdk/ensure.ts';
import { NotFound } from '../../../sdk/rejections.ts';
import type { TanzuApi } from '../api/client.ts';
import type { WirePool } from '../api/schemas.ts';
import {
  clusterProgress,
  hasFailed,
  poolProgress,
  problemsOf,
  readinessForChange,
  worstOf,
} from '../phases.ts';
import type { Spec } from '../spec/spec.ts';
import { VENDOR, type LiveCluster, type TanzuAks } from '../types.ts';
import { hasArrived, mayBeStale, readLive, subjectIn, UNCONFIRMED, write } from '../writes.ts';

export const ensure = ensureFor<TanzuAks>({
  vendor: VENDOR,
  deadlineSeconds: 30 * 60,
  deadlineFor: (spec) => secondsOf(spec.ready_wait_timeout),
  // Polls wait out stale reads themselves, by `mayBeStale`.
  lagSeconds: 0,
});

export const noGoal = z.object({});
export const poolGoal = z.object({ pool: z.string() });

export interface Change<Goal> {
  readonly goal: z.ZodType<Goal>;
  /** What is still not as wanted, in a few words. Undefined when all is. */
  unmet(live: LiveCluster, goal: Goal, spec: Spec): string | undefined;
  send(api: TanzuApi, live: LiveCluster, goal: Goal, spec: Spec): Promise<void>;
  /** The progress of whatever the change affects. By default, that is its subject and the cluster. */
  progress?(live: LiveCluster): Progress;
}

/** A goal's `pool` names the subject. Without one, it is the cluster. */
export function change<Goal extends object & { pool?: string }>(how: Change<Goal>): Action<TanzuAks, Goal> {
  function outcome({ spec, state }: Context<TanzuAks>, live: LiveCluster, goal: Goal): Progress {
    const progress = how.progress?.(live) ?? progressOf(live, goal.pool);
    const unmet = how.unmet(live, goal, spec);
    if (progress.status !== 'done' || unmet === undefined) return progress;
    const problems = problemsOf(subjectIn(live, goal.pool) ?? live.cluster);
    if (problems === '' && state.lastWrite?.isWitnessed !== true)
      return unseen(`${VENDOR} accepted the change and has shown no work on it; ${unmet}.`);
    return failed(`${VENDOR} accepted the change and is idle again, but ${unmet}.${problems}`);
  }

  return ensure<Goal, LiveCluster>({
    goal: how.goal,
    poll: (context, goal, { hasStarted }) =>
      withLive(context, goal.pool, (live) => {
        if (hasStarted) return outcome(context, live, goal);
        const reason = reasonNotToSend(context, live);
        if (reason) return reason;
        const subject = subjectIn(live, goal.pool);
        const needsRepair = subject !== undefined && hasFailed(subject);
        return how.unmet(live, goal, context.spec) !== undefined || needsRepair
          ? missing('the change', live)
          : done;
      }),
    send: (context, goal, live) =>
      write(context, live, goal.pool, (api) => how.send(api, live, goal, context.spec)),
  });
}

/** A step that sends nothing. */
export function watch<Goal>(
  goal: z.ZodType<Goal>,
  check: (live: LiveCluster, context: Context<TanzuAks>, goal: Goal) => Progress | Promise<Progress>,
): Action<TanzuAks, Goal> {
  return ensure({
    goal,
    poll: (context, wanted) => withLive(context, undefined, (live) => check(live, context, wanted)),
  });
}

/** Calls `use` once the cluster exists and reads are not stale. `pool` is one that the step is about. */
export async function withLive<Result>(
  context: Context<TanzuAks>,
  pool: string | undefined,
  use: (live: LiveCluster) => Result | Promise<Result>,
): Promise<Result | Progress> {
  const live = await readLive(context, pool);
  if (mayBeStale(context)) return pending(UNCONFIRMED);
  if (!live) throw clusterNotFound(VENDOR);
  return use(live);
}

/** The step's change has arrived already, or the cluster cannot take one now. */
export function reasonNotToSend(
  context: ActionContext<TanzuAks>,
  live: LiveCluster,
): UnderWay | Progress | undefined {
  if (hasArrived(context, live)) return underWay('The change has arrived.');
  const readiness = readinessForChange(live);
  return readiness.status === 'done' ? undefined : readiness;
}

export function existingPool({ pools }: LiveCluster, name: string): WirePool {
  const pool = pools.get(name);
  if (!pool) throw new NotFound(`${VENDOR} reports that node pool ${name} does not exist.`);
  return pool;
}

function progressOf(live: LiveCluster, pool: string | undefined): Progress {
  const progress = clusterProgress(live.cluster);
  if (pool === undefined || (progress.status !== 'done' && !live.pools.has(pool))) return progress;
  return worstOf([progress, poolProgress(existingPool(live, pool))]);
}
