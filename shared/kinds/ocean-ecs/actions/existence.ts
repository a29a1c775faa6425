import * as z from 'zod';
import { again, clusterNotFound, done, pending, started, type Action } from '../../../sdk/core.ts';
import { OceanApi } from '../api/client.ts';
import { Refusal } from '../api/refusal.ts';
import { checkInstances } from '../health.ts';
import { searchAccount, storedCluster } from '../ownership.ts';
import { creationOf } from '../planning/requests.ts';
import { userDataDigest } from '../planning/user-data.ts';
import type { Ocean } from '../types.ts';
import { awaitProfile, LAG_SECONDS, MINUTES } from './patience.ts';

const RESEND_SECONDS = 15;
const NO_CLUSTER = {
  id: undefined,
  rollOwed: undefined,
  unrolled: undefined,
  roll: undefined,
  imageBefore: undefined,
  parked: undefined,
};

export const create: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 20 * MINUTES,

  async start(context) {
    if (context.state.id !== undefined && context.state.id !== context.goneId) return started;
    if (await storedCluster(context)) return started;
    // The plan has already searched the account, unless it had an id to go by.
    const mustSearch = context.state.createAttempted === true || context.state.id !== undefined;
    if (mustSearch && (await searchAccount(context, context.goneId))) return started;

    await context.saveState({
      ...NO_CLUSTER,
      createAttempted: true,
      userDataDigest: userDataDigest(context),
    });
    try {
      const id = await context.send(() => new OceanApi(context).create(creationOf(context)));
      await context.saveState({ id, createAttempted: undefined });
      return started;
    } catch (error) {
      return awaitProfile(context, error);
    }
  },

  async check(context) {
    const cluster = await storedCluster(context);
    if (cluster) return checkInstances(context, cluster);
    if (context.secondsSinceStart < LAG_SECONDS) return pending('waiting for Spot to show the cluster');
    throw clusterNotFound('Spot');
  },
};

export const remove: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 20 * MINUTES,

  // No read comes first: one that found nothing could be wrong.
  async start(context) {
    const { stepId, clock } = context;
    const { id, deleteRefused } = context.state;
    if (id === undefined) return done;
    try {
      await context.send(() => new OceanApi(context).delete(id));
      await context.saveState({ deleteRefused: undefined });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // Any refusal may be Spot's "not found", true or not. It stands once it has lasted, with the cluster there.
      const at = deleteRefused?.stepId === stepId ? deleteRefused.at : clock.now();
      if (clock.secondsSince(at) >= LAG_SECONDS && (await storedCluster(context))) throw error;
      await context.saveState({ deleteRefused: { at, stepId } });
    }
    return started;
  },

  async check(context) {
    const { secondsSinceStart } = context;
    const wasAccepted = context.state.deleteRefused?.stepId !== context.stepId;
    if (await storedCluster(context)) {
      const progress = 'Spot still shows the cluster';
      return secondsSinceStart < (wasAccepted ? LAG_SECONDS : RESEND_SECONDS)
        ? pending(progress)
        : again(progress);
    }
    // Only this step can send the call again, so it stays until a not-found to the call has lasted.
    return wasAccepted || secondsSinceStart >= LAG_SECONDS
      ? done
      : pending('confirming that the cluster is gone');
  },
};
