/** A delete is sent even for what no poll shows, and is sent again if it turns out not to have begun. */
import {
  again,
  done,
  failed,
  pending,
  started,
  type Action,
  type CheckContext,
  type CheckResult,
  type StartContext,
} from '../../../sdk/core.ts';
import type { WireCluster, WirePool } from '../api/answers.ts';
import type { TanzuApi } from '../api/client.ts';
import { NotFound } from '../api/transport.ts';
import { CONTRADICTION, placeForUnseenDelete } from '../ownership.ts';
import { hasFailed, phaseOf, readinessForChange, troubleOf } from '../phases.ts';
import type { Look, TanzuAks } from '../types.ts';
import { hasArrived, mayBeStale, takeLook, UNCONFIRMED, write } from '../writes.ts';
import { usualDeadline, withLook } from './change.ts';
import { noGoal, type NoGoal } from './cluster.ts';
import { poolGoal, type PoolGoal } from './pools.ts';

export const deleteCluster: Action<TanzuAks, NoGoal> = {
  goal: noGoal,
  ...usualDeadline,

  // It does not wait for a busy cluster to rest: one that never does is the one that most needs deleting.
  async start(context) {
    const look = await takeLook(context);
    if (mayBeStale(context)) return pending(UNCONFIRMED);
    if (look && phaseOf(look.cluster) === 'DELETING') return started;
    const target = look ? { place: look.place, isListed: true } : await placeForUnseenDelete(context);
    if (!target) return done;
    const wasFound = await sendDelete(context, look, undefined, (api) => api.deleteCluster(target.place));
    return wasFound || !target.isListed ? started : pending(CONTRADICTION);
  },

  async check(context) {
    const cluster = (await takeLook(context))?.cluster;
    if (!cluster) return done;
    return mayBeStale(context) ? pending(UNCONFIRMED) : whileStillThere(context, 'The cluster', cluster);
  },
};

export const deletePool: Action<TanzuAks, PoolGoal> = {
  goal: poolGoal,
  ...usualDeadline,

  start: (context, { pool }) =>
    withLook(context, pool, async (look) => {
      if (hasArrived(context, look)) return started;
      const readiness = readinessForChange(look);
      if (readiness.status !== 'done') return readiness;
      await sendDelete(context, look, pool, (api) => api.deletePool(look.place, pool));
      return started;
    }),

  check: (context, { pool: name }) =>
    withLook(context, name, ({ pools }) => {
      const pool = pools.get(name);
      return pool ? whileStillThere(context, `Node pool ${name}`, pool) : done;
    }),
};

/** Returns false for the vendor's not-found. */
async function sendDelete(
  context: StartContext<TanzuAks>,
  look: Look | undefined,
  pool: string | undefined,
  deletion: (api: TanzuApi) => Promise<void>,
): Promise<boolean> {
  try {
    await write(context, look, pool, deletion);
    return true;
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    await context.saveState({ lastWrite: undefined });
    return false;
  }
}

async function whileStillThere(
  context: CheckContext<TanzuAks>,
  title: string,
  subject: WireCluster | WirePool,
): Promise<CheckResult> {
  const phase = phaseOf(subject);
  if (phase === 'DELETING') return pending(`${title} is DELETING.`);
  // A failure is the delete's own only if a delete was accepted.
  if (hasFailed(subject) && context.state.lastWrite?.stepId === context.stepId) {
    return failed(
      `${title} could not be deleted.${troubleOf(subject)} Clear what is in the way in Azure first.`,
    );
  }
  await context.saveState({ lastWrite: undefined });
  return again(`${title} is ${phase}, and is not being deleted.`);
}
