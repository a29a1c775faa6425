import { operationMachine } from './operation.ts';

/** Creates a cluster, replaces one, or adopts one that exists. */
export const create = operationMachine('create', 'Created');
