/** Plans many manifests. Whatever is wrong with one, the others are planned. Commands load it on demand. */
import type { ErrorCode, SlipwayError } from '../../shared/model/errors.ts';
import type { Api } from '../api/client.ts';
import { isValid, problemsOf, type Entry } from '../documents/entries.ts';
import { displayName } from '../documents/files.ts';
import type { Missing, Outcome, Unplanned } from '../outcomes.ts';
import { combine, forEachCluster } from './each.ts';
import { requestPlan, type ApplyFlags, type Proposal } from './planning.ts';
import { selectClusters } from './selecting.ts';
import { uploadFilesOf } from './uploading.ts';

export interface Proposed {
  /** One for each entry, in their order. */
  readonly outcomes: Outcome[];
  readonly proposals: Proposal[];
  /** Together, they say why the others have no proposal. */
  readonly errors: SlipwayError[];
}

export async function propose(api: Api, entries: readonly Entry[], flags: ApplyFlags): Promise<Proposed> {
  const valid = entries.filter(isValid);
  const uploadErrors = await uploadFilesOf(api, valid);
  const { results: proposals, failures } = await forEachCluster(
    valid,
    ({ name }) => name,
    async ({ manifest, uploads }) => {
      const error = uploads.map(({ sha256 }) => uploadErrors.get(sha256)).find(Boolean);
      if (error) throw error;
      return { manifest, plan: await requestPlan(api, manifest, flags), flags };
    },
  );

  const planOf = new Map(proposals.map(({ manifest, plan }) => [manifest.name, plan]));
  const errorOf = new Map(failures.map(({ name, error }) => [name, error]));
  const outcomes = entries.flatMap((entry): Outcome | Outcome[] => {
    if (!isValid(entry))
      return unplanned(entry, 'invalid', entry.problems.map(({ text }) => text).join('\n'));
    const error = errorOf.get(entry.name);
    return error ? unplanned(entry, error.code, error.message) : (planOf.get(entry.name) ?? []);
  });
  const errors = [
    ...(valid.length < entries.length ? [problemsOf(entries)] : []),
    ...(failures.length > 0 ? [combine(failures, 'could not be planned')] : []),
  ];
  return { outcomes, proposals, errors };
}

/** The clusters that match `selector` and have no entry. `isInDoubt` says that some manifests were not read. */
export async function findMissing(
  api: Api,
  entries: readonly Entry[],
  selector: string | undefined,
  isInDoubt: boolean,
): Promise<Missing[]> {
  const names = new Set(entries.map(({ name }) => name));
  const note =
    isInDoubt || names.has(undefined)
      ? 'Its manifest may be among those that were not read, or whose name could not be. It is left as it is.'
      : 'It is left as it is. Only `slipway delete` or `slipway forget` removes it.';
  return (await selectClusters(api, selector))
    .filter(({ name }) => !names.has(name))
    .map(({ name, kind }) => ({
      name,
      kind,
      type: 'none',
      steps: [],
      changes: [],
      notes: [note],
      isManifestMissing: true,
    }));
}

function unplanned(entry: Entry, errorCode: ErrorCode, refusal: string): Unplanned {
  const file = displayName(entry.file);
  const { name = file, kind = 'unknown' } = entry;
  return { name, kind, type: 'error', steps: [], changes: [], notes: [], refusal, errorCode, file };
}
