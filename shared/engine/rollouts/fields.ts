/**
 * Finds the field that a path of `set` means in one manifest. An item of a list is reached by its position
 * (`nodepool[1]`), its name (`nodepool.apps`) or any field of its own (`workers[instance_type=m5.xlarge]`).
 */
import { shorten, type Violation } from '../../model/errors.ts';
import { isRecord, valueAt, type Path } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import { suggest } from '../../model/validation.ts';

interface Match {
  readonly field: string;
  readonly value: string;
}

export interface Field {
  readonly path: Path;
  /** It is in an item that was found by a name or a value, whose position differs between manifests. */
  readonly isMatched: boolean;
}

const SEGMENT = /\[(\d+)\]|\[([\w.-]+)=([^\]]+)\]|([\w-]+)/g;

/** The field itself need not exist yet, but a list's item must. */
export function findField(manifest: Manifest, text: string): Field | Violation {
  const path: Path[number][] = [];
  let isMatched = false;
  for (const [, index, field = 'name', value, key = ''] of text.matchAll(SEGMENT)) {
    const parent = valueAt(manifest, path);
    if (index === undefined && (value !== undefined || Array.isArray(parent))) {
      const found = findItem(parent, { field, value: value ?? key });
      if (typeof found === 'string') return { path, message: found };
      path.push(found);
      isMatched = true;
    } else path.push(index === undefined ? key : Number(index));
  }
  return { path, isMatched };
}

/** The path with each position replaced by its item's name, if it has one. In another manifest the order may differ. */
export function byName(manifest: Manifest, text: string): string {
  return text.replaceAll(/\[\d+\]/g, (position, offset: number) => {
    const item = findField(manifest, text.slice(0, offset) + position);
    const name = 'message' in item ? undefined : valueAt(manifest, [...item.path, 'name']);
    return typeof name === 'string' && /^[\w-]+$/.test(name) ? `.${name}` : position;
  });
}

/** Returns the item's position, or what is wrong. */
function findItem(list: unknown, { field, value }: Match): number | string {
  if (!Array.isArray(list)) return 'is not a list in this manifest';
  const values = list.map((item: unknown) => textOf(valueAt(item, field.split('.'))));
  const [position, last] = [values.indexOf(value), values.lastIndexOf(value)];
  if (position !== last) return `has more than one item whose ${field} is "${value}"`;
  if (position >= 0) return position;
  const known = values.filter((each) => each !== undefined);
  const hint =
    known.length > 0
      ? suggest(value, known)
      : `none has a ${field}${list.some(isRecord) ? ', so choose one with [FIELD=VALUE] or [POSITION]' : ''}`;
  return `has no item whose ${field} is "${value}"; ${shorten(hint, 300)}`;
}

function textOf(value: unknown): string | undefined {
  const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  return isScalar ? String(value) : undefined;
}
