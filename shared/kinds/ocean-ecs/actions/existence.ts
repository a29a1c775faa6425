import * as z from 'zod';
import { done, pending, started, type Action } from '../../../model/driver.ts';
import { OceanApi } from '../api/client.ts';
import { Refusal } from '../api/refusal.ts';
import { judgeInstances } from '../health.ts';
import { searchAccount, storedCluster } from '../ownership.ts';
import { creationOf } from '../planning/requests.ts';
import { userDataDigest } from '../planning/user-data.ts';
import type { Ocean } from '../types.ts';
import { awaitProfile, awaitShowing, MINUTES } from './patience.ts';

const NO_CLUSTER = {
  id: undefined,
  rollOwed: undefined,
  roll: undefined,
  imageBefore: undefined,
  parked: undefined,
};

export const create: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 20 * MINUTES,

  async start(context) {
    if (await storedCluster(context)) return started;
    // The plan has already searched the account, unless it had an id to go by.
    const mustSearch = context.memory.createAttempted === true || context.memory.id !== undefined;
    if (mustSearch && (await searchAccount(context))) return started;

    await context.remember({ ...NO_CLUSTER, createAttempted: true, userDataDigest: userDataDigest(context) });
    try {
      const id = await context.send(() => new OceanApi(context).create(creationOf(context)));
      await context.remember({ id, createAttempted: undefined });
      return started;
    } catch (error) {
      return awaitProfile(context, error);
    }
  },

  async check(context) {
    const cluster = await storedCluster(context);
    if (!cluster) return awaitShowing(context, 'the cluster');
    return judgeInstances(context.spec, cluster, await new OceanApi(context).instances(cluster.id));
  },
};

export const remove: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 20 * MINUTES,

  async start(context) {
    const cluster = await storedCluster(context);
    if (!cluster) return done;
    try {
      await context.send(() => new OceanApi(context).delete(cluster.id));
    } catch (error) {
      // How Spot words "not found" for a delete is not documented, so a look decides.
      if (!(error instanceof Refusal) || (await storedCluster(context))) throw error;
    }
    return started;
  },

  async check(context) {
    return (await storedCluster(context)) ? pending('Spot still shows the cluster') : done;
  },
};
