import type { Define } from './fragments.ts';
import { operationMachine } from './operation.ts';

/** Changes a cluster in place, stops it, starts it, or runs one of its tasks. */
export const update: Define = (states) => operationMachine(states, 'update', 'Updated');
