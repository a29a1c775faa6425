/** An update replaces a whole entry, so its body is the live entry with Slipway's edits made to it. */
import { isRecord, sameJson, valueAt, type Path } from '../../../sdk/core.ts';
import { isAlike } from './comparison.ts';

/** A value that Slipway has no field for, and that goes with the block or list item around it. */
interface Loss {
  readonly path: Path;
  readonly value: unknown;
}

interface Rewritten {
  readonly value: unknown;
  readonly losses: Loss[];
}

/** All three are in CAST AI's form. `known` is the part of `live` that Slipway has fields for, and `next` replaces it. */
export function rewritten(live: unknown, known: unknown, next: unknown, path: Path = []): Rewritten {
  if (sameJson(known, next)) return { value: live, losses: [] };
  if (Array.isArray(live) && Array.isArray(known) && Array.isArray(next))
    return rewrittenList(live, known, next, path);
  if (next === undefined) return { value: undefined, losses: unknownIn(live, known, path) };
  if (!isRecord(next)) return { value: next, losses: [] };

  const keys = new Set([live, next].filter(isRecord).flatMap(Object.keys));
  const members = [...keys].map((key) => ({
    key,
    ...rewritten(valueAt(live, [key]), valueAt(known, [key]), valueAt(next, [key]), [...path, key]),
  }));
  return {
    value: Object.fromEntries(
      members.flatMap(({ key, value }) => (value === undefined ? [] : [[key, value]])),
    ),
    losses: members.flatMap(({ losses }) => losses),
  };
}

/** Items have no names. One that is unchanged stays whole, wherever it moves, and any other is replaced. */
function rewrittenList(live: unknown[], known: unknown[], next: unknown[], path: Path): Rewritten {
  const unmatched = new Set(known.keys());
  const value = next.map((item) => {
    const index = [...unmatched].find((candidate) => isAlike(known[candidate], item));
    if (index === undefined) return item;
    unmatched.delete(index);
    return live[index];
  });
  return {
    value,
    losses: [...unmatched].flatMap((index) => unknownIn(live[index], known[index], [...path, index])),
  };
}

function unknownIn(live: unknown, known: unknown, path: Path): Loss[] {
  if (known === undefined) return isAlike(live, undefined) ? [] : [{ path, value: live }];
  const keys: Path = Array.isArray(live) ? [...live.keys()] : Object.keys(isRecord(live) ? live : {});
  return keys.flatMap((key) => unknownIn(valueAt(live, [key]), valueAt(known, [key]), [...path, key]));
}
