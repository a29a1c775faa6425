import { formatPath, isRecord, sameJson, valueAt, type Path } from './json.ts';
import type { Change } from './plan.ts';

/** The fields in which two values differ. Mappings are compared key by key, and lists item by item. */
export function diff(
  from: unknown,
  to: unknown,
  effectOf: (path: Path) => Change['effect'],
  path: Path = [],
): Change[] {
  if (sameJson(from, to)) return [];
  const inner = childKeys(from, to).flatMap((key) =>
    diff(valueAt(from, [key]), valueAt(to, [key]), effectOf, [...path, key]),
  );
  return inner.length > 0 ? inner : [{ path: formatPath(path), from, to, effect: effectOf(path) }];
}

function childKeys(...sides: unknown[]): Path {
  const present = sides.filter((side) => side !== undefined);
  if (present.every(isRecord)) return [...new Set(present.flatMap(Object.keys))];
  if (present.every(Array.isArray)) return [...new Set(present.flatMap((list) => [...list.keys()]))];
  return [];
}
