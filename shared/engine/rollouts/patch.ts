import { invalidInput } from '../../model/errors.ts';
import { valueAt, type Path } from '../../model/json.ts';
import type { Kinds } from '../../model/kind.ts';
import { checkManifest, parseManifest, type Manifest } from '../../model/manifest.ts';

/** The manifest with new values at these paths, validated. */
export async function patched(
  manifest: Manifest,
  set: Record<string, unknown>,
  kinds: Kinds,
): Promise<Manifest> {
  const document = structuredClone(manifest);
  const paths = Object.entries(set).map(([text, value]) => ({ path: parsePath(text), value }));
  for (const { path, value } of paths) setAt(document, path, value);

  // A command line has only text. Where the field wants something else, the text is read as JSON.
  const checked = await checkManifest(document, kinds);
  for (const { path, value } of paths) {
    const isRefused =
      !checked.valid && checked.violations.some((violation) => violation.path.join() === path.join());
    if (isRefused && typeof value === 'string' && typeof valueAt(manifest, path) !== 'string')
      setAt(document, path, fromJson(value));
  }
  return parseManifest(document, kinds);
}

function parsePath(text: string): Path {
  return [...text.matchAll(/\[(\d+)\]|([\w-]+)/g)].map(([, index, key = '']) =>
    index === undefined ? key : Number(index),
  );
}

function setAt(document: object, path: Path, value: unknown): void {
  let parent: unknown = document;
  for (const [depth, key] of path.entries()) {
    const isLast = depth === path.length - 1;
    const fits = Array.isArray(parent)
      ? typeof key === 'number' && key < parent.length
      : typeof key === 'string';
    if (typeof parent !== 'object' || parent === null || !fits) {
      throw invalidInput('The change', [
        { path: path.slice(0, depth + 1), message: 'does not exist in this manifest' },
      ]);
    }
    const child: unknown = isLast ? value : (valueAt(parent, [key]) ?? {});
    // Defined rather than assigned, so that no key can reach a prototype.
    Object.defineProperty(parent, key, {
      value: child,
      enumerable: true,
      writable: true,
      configurable: true,
    });
    parent = child;
  }
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
