/** Everything that a simulator is built from. */
export * from './application.ts';
export * from './checks.ts';
export * from './contract.ts';
export * from './http-vendor.ts';
export * from './kubernetes-api.ts';
export * from './label-selector.ts';
export * from './lagging-store.ts';
export * from './listen.ts';
export * from './record-files.ts';
export * from './records.ts';
export * from './timeline.ts';
