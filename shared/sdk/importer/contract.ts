/** What an importer implements, and what it is given. */
export type { Cluster } from '../../model/cluster.ts';
export { booleanOf } from '../../model/coercion.ts';
export * from '../../model/importer.ts';
export * from '../../model/source.ts';
