import { diff, formatPath, isRecord, type Change, type Path } from '../../../sdk/core.ts';
import type { Difference } from '../fields/traits.ts';

/** For a plan's reader: a map is shown entry by entry, and a list whole, as its order may mean nothing. */
export function asChanges(differences: readonly Difference[], parent: Path = []): Change[] {
  return differences.flatMap(({ path, from, to, effect }) =>
    isRecord(from) || isRecord(to)
      ? diff(from, to, () => effect, [...parent, ...path])
      : [{ path: formatPath([...parent, ...path]), from, to, effect }],
  );
}
