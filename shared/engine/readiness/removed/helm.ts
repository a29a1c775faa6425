/** Helm releases whose stored manifest has a removed API. Once it is gone, Helm cannot upgrade them at all. */
import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';
import * as z from 'zod';
import { tryOrUndefined } from '../../../model/errors.ts';
import { count } from '../../../model/words.ts';
import { listAll } from '../../../sdk/kubernetes/reading.ts';
import { maybeText } from '../../../sdk/response-fields.ts';
import { identitySchema } from '../fields.ts';
import { labelsSchema } from '../labels.ts';
import { groupBy, qualified, someOf, type Problem, type Scan } from '../rule.ts';
import { removedBy, replacementOf, type RemovedApi } from './apis.ts';
import { titleOf, usesIn, type Use } from './documents.ts';

const SOURCE = 'Helm releases';
const REQUEST = { path: ['api', 'v1', 'secrets'], query: { labelSelector: 'owner=helm,status=deployed' } };
/** A Secret can hold a megabyte. */
const SECRETS_PER_PAGE = 10;
const MAX_RECORD_BYTES = 32 * 1024 * 1024;
/** Parsing YAML takes many times its size in memory. Objects of the removed kinds are far smaller than this. */
const MAX_DOCUMENT_CHARACTERS = 512 * 1024;

const secretSchema = z.object({
  metadata: identitySchema.extend({ labels: labelsSchema }),
  data: z.object({ release: maybeText }).nullish(),
});
/** The record's values are never kept. */
const recordSchema = z.object({ manifest: maybeText, name: z.string() });

interface Revision {
  readonly namespace: string;
  readonly name: string;
  readonly number: number;
  /** Undefined if the record cannot be decoded. */
  readonly uses: readonly Use[] | undefined;
}

export async function findRemovedApisInHelm(scan: Scan): Promise<Problem[]> {
  const apis = removedBy(scan);
  if (apis.length === 0) return [];
  // Each record is decoded as its page arrives, and dropped at once.
  const revisionSchema = secretSchema.transform(
    ({ metadata: { namespace, name, labels }, data }): Revision => ({
      namespace,
      name: labels.name ?? name,
      number: Number(labels.version) || 0,
      uses: tryOrUndefined(() => usesInManifest(manifestOf(data?.release ?? ''), apis)),
    }),
  );
  const revisions = await scan.sources.read(SOURCE, (api) =>
    listAll(api, REQUEST, revisionSchema, SECRETS_PER_PAGE),
  );

  // An interrupted upgrade can leave several revisions marked as deployed. Helm goes by the highest.
  const releases = [...groupBy(revisions ?? [], qualified).values()].map((all) =>
    all.reduce((highest, each) => (each.number > highest.number ? each : highest)),
  );
  const damaged = releases.filter(({ uses }) => !uses).map(qualified);
  if (damaged.length > 0) {
    const share = `${damaged.length} of ${count(releases.length, 'release')}`;
    scan.sources.skip(SOURCE, `Helm's record is damaged or too large for ${share}: ${someOf(damaged)}.`);
  }
  return releases.flatMap((release) => problemsOf(release, scan));
}

function problemsOf(release: Revision, { from }: Scan): Problem[] {
  const { uses = [] } = release;
  const [first] = uses;
  if (!first) return [];
  const objects = uses.map(
    (use) => `${titleOf(use)} as ${use.api.apiVersion} (gone in 1.${use.api.removedIn})`,
  );
  return [
    {
      name: ['removed-api-in-helm', release.namespace, release.name],
      // Without the cluster's version, the API may be gone already, and the upgrade make nothing worse.
      severity: from === undefined ? 'warn' : 'block',
      object: `Helm release ${qualified(release)}`,
      evidence: `Revision ${release.number} has ${someOf(objects, 2)}. After that, helm upgrade fails even with a corrected chart.`,
      advice: `Upgrade the release before the cluster. Its chart must ${replacementOf(first.api)}.`,
    },
  ];
}

function manifestOf(release: string): string {
  // Base64 twice: once by Helm, and once by Kubernetes.
  const packed = Buffer.from(Buffer.from(release, 'base64').toString('latin1'), 'base64');
  const json = gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString();
  return recordSchema.parse(JSON.parse(json)).manifest;
}

/** Throws if a document that may use one of `apis` cannot be parsed. */
function usesInManifest(manifest: string, apis: readonly RemovedApi[]): Use[] {
  const uses = manifest.split(/^---(?=\s|$)/m).flatMap((text) => {
    // Parsing every document would take most of a scan's time.
    if (!apis.some(({ apiVersion, kind }) => text.includes(apiVersion) && text.includes(kind))) return [];
    if (text.length > MAX_DOCUMENT_CHARACTERS) throw new RangeError('The document is too large to parse.');
    // Helm accepts a key that is given twice.
    return usesIn(parse(text, { logLevel: 'error', uniqueKeys: false }), apis);
  });
  // A name is a slice of the manifest, and would keep all of it in memory.
  return structuredClone(uses);
}
