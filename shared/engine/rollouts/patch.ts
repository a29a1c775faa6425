import { coerce, convertScalar } from '../../model/coercion.ts';
import { invalidInput } from '../../model/errors.ts';
import { formatPath, isRecord, valueAt, withValueAt, type Path } from '../../model/json.ts';
import { kindNamed, versionFieldOf, type Kinds } from '../../model/kind.ts';
import { assertWithinLimits, LIMITS } from '../../model/limits.ts';
import { manifestSchemaFor, parseManifest, type Manifest } from '../../model/manifest.ts';
import type { RolloutRequest } from '../../model/rollout.ts';
import { refused } from '../errors.ts';
import { assertUnlocked } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, noSuchCluster, recordOf } from '../stored.ts';
import { findField } from './fields.ts';

type Patch = Pick<RolloutRequest, 'set' | 'version'>;

/** What to submit to change a cluster's stored manifest. The generation refuses it if someone else gets in first. */
export async function storedWithChange(
  runtime: Runtime,
  cluster: string,
  patch: Patch,
): Promise<{ manifest: Manifest; planned: { generation: number } }> {
  const record = await recordOf(runtime, cluster);
  // While an operation is open, the stored manifest may not match the generation.
  assertUnlocked(record);
  const applied = await appliedManifest(runtime, record);
  if (!applied) throw noSuchCluster(cluster);
  if (record.state === 'gone')
    throw refused(`Cluster "${cluster}" was deleted outside Slipway. Apply its manifest to create it again.`);
  return {
    manifest: await patched(applied, patch, runtime.kinds),
    planned: { generation: record.generation },
  };
}

/** The manifest with the patch's values, validated. */
export async function patched(
  manifest: Manifest,
  { set = {}, version }: Patch,
  kinds: Kinds,
): Promise<Manifest> {
  if (version === undefined) return withValues(manifest, set, kinds);
  const field = versionFieldOf(kindNamed(kinds, manifest.kind), manifest.spec);
  return withValues(manifest, { ...set, [`spec.${field}`]: version }, kinds);
}

async function withValues(manifest: Manifest, set: Record<string, unknown>, kinds: Kinds): Promise<Manifest> {
  let document = manifest;
  const paths = locate(manifest, set);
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

/** Every item is looked for before anything is set, so that the order of the paths does not matter. */
function locate(manifest: Manifest, set: Record<string, unknown>): { path: Path; value: unknown }[] {
  const fields = Object.entries(set).map(([text, value]) => {
    const found = findField(manifest, text);
    if ('message' in found) throw invalidInput('The change', [found]);
    return { ...found, text, value };
  });
  for (const field of fields.filter(({ isMatched }) => isMatched)) {
    const rival = fields.find((other) => other !== field && overlap(field.path, other.path));
    if (rival)
      throw invalidInput('The change', [{ path: [], message: `${field.text} overlaps ${rival.text}` }]);
  }
  return fields;
}

function overlap(left: Path, right: Path): boolean {
  return left.slice(0, right.length).every((key, depth) => key === right[depth]);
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
