/** The form that most actions have: wait for the cluster to rest, send one call, and wait for its effect. */
import * as z from 'zod';
import {
  digestOf,
  done,
  failed,
  pending,
  unseen,
  type Action,
  type ActionContext,
  type Progress,
} from '../../../sdk/core.ts';
import { ensureFor, missing, underWay } from '../../../sdk/ensure.ts';
import { HopsworksApi } from '../api/client.ts';
import type { Cluster } from '../api/responses.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest, type Condition } from '../condition.ts';
import { LAG_SECONDS, ownCluster, unseenChange } from '../ownership.ts';
import type { Hopsworks } from '../types.ts';

const HOURS = 3600;

const ensure = ensureFor<Hopsworks>({
  vendor: 'Hopsworks',
  deadlineSeconds: 4 * HOURS,
  lagSeconds: LAG_SECONDS,
});

interface Convergence<Goal> {
  readonly goal?: z.ZodType<Goal>;
  /** The conditions in which Hopsworks accepts the call. */
  readonly needs: readonly Condition[];
  /** Asked only of a cluster at rest. */
  readonly isReached: (cluster: Cluster, goal: Goal) => boolean;
  /** Works out what is missing from the cluster as it is now. */
  readonly send: (api: HopsworksApi, cluster: Cluster, goal: Goal) => Promise<void>;
  /** Why the goal is out of reach for a cluster that rests in another condition than those needed. */
  readonly explainObstacle?: (cluster: Cluster, goal: Goal) => string;
}

export function converge<Goal = undefined>(convergence: Convergence<Goal>): Action<Hopsworks, Goal> {
  const { needs, isReached, send, explainObstacle = () => mustBe(needs) } = convergence;
  return ensure<Goal, Cluster>({
    goal: convergence.goal,
    async poll(context, goal, { hasStarted }) {
      const cluster = await ownCluster(context);
      if (hasStarted && context.state.unseen) return missing('the change', cluster);
      const condition = conditionOf(cluster);
      // The work under way may be this very step's, sent by an attempt whose response was lost.
      if (condition === 'busy') return pending(describeProgress(cluster));
      if (isAtRest(condition) && isReached(cluster, goal)) return done;
      if (hasStarted ? isAtRest(condition) : needs.includes(condition)) return missing('the change', cluster);
      return failed(isAtRest(condition) ? explainObstacle(cluster, goal) : describeFailure(cluster));
    },
    async send(context, goal, cluster) {
      await context.send(() => send(new HopsworksApi(context), cluster, goal));
      await context.saveState({ unseen: unseenChange(context, cluster) });
    },
    afterLag: notCarriedOut,
  });
}

/**
 * The cluster is always read first. While its pipeline flag is set, a new backup may read as not found, and a
 * finished one may still be followed by a restart.
 */
export const backUp = ensure<undefined, Cluster>({
  deadlineSeconds: 3 * HOURS,
  async poll(context, _goal, { hasStarted }) {
    const cluster = await ownCluster(context);
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    if (!isAtRest(condition)) return failed(describeFailure(cluster));

    const backups = await new HopsworksApi(context).backups(cluster.id);
    const backup = backups.find((each) => each.backupName === backupName(context));
    if (!backup && !hasStarted && condition !== 'running') return failed(mustBe(['running']));
    if (!backup) return missing('the backup', cluster);
    if (!hasStarted) return underWay('backing up');

    const { state, stateMessage = 'no reason given', backupId } = backup;
    if (state === 'failed') return failed(`Hopsworks could not back the cluster up (${stateMessage}).`);
    if (state !== 'succeed') return pending(`the backup is ${state}`);
    await context.saveState({ backupId });
    return done;
  },
  async send(context, _goal, { id }) {
    const backup = { clusterId: id, backupName: backupName(context) };
    await context.send(() => new HopsworksApi(context).post(['backups'], z.unknown(), { backup }));
  },
  afterLag: notCarriedOut,
});

/** The same for every attempt at one step, which is how a backup whose response was lost is recognised. */
function backupName({ stepId }: ActionContext<Hopsworks>): string {
  return `slipway-${digestOf(stepId).slice(0, 12)}`;
}

/** An accepted call that has no visible effect is never sent again: worker counts would add up. */
async function notCarriedOut(
  context: ActionContext<Hopsworks>,
  _goal: unknown,
  cluster: Cluster,
): Promise<Progress> {
  const hasShown = context.state.unseen === undefined;
  await context.saveState({ unseen: undefined });
  const shown = `(the cluster is: ${describeProgress(cluster)})`;
  return hasShown
    ? failed(`Hopsworks accepted the request, but did not carry it out ${shown}.`)
    : unseen(`Hopsworks accepted the request, but did not carry it out or does not show it yet ${shown}.`);
}

function mustBe(needs: readonly Condition[]): string {
  return `This step needs the cluster ${needs.join(' or ')}, and it has been started or stopped outside Slipway.`;
}
