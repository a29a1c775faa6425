import { backUp } from './backup.ts';
import { create, remove } from './existence.ts';
import * as settings from './settings.ts';
import { rollBack, upgrade } from './upgrade.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  create,
  delete: remove,
  start: settings.start,
  stop: settings.stop,
  resize: settings.resize,
  'set-ports': settings.setPorts,
  'remove-workers': settings.removeWorkers,
  'add-workers': settings.addWorkers,
  'enable-autoscale': settings.enableAutoscale,
  'disable-autoscale': settings.disableAutoscale,
  'back-up': backUp,
  upgrade,
  'roll-back': rollBack,
};
