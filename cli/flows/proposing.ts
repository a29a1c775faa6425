/** Plans many manifests. Whatever is wrong with one, the others are planned. Commands load it on demand. */
import type { ErrorCode, SlipwayError } from '../../shared/model/errors.ts';
import type { Api } from '../api/client.ts';
import { isValid, problemsOf, type Entry } from '../documents/entries.ts';
import { displayName } from '../documents/files.ts';
import type { Absence, Missing, Outcome, Unplanned } from '../outcomes.ts';
import { combine, forEachCluster } from './each.ts';
import { requestPlan, type ApplyFlags, type Proposal } from './planning.ts';
import { select, selectClusters } from './selecting.ts';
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

const NOTES: Record<Absence, string> = {
  isManifestMissing: 'It is left as it is. Only `slipway delete` or `slipway forget` removes it.',
  isManifestInDoubt:
    'Its manifest may be among those that were not read, or whose name could not be. It is left as it is.',
  isManifestUnselected:
    "The cluster's labels match the selector, but those in its manifest do not, so it was not planned. " +
    'Restore the labels, or plan and apply the manifest without this selector.',
};

/** The clusters that match `selector` and have no entry that does. `isInDoubt` says that some manifests were not read. */
export async function findMissing(
  api: Api,
  entries: readonly Entry[],
  selector: string | undefined,
  isInDoubt: boolean,
): Promise<Missing[]> {
  const names = new Set(entries.map(({ name }) => name));
  const selected = new Set(select(entries, selector).map(({ name }) => name));
  const notFound: Absence = isInDoubt || names.has(undefined) ? 'isManifestInDoubt' : 'isManifestMissing';
  return (await selectClusters(api, selector))
    .filter(({ name }) => !selected.has(name))
    .map(({ name, kind }) => {
      const absence = names.has(name) ? 'isManifestUnselected' : notFound;
      return { name, kind, type: 'none', steps: [], changes: [], notes: [NOTES[absence]], [absence]: true };
    });
}

function unplanned(entry: Entry, errorCode: ErrorCode, refusal: string): Unplanned {
  const file = displayName(entry.file);
  const { name = file, kind = 'unknown' } = entry;
  return {
    name,
    kind,
    type: 'error',
    steps: [],
    changes: [],
    notes: [],
    refusal,
    errorCode,
    file,
    ...(entry.name === undefined && { isNameUnknown: true }),
  };
}
