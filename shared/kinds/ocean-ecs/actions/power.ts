import * as z from 'zod';
import { done, pending, started, type Action } from '../../../sdk/core.ts';
import { OceanApi } from '../api/client.ts';
import { completeCapacity, isStopped, NO_CAPACITY } from '../capacity.ts';
import { checkInstances } from '../health.ts';
import { ownCluster } from '../ownership.ts';
import type { Ocean } from '../types.ts';
import { awaitShowing, MINUTES } from './patience.ts';

export const stop: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 60 * MINUTES,

  async start(context) {
    const cluster = await ownCluster(context);
    if (isStopped(context.state, cluster)) return started;
    await context.saveState({ parked: completeCapacity(cluster.capacity) });
    await context.send(() => new OceanApi(context).update(cluster.id, { capacity: NO_CAPACITY }));
    return started;
  },

  async check(context) {
    const cluster = await ownCluster(context);
    if (!isStopped(context.state, cluster)) return awaitShowing(context, 'a capacity of zero');
    const { length } = await new OceanApi(context).instances(cluster.id);
    return length === 0 ? done : pending(`instances still draining: ${length}`);
  },
};

export const start: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 20 * MINUTES,

  async start(context) {
    const cluster = await ownCluster(context);
    if (!isStopped(context.state, cluster)) return started;
    await context.send(() => new OceanApi(context).update(cluster.id, { capacity: context.state.parked }));
    return started;
  },

  async check(context) {
    const cluster = await ownCluster(context);
    const { parked } = context.state;
    if (isStopped(context.state, cluster) && parked?.maximum !== 0)
      return awaitShowing(context, 'the capacity');
    if (parked) await context.saveState({ parked: undefined });
    return checkInstances(context, cluster);
  },
};
