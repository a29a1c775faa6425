import * as z from 'zod';
import { again, clusterNotFound, done, pending, started, type Action } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { OceanApi } from '../api/client.ts';
import { isRequestRefused } from '../api/envelope.ts';
import { checkInstances } from '../health.ts';
import { ownership } from '../ownership.ts';
import { bodyOf } from '../planning/requests.ts';
import { userDataDigest } from '../planning/user-data.ts';
import type { Ocean } from '../types.ts';
import { awaitProfile, ensure, LAG_SECONDS, MINUTES, secondsRefused } from './waiting.ts';

const RESEND_SECONDS = 15;
/** What was saved about a cluster that is gone does not hold for its replacement. */
const FRESH_STATE = {
  rollOwed: undefined,
  unrolled: undefined,
  roll: undefined,
  imageBefore: undefined,
  parked: undefined,
};

export const create = ensure({
  async poll(context, _goal, { hasStarted }) {
    const cluster = await ownership.stored(context);
    if (hasStarted) return cluster ? checkInstances(context, cluster) : missing('the cluster');
    return cluster || (await ownership.wasCreated(context)) ? underWay('created') : missing('the cluster');
  },
  async send(context) {
    const state = { ...FRESH_STATE, userDataDigest: userDataDigest(context) };
    const body = bodyOf(context.spec, context.name, context.marker);
    return ownership
      .create(context, () => new OceanApi(context).create(body), state)
      .catch((error: unknown) => awaitProfile(context, error));
  },
  afterLag() {
    throw clusterNotFound('Spot');
  },
});

/** It is not an `ensure`: how soon the call is repeated depends on whether Spot accepted it. */
export const remove: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 20 * MINUTES,

  // No read comes first: one that found nothing could be wrong.
  async start(context) {
    const { id } = context.state;
    if (id === undefined) return done;
    try {
      await context.send(() => new OceanApi(context).delete(id));
      await context.saveState({ deleteRefused: undefined });
    } catch (error) {
      if (!isRequestRefused(error)) throw error;
      // Any refusal may be Spot's "not found", true or not. It counts once it has lasted, with the cluster there.
      const hasLasted = (await secondsRefused(context, 'deleteRefused')) >= LAG_SECONDS;
      if (hasLasted && (await ownership.stored(context))) throw error;
    }
    return started;
  },

  async check(context) {
    const { secondsSinceStart } = context;
    const wasAccepted = context.state.deleteRefused?.stepId !== context.stepId;
    if (await ownership.stored(context)) {
      const isEarly = secondsSinceStart < (wasAccepted ? LAG_SECONDS : RESEND_SECONDS);
      return (isEarly ? pending : again)('Spot still shows the cluster');
    }
    // Only this step can send the call again, so after a refusal it goes on until the not-found has lasted.
    return wasAccepted || secondsSinceStart >= LAG_SECONDS
      ? done
      : pending('confirming that the cluster is gone');
  },
};
