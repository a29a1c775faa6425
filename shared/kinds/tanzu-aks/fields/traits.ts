/** How Tanzu's fields are compared. */
import { compare, ignoringEmpty, type Difference, type Sides, type Traits } from '../../../sdk/compare.ts';
import type { Mapping } from '../../../sdk/mapping.ts';

/** Protobuf cannot tell false, zero or empty from absent. */
export function differences<Block>(mapping: Mapping<Block, Traits>, sides: Sides<Block>): Difference[] {
  return compare(mapping, sides, { compareAs: ignoringEmpty }).differences;
}

export function inPlace(found: readonly Difference[]): Difference[] {
  return found.filter(({ effect }) => effect === 'in-place');
}

/** Azure changes the case of ids, sizes and regions. */
export function inAnyCase(value: unknown): unknown {
  return typeof value === 'string' ? value.toLowerCase().replaceAll(' ', '') : value;
}
