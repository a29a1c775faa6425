/** Notices a manifest from before a change that was made to the stored one, such as a rollout's `--set`. */
import { shorten } from '../../model/errors.ts';
import { sameJson, valueAt } from '../../model/json.ts';
import { kindNamed, versionPathOf } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { OperationRecord } from '../../store/records.ts';
import { byName, findField } from '../rollouts/fields.ts';
import { planOf } from '../rollouts/record.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest } from '../stored.ts';
import type { Application } from './plan.ts';
import { OPERATIONS_SEARCHED, storedItsManifest } from './settings.ts';

const PAGE_SIZE = 20;
const VALUE_LIMIT = 200;

/**
 * Says what to write in the file, if it still has a value that such a change has replaced. Any other value is an edit
 * of the user's own. `desired` is the manifest with what its driver pins, if it could be planned.
 */
export async function outdatedAdvice(
  { runtime, applied, manifest, request }: Application,
  desired?: Manifest,
): Promise<string | undefined> {
  const wanted = desired ?? manifest;
  if (!applied || request.mustExist || request.repair || sameJson(wanted.spec, applied.spec))
    return undefined;
  const { edits, file } = await editsSinceFile(runtime, applied.name);
  if (edits.length === 0) return undefined;

  const requests = [...edits, file];
  const manifests = await Promise.all(
    requests.map((each) => readOptionalManifest(runtime, applied.name, each?.manifest)),
  );
  const values = new Map<string, unknown>();
  const authors = new Set<string>();
  for (const [index, edit] of edits.entries()) {
    const earlier = manifests.slice(index + 1).filter((each) => each !== undefined);
    const paths = await pathsSetBy(runtime, edit, applied);
    for (const path of paths.map((each) => byName(manifests[index] ?? applied, each))) {
      const [stored, written] = [applied, manifest].map((each) => valueOf(each, path));
      // Without a plan it is unknown whether a field that is left out would keep its value.
      const isKept = sameJson(valueOf(wanted, path), stored) || (!desired && written === undefined);
      if (isKept || stored === undefined || values.has(path) || isRemoved(manifest, path)) continue;
      const before = earlier.map((each) => valueOf(each, path));
      const hasChangedIt = !sameJson(valueOf(manifests[index] ?? applied, path), before[0]);
      if (!hasChangedIt || !before.some((value) => sameJson(value, written))) continue;
      values.set(path, stored);
      authors.add(edit.origin.via === 'rollout' ? `rollout ${edit.origin.rollout}` : `operation ${edit.id}`);
    }
  }
  if (values.size === 0) return undefined;

  const settings = [...values].map(
    ([path, value]) => `${path} to ${shorten(JSON.stringify(value), VALUE_LIMIT)}`,
  );
  return (
    `This manifest is older than ${[...authors].join(' and ')}, and asks to undo what that changed. ` +
    `Update the file: set ${shorten(settings.join(', and '), 2000)}.`
  );
}

/** The requests that changed the stored manifest, newest first, back to the last that brought a whole one. */
async function editsSinceFile(
  { store: { operations } }: Runtime,
  cluster: string,
): Promise<{ edits: OperationRecord[]; file?: OperationRecord }> {
  const edits: OperationRecord[] = [];
  let before: OperationRecord | undefined;
  for (let searched = 0; searched < OPERATIONS_SEARCHED; searched += PAGE_SIZE) {
    const page = await operations.history(cluster, PAGE_SIZE, before);
    // An upgrade that failed has still stored the hops that it committed.
    for (const operation of page.filter((each) => storedItsManifest(each) || each.hops)) {
      const record = await operations.get(operation.id);
      const asked = record?.request.verb === 'apply' ? record.request : undefined;
      if (record && asked?.mustExist && !asked.repair) edits.push(record);
      else if (!asked?.repair && storedItsManifest(operation)) return { edits, file: record };
    }
    const last = page[PAGE_SIZE - 1];
    before = last && (await operations.get(last.id));
    if (!before) break;
  }
  return { edits };
}

/** A retry sets what the operation that it continues did. Outside a rollout, only a version can be set. */
async function pathsSetBy(runtime: Runtime, edit: OperationRecord, applied: Manifest): Promise<string[]> {
  const { operations, rollouts } = runtime.store;
  const continued = edit.continues === undefined ? undefined : await operations.get(edit.continues);
  if (continued) return pathsSetBy(runtime, continued, applied);
  const versionPath = `spec.${versionPathOf(kindNamed(runtime.kinds, applied.kind))}`;
  const rollout = edit.origin.via === 'rollout' ? await rollouts.get(edit.origin.rollout) : undefined;
  if (!rollout) return [versionPath];
  const { set = {}, version } = await planOf(runtime, rollout);
  return [...Object.keys(set), ...(version === undefined ? [] : [versionPath])];
}

function valueOf(manifest: Manifest, text: string): unknown {
  const field = findField(manifest, text);
  return 'message' in field ? undefined : valueAt(manifest, field.path);
}

/** The item that held the field is no longer in its list. */
function isRemoved(manifest: Manifest, text: string): boolean {
  return 'message' in findField(manifest, text);
}
