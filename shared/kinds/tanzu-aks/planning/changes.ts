import { diff } from '../../../model/diff.ts';
import { formatPath, isRecord, type Path } from '../../../model/json.ts';
import type { Change } from '../../../model/plan.ts';
import type { Difference } from '../fields/traits.ts';

/** For a plan's reader: a map is shown entry by entry, and a list whole, as its order may mean nothing. */
export function asChanges(differences: readonly Difference[], parent: Path = []): Change[] {
  return differences.flatMap(({ path, from, to, effect }) =>
    isRecord(from) || isRecord(to)
      ? diff(from, to, () => effect, [...parent, ...path])
      : [{ path: formatPath([...parent, ...path]), from, to, effect }],
  );
}
