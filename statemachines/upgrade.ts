import type { Define } from './fragments.ts';
import { operationMachine } from './operation.ts';

/** Upgrades a cluster. A failure, a missed deadline or a cancel before the commit rolls it back. */
export const upgrade: Define = (states) => operationMachine(states, 'upgrade', 'Upgraded');
