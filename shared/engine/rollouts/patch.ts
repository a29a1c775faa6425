import { coerce, convertScalar } from '../../model/coercion.ts';
import { invalidInput } from '../../model/errors.ts';
import { formatPath, isRecord, valueAt, withValueAt, type Path } from '../../model/json.ts';
import type { Kinds } from '../../model/kind.ts';
import { assertWithinLimits, LIMITS } from '../../model/limits.ts';
import { manifestSchemaFor, parseManifest, type Manifest } from '../../model/manifest.ts';

/** The manifest with new values at these paths, validated. */
export async function patched(
  manifest: Manifest,
  set: Record<string, unknown>,
  kinds: Kinds,
): Promise<Manifest> {
  let document = manifest;
  const paths = Object.entries(set).map(([text, value]) => ({ path: parsePath(text), value }));
  for (const { path, value } of paths) document = setAt(document, path, value);
  assertWithinLimits(document, 'The manifest', LIMITS.manifestBytes);

  // Values from a command line are text. If the field expects a list or a mapping, the text is parsed as JSON.
  const given = new Set(paths.map(({ path }) => formatPath(path)));
  const coerced = coerce(await manifestSchemaFor(document, kinds), document, (value, mismatch) => {
    if (typeof value !== 'string' || !given.has(formatPath(mismatch.path))) return value;
    const scalar = convertScalar(value, mismatch);
    return scalar !== value || typeof valueAt(manifest, mismatch.path) === 'string'
      ? scalar
      : fromJson(value);
  });
  return parseManifest(coerced, kinds);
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

/** A patch may add a key to a mapping, but not an item to a list. */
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
