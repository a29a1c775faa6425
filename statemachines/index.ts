import type { MachineName } from '../shared/model/phases.ts';
import { create } from './create.ts';
import { remove } from './delete.ts';
import type { Define } from './fragments.ts';
import { rollout } from './rollout.ts';
import { update } from './update.ts';
import { upgrade } from './upgrade.ts';

export const MACHINES: Readonly<Record<MachineName, Define>> = {
  create,
  update,
  upgrade,
  delete: remove,
  rollout,
};
