import type { MachineName } from '../shared/model/phases.ts';
import { create } from './create.ts';
import { remove } from './delete.ts';
import { tell, type Define } from './fragments.ts';
import { rollout } from './rollout.ts';
import { update } from './update.ts';
import { upgrade } from './upgrade.ts';

export const MACHINES: Readonly<Record<MachineName, Define>> = {
  create: (scope, step) => tell(scope, step, create),
  update: (scope, step) => tell(scope, step, update),
  upgrade: (scope, step) => tell(scope, step, upgrade),
  delete: (scope, step) => tell(scope, step, remove),
  rollout,
};
