import { invalidInput } from '../../model/errors.ts';
import { isRecord, valueAt, withValueAt, type Path } from '../../model/json.ts';
import type { Kinds } from '../../model/kind.ts';
import { checkManifest, parseManifest, type Manifest } from '../../model/manifest.ts';

/** The manifest with new values at these paths, validated. */
export async function patched(
  manifest: Manifest,
  set: Record<string, unknown>,
  kinds: Kinds,
): Promise<Manifest> {
  let document = manifest;
  const paths = Object.entries(set).map(([text, value]) => ({ path: parsePath(text), value }));
  for (const { path, value } of paths) document = setAt(document, path, value);

  // A command line has only text. Where the field wants something else, the text is read as JSON.
  const checked = await checkManifest(document, kinds);
  for (const { path, value } of paths) {
    const isRefused =
      !checked.valid && checked.violations.some((violation) => violation.path.join() === path.join());
    if (isRefused && typeof value === 'string' && typeof valueAt(manifest, path) !== 'string')
      document = setAt(document, path, fromJson(value));
  }
  return parseManifest(document, kinds);
}

function parsePath(text: string): Path {
  return [...text.matchAll(/\[(\d+)\]|([\w-]+)/g)].map(([, index, key = '']) =>
    index === undefined ? key : Number(index),
  );
}

function setAt(manifest: Manifest, path: Path, value: unknown): Manifest {
  const missing = path.findIndex(
    (key, depth) => !canHold(valueAt(manifest, path.slice(0, depth)) ?? {}, key),
  );
  if (missing === -1) return withValueAt(manifest, path, value);
  throw invalidInput('The change', [
    { path: path.slice(0, missing + 1), message: 'does not exist in this manifest' },
  ]);
}

/** A mapping may gain a key, but a list gains no item. */
function canHold(parent: unknown, key: Path[number]): boolean {
  if (typeof key === 'number') return Array.isArray(parent) && key < parent.length;
  return isRecord(parent) && key !== '__proto__';
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
