import { done } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { OceanApi } from '../api/client.ts';
import type { Cluster } from '../api/responses.ts';
import { completeCapacity, isStopped, NO_CAPACITY } from '../capacity.ts';
import { checkInstances } from '../health.ts';
import { ownership } from '../ownership.ts';
import { create, remove } from './existence.ts';
import { prepareUpgrade, roll, stopRolls } from './rolls.ts';
import { update } from './update.ts';
import { ensure, MINUTES } from './waiting.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  create,
  delete: remove,
  update,
  'prepare-upgrade': prepareUpgrade,
  roll,
  'stop-rolls': stopRolls,

  stop: ensure<undefined, Cluster>({
    deadlineSeconds: 60 * MINUTES,
    async poll(context) {
      const cluster = await ownership.require(context);
      if (!isStopped(context.state, cluster)) return missing('a capacity of zero', cluster);
      const { length } = await new OceanApi(context).instances(cluster.id);
      return length === 0 ? done : underWay(`instances still draining: ${length}`);
    },
    async send(context, _goal, { id, capacity }) {
      await context.saveState({ parked: completeCapacity(capacity) });
      await context.send(() => new OceanApi(context).update(id, { capacity: NO_CAPACITY }));
    },
  }),

  start: ensure<undefined, Cluster>({
    async poll(context) {
      const cluster = await ownership.require(context);
      const { parked } = context.state;
      if (isStopped(context.state, cluster) && parked?.maximum !== 0) return missing('the capacity', cluster);
      if (parked) await context.saveState({ parked: undefined });
      return checkInstances(context, cluster);
    },
    async send(context, _goal, { id }) {
      await context.send(() => new OceanApi(context).update(id, { capacity: context.state.parked }));
    },
  }),
};
