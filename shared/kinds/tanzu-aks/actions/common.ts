/** What every change to an existing cluster does: wait until it is idle, send, and poll until the work ends. */
import * as z from 'zod';
import { clusterNotFound, done, failed, pending, secondsOf, unseen } from '../../../sdk/core.ts';
import type { Action, Context, Progress } from '../../../sdk/core.ts';
import { ensureFor, missing } from '../../../sdk/ensure.ts';
import { hasFailed, problemsOf, subjectProgress } from '../phases.ts';
import type { Spec } from '../spec/spec.ts';
import { VENDOR, type LiveCluster, type TanzuAks } from '../types.ts';
import { mayBeStale, readLive, reasonNotToSend, subjectIn, UNCONFIRMED, write } from '../writes.ts';

export const ensure = ensureFor<TanzuAks>({
  vendor: VENDOR,
  deadlineSeconds: 30 * 60,
  deadlineFor: (spec) => secondsOf(spec.ready_wait_timeout),
  // Polls wait out stale reads themselves, by `mayBeStale`.
  lagSeconds: 0,
});

export const noGoal = z.object({});
export const poolGoal = z.object({ pool: z.string() });

interface Change<Goal> {
  readonly goal: z.ZodType<Goal>;
  /** What is still not as wanted, in a few words. Undefined when all is. */
  unmet(live: LiveCluster, goal: Goal, spec: Spec): string | undefined;
  send(context: Context<TanzuAks>, live: LiveCluster, goal: Goal): Promise<object>;
  /** The progress of whatever the change affects. By default, that is its subject and the cluster. */
  progress?(live: LiveCluster): Progress;
}

/** A goal's `pool` names the subject. Without one, it is the cluster. */
export function change<Goal extends object & { pool?: string }>(how: Change<Goal>): Action<TanzuAks, Goal> {
  function outcome({ spec, state }: Context<TanzuAks>, live: LiveCluster, goal: Goal): Progress {
    const progress = how.progress?.(live) ?? subjectProgress(live, goal.pool);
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
        const isMet = how.unmet(live, goal, context.spec) === undefined;
        return isMet && !needsRepair ? done : missing('the change', live);
      }),
    async send(context, goal, live) {
      await write(context, live, goal.pool, () => how.send(context, live, goal));
    },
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
