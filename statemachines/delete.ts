import type { Define } from './fragments.ts';
import { operationMachine } from './operation.ts';

/** Deletes a cluster, or forgets one. */
export const remove: Define = (states) => operationMachine(states, 'delete', 'Deleted');
