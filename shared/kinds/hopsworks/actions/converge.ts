/** The one shape that most actions have: wait for the cluster to rest, send one call, wait for its effect. */
import type * as z from 'zod';
import {
  done,
  failed,
  pending,
  started,
  unseen,
  type Action,
  type CheckContext,
  type Progress,
} from '../../../sdk/core.ts';
import type { Cluster } from '../api/answers.ts';
import { HopsworksApi } from '../api/client.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest, type Condition } from '../condition.ts';
import { GRACE_SECONDS, ownCluster, unseenChange } from '../staleness.ts';
import type { Hopsworks } from '../types.ts';

export const HOURS = 3600;

export interface Convergence<Goal> {
  readonly goal: z.ZodType<Goal>;
  /** The conditions in which the service accepts the call. */
  readonly needs: readonly Condition[];
  /** Asked only of a cluster at rest. */
  readonly isReached: (cluster: Cluster, goal: Goal) => boolean;
  /** Works out what is missing from the cluster as it is now. */
  readonly send: (api: HopsworksApi, cluster: Cluster, goal: Goal) => Promise<void>;
  /** Why the goal is out of reach for a cluster that rests in another condition than those needed. */
  readonly explainObstacle?: (cluster: Cluster, goal: Goal) => string;
}

export function converge<Goal>(convergence: Convergence<Goal>): Action<Hopsworks, Goal> {
  const { needs, isReached, send, explainObstacle = () => mustBe(needs) } = convergence;
  return {
    goal: convergence.goal,
    deadlineSeconds: 4 * HOURS,

    async start(context, goal) {
      const cluster = await ownCluster(context);
      const condition = conditionOf(cluster);
      // The work under way may be this very step's, sent by an attempt whose reply was lost.
      if (condition === 'busy') return pending(describeProgress(cluster));
      if (isAtRest(condition) && isReached(cluster, goal)) return done;
      if (!needs.includes(condition)) {
        return failed(isAtRest(condition) ? explainObstacle(cluster, goal) : describeFailure(cluster));
      }
      await context.send(() => send(new HopsworksApi(context), cluster, goal));
      await context.saveState({ unseen: unseenChange(context, cluster) });
      return started;
    },

    async check(context, goal) {
      const cluster = await ownCluster(context);
      if (context.state.unseen) return awaitEffect(context, cluster);
      const condition = conditionOf(cluster);
      if (condition === 'busy') return pending(describeProgress(cluster));
      if (!isAtRest(condition)) return failed(describeFailure(cluster));
      return isReached(cluster, goal) ? done : awaitEffect(context, cluster);
    },
  };
}

/** Nothing shows of an accepted call. It is never sent again on that evidence: worker counts would add up. */
export async function awaitEffect(context: CheckContext<Hopsworks>, cluster: Cluster): Promise<Progress> {
  if (context.secondsSinceStart < GRACE_SECONDS) return pending('accepted, and not showing yet');
  const hasShown = context.state.unseen === undefined;
  await context.saveState({ unseen: undefined });
  const shown = `(the cluster is: ${describeProgress(cluster)})`;
  return hasShown
    ? failed(`Hopsworks accepted the request, but did not carry it out ${shown}.`)
    : unseen(`Hopsworks accepted the request, but did not carry it out or does not show it yet ${shown}.`);
}

export function mustBe(needs: readonly Condition[]): string {
  return `This step needs the cluster ${needs.join(' or ')}, and it has been started or stopped outside Slipway.`;
}
