import * as z from 'zod';
import { done, failed, pending, started } from '../../../model/driver.ts';
import type { Action, Progress, StartContext, StartResult } from '../../../model/driver.ts';
import { HopsworksApi } from '../api/client.ts';
import { Refusal } from '../api/transport.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest } from '../condition.ts';
import { findNamesake, nameTaken, searchAccount, vendorName } from '../ownership.ts';
import { readCluster, unseenChange } from '../staleness.ts';
import type { Hopsworks } from '../types.ts';
import { awaitEffect, vanished } from './converge.ts';

const MINUTES = 60;

export const create: Action<Hopsworks, { version: string }> = {
  goal: z.object({ version: z.string() }),
  deadlineSeconds: 45 * MINUTES,

  async start(context, { version }) {
    const stored = await readCluster(context);
    if (stored)
      return conditionOf(stored) === 'deleting' ? pending('the old cluster is shutting down') : started;
    if (context.memory.unseen && context.memory.id !== undefined) return started;

    // The plan has already searched the account, unless it had an id to go by.
    if (context.memory.createAttempted || context.memory.id !== undefined) {
      const { ours, namesakeId } = await searchAccount(context);
      if (ours) return started;
      if (namesakeId !== undefined) throw nameTaken(context, namesakeId);
    }
    return sendCreate(context, version);
  },

  async check(context) {
    const cluster = await readCluster(context);
    if (!cluster) return context.memory.unseen ? awaitEffect(context) : vanished;
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    return isAtRest(condition) ? done : failed(describeFailure(cluster));
  },
};

async function sendCreate(context: StartContext<Hopsworks>, version: string): Promise<StartResult> {
  const { spec, marker } = context;
  const { createAttempted: isRepeat } = context.memory;
  const api = new HopsworksApi(context);

  await context.remember({ id: undefined, createAttempted: true, unseen: undefined, backupId: undefined });
  try {
    const id = await context.send(() => api.create(spec, { name: vendorName(context), version, marker }));
    await context.remember({ id, createAttempted: undefined, unseen: unseenChange(context, undefined) });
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
    const cluster = await readCluster(context);
    if (!cluster) return done;
    if (conditionOf(cluster) === 'deleting') return pending(describeProgress(cluster));
    await context.send(() => new HopsworksApi(context).delete(cluster.id));
    await context.remember({ unseen: unseenChange(context, cluster) });
    return started;
  },

  async check(context): Promise<Progress> {
    const cluster = await readCluster(context);
    if (!cluster) return done;
    if (context.memory.unseen) return awaitEffect(context, cluster);
    if (!['error', 'termination-warning', 'command-failed'].includes(cluster.state)) {
      return pending(describeProgress(cluster));
    }
    return failed(
      `Hopsworks could not delete the cluster (${describeProgress(cluster)}). ` +
        'Clear what is in the way in your cloud account, then run `slipway retry NAME`.',
    );
  },
};
