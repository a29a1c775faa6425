import { diff, type Change, type Wanted } from '../../sdk/core.ts';
import type { Spec } from './spec/spec.ts';
import type { CastaiAks } from './types.ts';

/** The changes to these fields since the spec was last applied. */
export function editsOf(
  { spec, previous = spec }: Pick<Wanted<CastaiAks>, 'spec' | 'previous'>,
  fields: readonly (keyof Spec)[],
  effect: Change['effect'] = 'in-place',
): Change[] {
  return fields.flatMap((field) => diff(previous[field], spec[field], () => effect, [field]));
}
