import { operationMachine } from './operation.ts';

/** Deletes a cluster, or forgets one. */
export const remove = operationMachine('delete', 'Deleted');
