/** A delete is sent even for what no poll shows, and is sent again if it turns out not to have begun. */
import { done, failed, pending, started } from '../../../sdk/core.ts';
import type { ActionContext, Progress } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { ifFound } from '../../../sdk/rejections.ts';
import * as api from '../api/client.ts';
import { CONTRADICTION, placeForUnseenDelete } from '../ownership.ts';
import { hasFailed, phaseOf, problemsOf, type Subject } from '../phases.ts';
import type { TanzuAks } from '../types.ts';
import { mayBeStale, readLive, reasonNotToSend, UNCONFIRMED, write } from '../writes.ts';
import { ensure, noGoal, poolGoal, withLive } from './common.ts';

/** It does not wait for a busy cluster to become idle: one that never does is the one that most needs deleting. */
export const deleteCluster = ensure({
  goal: noGoal,
  afterLag: 'resend',

  async poll(context, _goal, { hasStarted }) {
    const live = await readLive(context);
    if (hasStarted && !live) return done;
    if (mayBeStale(context)) return pending(UNCONFIRMED);
    if (live && phaseOf(live.cluster) === 'DELETING') return underWay('The cluster is DELETING.');
    const failure = hasStarted && live && (await failedDelete(context, 'The cluster', live.cluster));
    return failure || missing('the delete', live);
  },

  async send(context, _goal, live) {
    const target = live ? { place: live.place, isListed: true } : await placeForUnseenDelete(context);
    if (!target) return done;
    const deletion = write(context, live, undefined, () => api.deleteCluster(context, target.place));
    return (await wasFound(context, deletion)) || !target.isListed ? started : pending(CONTRADICTION);
  },
});

export const deletePool = ensure({
  goal: poolGoal,
  afterLag: 'resend',

  poll: (context, { pool: name }, { hasStarted }) =>
    withLive(context, name, async (live) => {
      if (!hasStarted) return reasonNotToSend(context, live) ?? missing('the delete', live);
      const pool = live.pools.get(name);
      if (!pool) return done;
      if (phaseOf(pool) === 'DELETING') return underWay(`Node pool ${name} is DELETING.`);
      return (await failedDelete(context, `Node pool ${name}`, pool)) ?? missing('the delete', live);
    }),

  async send(context, { pool }, live) {
    const deletion = write(context, live, pool, () => api.deletePool(context, live.place, pool));
    await wasFound(context, deletion);
  },
});

/** Returns false for the vendor's not-found, which leaves no change to wait for. */
async function wasFound(context: ActionContext<TanzuAks>, deletion: Promise<object>): Promise<boolean> {
  if (await ifFound(deletion)) return true;
  await context.saveState({ lastWrite: undefined });
  return false;
}

/** For a subject that is not being deleted. Unless an accepted delete has failed, it is cleared to be sent again. */
async function failedDelete(
  context: ActionContext<TanzuAks>,
  title: string,
  subject: Subject,
): Promise<Progress | undefined> {
  if (hasFailed(subject) && context.state.lastWrite?.stepId === context.stepId)
    return failed(
      `${title} could not be deleted.${problemsOf(subject)} Clear what is in the way in Azure first.`,
    );
  await context.saveState({ lastWrite: undefined });
  return undefined;
}
