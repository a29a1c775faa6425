import { create, remove } from './existence.ts';
import { start, stop } from './power.ts';
import { prepareUpgrade, roll, stopRolls } from './rolls.ts';
import { update } from './update.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  create,
  delete: remove,
  update,
  'prepare-upgrade': prepareUpgrade,
  roll,
  'stop-rolls': stopRolls,
  stop,
  start,
};
