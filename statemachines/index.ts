import type { MachineName } from '../shared/model/phases.ts';
import type { Define } from './fragments.ts';
import { operationMachine } from './operation.ts';
import { rollout } from './rollout.ts';

export const MACHINES: Readonly<Record<MachineName, Define>> = {
  /** Creates a cluster, replaces one, or adopts one that exists. */
  create: (states) => operationMachine(states, 'create', 'Created'),
  /** Changes a cluster in place, stops it, starts it, or runs one of its tasks. */
  update: (states) => operationMachine(states, 'update', 'Updated'),
  /** Upgrades a cluster. A failure, a missed deadline or a cancel before the commit rolls it back. */
  upgrade: (states) => operationMachine(states, 'upgrade', 'Upgraded'),
  /** Deletes a cluster, or forgets one. */
  delete: (states) => operationMachine(states, 'delete', 'Deleted'),
  rollout,
};
