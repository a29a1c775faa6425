import * as z from 'zod';
import {
  again,
  clusterNotFound,
  done,
  failed,
  pending,
  started,
  type Action,
  type StartContext,
  type StartResult,
} from '../../../sdk/core.ts';
import { HopsworksApi } from '../api/client.ts';
import { Refusal } from '../api/transport.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest } from '../condition.ts';
import { findNamesake, nameTaken, searchAccount, vendorName } from '../ownership.ts';
import { GRACE_SECONDS, mayBeStale, readCluster, unseenChange } from '../staleness.ts';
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
    if (context.state.id !== undefined && context.state.id !== context.goneId) return started;

    // The plan has already searched the account, unless it had an id to go by.
    if (context.state.createAttempted || context.state.id !== undefined) {
      const { ours, namesakeId } = await searchAccount(context, context.goneId);
      if (ours) return started;
      if (namesakeId !== undefined) throw nameTaken(context, namesakeId);
    }
    return sendCreate(context, version);
  },

  async check(context) {
    const cluster = await readCluster(context);
    if (!cluster && mayBeStale(context, cluster)) return pending('accepted, and not showing yet');
    if (!cluster) throw clusterNotFound('Hopsworks');
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    return isAtRest(condition) ? done : failed(describeFailure(cluster));
  },
};

async function sendCreate(context: StartContext<Hopsworks>, version: string): Promise<StartResult> {
  const { spec, marker } = context;
  const { createAttempted: isRepeat } = context.state;
  const api = new HopsworksApi(context);

  await context.saveState({ id: undefined, createAttempted: true, unseen: undefined, backupId: undefined });
  try {
    const id = await context.send(() => api.create(spec, { name: vendorName(context), version, marker }));
    await context.saveState({ id, createAttempted: undefined, unseen: unseenChange(context, undefined) });
    return started;
  } catch (error) {
    if (!(error instanceof Refusal && /already|exists|unique|in use|taken/i.test(error.reason))) throw error;
    // Names are unique, so this is most likely the earlier attempt's cluster, which the list has yet to show.
    if (isRepeat) return pending('the name is taken; waiting for Hopsworks to list the cluster that has it');
    const namesakeId = await findNamesake(context, await api.clusters());
    throw namesakeId === undefined ? error : nameTaken(context, namesakeId);
  }
}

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
    const isEarly = context.secondsSinceStart < GRACE_SECONDS;
    // Only this step can send the call again, so it stays until a not-found to the call has lasted.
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
