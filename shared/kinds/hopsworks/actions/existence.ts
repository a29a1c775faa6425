import * as z from 'zod';
import { again, clusterNotFound, done, failed, pending, started, type Action } from '../../../sdk/core.ts';
import { Refusal } from '../../../sdk/rejections.ts';
import { HopsworksApi } from '../api/client.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest } from '../condition.ts';
import { LAG_SECONDS, mayBeStale, ownership, readCluster, unseenChange, vendorName } from '../ownership.ts';
import type { Hopsworks } from '../types.ts';

const MINUTES = 60;
const FAILED_DELETE_STATES = ['error', 'termination-warning', 'command-failed'];

export const create: Action<Hopsworks, { version: string }> = {
  goal: z.object({ version: z.string() }),
  deadlineSeconds: 45 * MINUTES,

  async start(context, { version }) {
    const stored = await readCluster(context);
    if (stored)
      return conditionOf(stored) === 'deleting' ? pending('the old cluster is shutting down') : started;
    if (await ownership.wasCreated(context)) return started;

    const spec = { ...context.spec, name: vendorName(context), version };
    const { createAttempted: isRepeat } = context.state;
    try {
      await ownership.create(
        context,
        () => new HopsworksApi(context).create(spec, context.marker),
        { unseen: undefined, backupId: undefined },
        () => ({ unseen: unseenChange(context, undefined) }),
      );
      return started;
    } catch (error) {
      if (!(error instanceof Refusal && /already|exists|unique|in use|taken/i.test(error.reason)))
        throw error;
      // Names are unique, so this is most likely the earlier attempt's cluster, which the list has yet to show.
      if (isRepeat)
        return pending('the name is taken; waiting for Hopsworks to list the cluster that has it');
      ownership.assertNameFree(context, await ownership.findNamesake(context));
      throw error;
    }
  },

  async check(context) {
    const cluster = await readCluster(context);
    if (!cluster && mayBeStale(context, cluster)) return pending('waiting for Hopsworks to show the cluster');
    if (!cluster) throw clusterNotFound('Hopsworks');
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    return isAtRest(condition) ? done : failed(describeFailure(cluster));
  },
};

export const remove: Action<Hopsworks, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 30 * MINUTES,

  // It does not wait for a busy cluster to rest: one that never does is the one that most needs deleting.
  async start(context) {
    const { id } = context.state;
    if (id === undefined) return done;
    const cluster = await readCluster(context);
    if (cluster && conditionOf(cluster) === 'deleting') return started;
    // The call goes out even if the read found nothing, as that read may be wrong.
    if (await context.send(() => new HopsworksApi(context).delete(id))) {
      await context.saveState({
        deletedBy: context.stepId,
        unseen: cluster && unseenChange(context, cluster),
      });
    }
    return started;
  },

  async check(context) {
    const cluster = await readCluster(context);
    const wasAccepted = context.state.deletedBy === context.stepId;
    const isEarly = context.secondsSinceStart < LAG_SECONDS;
    // A not-found to the delete call may be false, and only this step can resend it. So it waits that out.
    if (!cluster) return wasAccepted || !isEarly ? done : pending('confirming that the cluster is gone');
    const progress = describeProgress(cluster);
    if (conditionOf(cluster) === 'deleting') return pending(progress);
    if (!wasAccepted) return again(progress);
    if (isEarly) return pending(progress);
    if (!FAILED_DELETE_STATES.includes(cluster.state)) return again(progress);
    return failed(
      `Hopsworks could not delete the cluster. Clear what is in the way in your cloud account (${progress}).`,
    );
  },
};
