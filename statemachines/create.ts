import type { Define } from './fragments.ts';
import { operationMachine } from './operation.ts';

/** Creates a cluster, replaces one, or adopts one that exists. */
export const create: Define = (states) => operationMachine(states, 'create', 'Created');
