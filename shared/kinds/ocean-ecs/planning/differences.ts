import { compare, type Difference } from '../../../sdk/compare.ts';
import type { Wanted } from '../../../sdk/core.ts';
import { flagsAt } from '../../../sdk/mapping.ts';
import type { Cluster } from '../api/responses.ts';
import { CLUSTER } from '../mapping.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { currentSpec, withoutEmpties } from './current.ts';

/** `launch` is what an upgrade changes and a rollback restores; `settings` is all the rest. */
export const PARTS = ['launch', 'settings', 'all'] as const;
export type Part = (typeof PARTS)[number];

export function isIn(part: Part, path: readonly string[]): boolean {
  return part === 'all' || (part === 'launch') === (flagsAt(CLUSTER, path).atLaunch === true);
}

/** `base`, with one part taken from `source`. */
export function withPart(base: Spec, part: Part, source: Spec): Spec {
  const members = [
    ...Object.entries(base).filter(([name]) => !isIn(part, [name])),
    ...Object.entries(source).filter(([name]) => isIn(part, [name])),
  ];
  return Object.fromEntries(members) as Spec;
}

/** What is left to change in one part of a cluster. */
export function outstanding(wanted: Wanted<Ocean>, cluster: Cluster, part: Part): Difference[] {
  return differences(currentSpec(wanted, cluster), wanted.spec, part);
}

/** It applies none of the fields' traits, as `currentSpec` has already done so. */
export function differences(from: Spec, to: Spec, part: Part): Difference[] {
  const sides = { observed: withoutEmpties(from), wanted: withoutEmpties(to) };
  return compare({}, sides).differences.filter(({ path }) => isIn(part, path));
}

export function fieldsOf(found: readonly Difference[]): string {
  return [...new Set(found.map(({ path }) => path[0]))].join(', ');
}
