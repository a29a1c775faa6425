/** Combining values as Helm does: mappings merge, and everything else is replaced. */
import { isRecord, sameJson, valueAt, type Path } from '../../../sdk/core.ts';
import type { HelmValues } from '../../../sdk/helm/values.ts';

/** Later layers win. */
export function merged(...layers: HelmValues[]): HelmValues {
  const result = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const below = result.get(key);
    if (value !== undefined)
      result.set(key, isRecord(value) ? merged(isRecord(below) ? below : {}, value) : value);
  }
  return Object.fromEntries(result);
}

export function withValueAt(values: HelmValues, path: Path, value: unknown): HelmValues {
  return placed(values, path, value) as HelmValues;
}

/** `values`, less what it has in common with `layer`. */
export function without(values: HelmValues, layer: HelmValues): HelmValues {
  const kept = Object.entries(values).flatMap(([key, value]): [string, unknown][] => {
    const other = valueAt(layer, [key]);
    if (!isRecord(value) || !isRecord(other)) return sameJson(value, other) ? [] : [[key, value]];
    const rest = without(value, other);
    return Object.keys(rest).length > 0 ? [[key, rest]] : [];
  });
  return Object.fromEntries(kept);
}

function placed(target: unknown, [key, ...deeper]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = placed(valueAt(target, [key]), deeper, value);
  if (typeof key === 'string') return { ...(isRecord(target) ? target : {}), [key]: inner };
  const list: unknown[] = Array.isArray(target) ? target : [];
  return Array.from({ length: Math.max(list.length, key + 1) }, (_item, index) =>
    index === key ? inner : (list[index] ?? null),
  );
}
