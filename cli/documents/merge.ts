/** Lays a document over its base, and remembers which file holds each value. */
import { isRecord, valueAt, type Path } from '../../shared/model/json.ts';
import type { Layer } from './places.ts';

export interface Merged {
  /** Without `extends`. */
  readonly value: unknown;
  /** The layer that gives the value at `path`. For something that is missing, that of its nearest parent. */
  holderOf(path: Path): Layer;
}

/** Mappings merge by key, anything else replaces what the base has, and null removes it. */
export function merge(layer: Layer, base?: Merged): Merged {
  const own = withoutExtends(layer.document.value);
  return {
    value: overlay(own, base?.value),
    holderOf: (path) => (base && isInherited(own, base.value, path) ? base.holderOf(path) : layer),
  };
}

/**
 * The keys with nothing after them that would remove a value of the base. YAML reads them as null, but more
 * likely their own value was commented out or forgotten.
 */
export function emptiedKeys({ document }: Layer, base: Merged): Path[] {
  function search(own: unknown, inherited: unknown, path: Path): Path[] {
    if (inherited === undefined || inherited === null) return [];
    if (own === null) return document.spellingOf(path) ? [] : [path];
    if (!isRecord(own) || !isRecord(inherited)) return [];
    return Object.keys(own).flatMap((key) => search(own[key], valueAt(inherited, [key]), [...path, key]));
  }
  return search(document.value, base.value, []);
}

function withoutExtends(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const { extends: _base, ...rest } = value;
  return rest;
}

function overlay(own: unknown, inherited: unknown): unknown {
  if (own === undefined) return inherited;
  if (!isRecord(own) || !isRecord(inherited)) return own;
  // A null that has nothing to remove stays, so that the schema reports a misspelt key.
  const isRemoved = (key: string): boolean => valueAt(own, [key]) === null && Object.hasOwn(inherited, key);
  return Object.fromEntries(
    Object.keys({ ...inherited, ...own })
      .filter((key) => !isRemoved(key))
      .map((key) => [key, overlay(valueAt(own, [key]), valueAt(inherited, [key]))]),
  );
}

function isInherited(own: unknown, inherited: unknown, [key, ...rest]: Path): boolean {
  if (own === undefined) return inherited !== undefined;
  if (key === undefined || !isRecord(own) || !isRecord(inherited)) return false;
  return isInherited(valueAt(own, [key]), valueAt(inherited, [key]), rest);
}
