/** What a simulator implements. */
export * from '../../model/faults.ts';
export * from '../../model/simulator.ts';
