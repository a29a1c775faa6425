/** Which clusters a rollout changes, and in which waves. It reads the store, and calls no vendor. */
import pLimit from 'p-limit';
import { diff } from '../../model/diff.ts';
import { digestOf } from '../../model/digest.ts';
import { shorten, SlipwayError, type ErrorCode } from '../../model/errors.ts';
import { isRecord, sameJson, withFallback } from '../../model/json.ts';
import { parseManifest, type Manifest } from '../../model/manifest.ts';
import type { Change } from '../../model/plan.ts';
import { MAX_ROLLOUT_TARGETS, type Rollout, type RolloutRequest } from '../../model/rollout.ts';
import { hasCluster } from '../../model/scope.ts';
import { parseSelector } from '../../model/selector.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { assertConnectionServes } from '../connections/checks.ts';
import { assertManifestInScope, vouchForUploads } from '../policy/scope.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, fleet } from '../stored.ts';
import { patched } from './patch.ts';
import { inWaves } from './waves.ts';

interface Target {
  readonly cluster: string;
  readonly stage?: string;
  /** The stored manifest that the change was planned against. */
  readonly base: string | undefined;
  readonly desired: Manifest;
  readonly changes: Change[];
}

type PlannedRollout = Pick<Rollout, 'description' | 'unchanged' | 'digest'> & { readonly waves: Target[][] };

interface Candidate {
  readonly record: ClusterRecord | undefined;
  readonly applied: Manifest | undefined;
  readonly desired: Manifest;
}

const PROBLEMS_SHOWN = 10;

export async function planRollout(runtime: Runtime, request: RolloutRequest): Promise<PlannedRollout> {
  const { selector, manifests } = request;
  const selects = parseSelector(selector ?? '') ?? ((): boolean => true);
  const candidates = manifests
    ? (await fromManifests(runtime, manifests)).filter(({ desired }) => selects(desired.labels))
    : await fromFleet(runtime, selects, request);
  if (candidates.length === 0) throw new SlipwayError('invalid', `No cluster matches "${selector}".`);

  const isUnchanged = ({ record, applied, desired }: Candidate): boolean =>
    record?.state === 'ready' && sameJson(applied, desired) && record.health?.status !== 'unhealthy';
  // An unhealthy cluster that already has the change suggests that the change is bad, so it goes first.
  const isSuspect = ({ record, applied, desired }: Candidate): number =>
    Number(record?.health?.status === 'unhealthy' && sameJson(applied, desired));
  // A stopped cluster, or one that may differ only by a pinned value, is a poor canary, so those go last.
  const isDoubtful = ({ record, applied, desired }: Candidate): number =>
    Number(record?.power === 'stopped' || sameJson(withFallback(desired, applied), applied));
  const targets = candidates
    .filter((candidate) => !isUnchanged(candidate))
    .sort(
      (left, right) =>
        isSuspect(right) - isSuspect(left) ||
        isDoubtful(left) - isDoubtful(right) ||
        (left.desired.name < right.desired.name ? -1 : 1),
    )
    .map(({ record, applied, desired }) => ({
      cluster: desired.name,
      base: record?.manifest,
      desired,
      changes: applied ? diff(applied, desired, () => 'in-place') : [],
    }));
  if (targets.length > MAX_ROLLOUT_TARGETS) {
    throw new SlipwayError(
      'too-large',
      `${targets.length} clusters would change, past the limit of ${MAX_ROLLOUT_TARGETS}. Narrow the selector.`,
    );
  }

  const waves = inWaves(
    targets,
    candidates.map(({ desired }) => desired),
    request,
  );
  return {
    description: describe(request),
    waves,
    unchanged: candidates.filter(isUnchanged).map(({ desired }) => desired.name),
    digest: digestOf([request, waves.map((wave) => wave.map(({ cluster }) => cluster))]),
  };
}

async function fromFleet(
  runtime: Runtime,
  selects: (labels: Manifest['labels']) => boolean,
  request: RolloutRequest,
): Promise<Candidate[]> {
  const matching: { record: ClusterRecord; applied: Manifest }[] = [];
  for await (const record of fleet(runtime)) {
    if (runtime.scope && !hasCluster(runtime.scope, record.name)) continue;
    // A change of one field must not bring back a cluster that was deleted elsewhere.
    const applied = record.state === 'gone' ? undefined : await appliedManifest(runtime, record);
    if (applied && selects(applied.labels)) matching.push({ record, applied });
  }
  return allOrNone(
    matching,
    ({ record }) => record.name,
    async (match) => {
      const desired = await patched(match.applied, request, runtime.kinds);
      await assertManifestInScope(runtime, desired);
      return { ...match, desired };
    },
  );
}

async function fromManifests(runtime: Runtime, documents: unknown[]): Promise<Candidate[]> {
  const names = new Set<string>();
  const nameOf = (document: unknown): string =>
    isRecord(document) && typeof document.name === 'string' ? shorten(document.name, 63) : 'A manifest';
  return allOrNone(documents, nameOf, async (document) => {
    const desired = await parseManifest(document, runtime.kinds);
    if (names.has(desired.name)) throw new SlipwayError('invalid', 'There are two manifests of this name.');
    names.add(desired.name);
    await assertConnectionServes(runtime, desired);
    await vouchForUploads(runtime, desired);
    const record = await runtime.store.clusters.get(desired.name);
    return { record, applied: record && (await appliedManifest(runtime, record)), desired };
  });
}

export async function allOrNone<Item, Result extends object>(
  items: Item[],
  nameOf: (item: Item) => string,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const problems: string[] = [];
  let code: ErrorCode = 'invalid';
  const candidates = await pLimit(16).map(items, (item) =>
    work(item).catch((error: unknown) => {
      if (!(error instanceof SlipwayError)) throw error;
      if (error.code === 'forbidden') code = error.code;
      problems.push(`${nameOf(item)}: ${error.message}`);
    }),
  );
  if (problems.length === 0) return candidates.filter((candidate) => candidate !== undefined);
  const more = problems.length > PROBLEMS_SHOWN ? [`and ${problems.length - PROBLEMS_SHOWN} more.`] : [];
  const lines = [
    'The rollout cannot be applied to every cluster, so nothing was started.',
    ...problems.sort().slice(0, PROBLEMS_SHOWN),
    ...more,
  ];
  throw new SlipwayError(code, lines.join('\n'));
}

function describe({ selector, set, version, manifests }: RolloutRequest): string {
  const edits = Object.entries({ ...(version && { version }), ...set }).map(
    ([path, value]) => `${path}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const what = manifests
    ? `${manifests.length} ${manifests.length === 1 ? 'manifest' : 'manifests'}`
    : edits.join(', ');
  return shorten(selector === undefined ? what : `${what} where ${selector}`, 300);
}
