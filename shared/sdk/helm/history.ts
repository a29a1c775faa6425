/** Helm's record of its releases, read from Kubernetes. It is one Secret per revision, alike in Helm 3 and 4. */
import { gunzipSync } from 'node:zlib';
import * as z from 'zod';
import { SlipwayError } from '../../model/errors.ts';
import { NAMESPACES, type KubernetesClient } from '../kubernetes/client.ts';
import type { Workload } from '../kubernetes/workloads.ts';
import { maybeText } from '../response-fields.ts';
import type { Release } from './helm.ts';

const MAX_RECORD_BYTES = 64 * 1024 * 1024;

const secretSchema = z.object({
  metadata: z.object({ name: z.string() }),
  data: z.object({ release: z.string() }),
});

const recordSchema = z.object({
  name: z.string(),
  version: z.int(),
  info: z.object({ status: z.string(), description: maybeText, last_deployed: maybeText }),
  chart: z.object({ metadata: z.object({ version: z.string() }) }),
  config: z.record(z.string(), z.unknown()).nullish(),
});

const revisionSchema = recordSchema.transform(({ name, version, info, chart, config }) => ({
  release: name,
  number: version,
  status: info.status,
  description: info.description,
  begunAt: Date.parse(info.last_deployed) || 0,
  /** The chart's version. */
  version: chart.metadata.version,
  values: config ?? {},
}));
export type Revision = Readonly<z.infer<typeof revisionSchema>>;

/** Oldest first. Empty for a release that is not installed. */
export type ReleaseHistory = readonly Revision[];

export async function readHistory(
  kube: KubernetesClient,
  { name, namespace }: Release,
): Promise<ReleaseHistory> {
  return historyOf(await readRevisions(kube, namespace, `name=${name}`), name);
}

/** The revisions of every release in a namespace, except those that are superseded. */
export function readRecentRevisions(kube: KubernetesClient, namespace: string): Promise<Revision[]> {
  return readRevisions(kube, namespace, 'status!=superseded');
}

/** Picks one release's history out of a namespace's revisions. */
export function historyOf(revisions: readonly Revision[], name: string): ReleaseHistory {
  const history = revisions.filter(({ release }) => release === name).sort((a, b) => a.number - b.number);
  return history.at(-1)?.status === 'uninstalled' ? [] : history;
}

/** The newest revision that Helm completed. A failed rollback leaves none marked `deployed`. */
export function lastDeployed(history: ReleaseHistory): Revision | undefined {
  return history.findLast(wasDeployed);
}

export function wasDeployed({ status }: Revision): boolean {
  return status === 'deployed' || status === 'superseded';
}

/** Helm is still working on it, or died while it was. */
export function isUnfinished({ status }: Revision): boolean {
  return status.startsWith('pending-') || status === 'uninstalling';
}

export function workloadsOf(workloads: readonly Workload[], release: string): Workload[] {
  return workloads.filter(({ metadata }) => metadata.annotations['meta.helm.sh/release-name'] === release);
}

async function readRevisions(
  kube: KubernetesClient,
  namespace: string,
  selector: string,
): Promise<Revision[]> {
  const query = { labelSelector: `owner=helm,${selector}` };
  return (await kube.list([...NAMESPACES, namespace, 'secrets'], secretSchema, query)).map(decode);
}

function decode({ metadata, data }: z.infer<typeof secretSchema>): Revision {
  try {
    // Base64 twice: once by Helm, and once by Kubernetes.
    const packed = Buffer.from(Buffer.from(data.release, 'base64').toString(), 'base64');
    const json = gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString();
    return revisionSchema.parse(JSON.parse(json));
  } catch {
    throw new SlipwayError(
      'vendor',
      `Helm's record in the Secret ${metadata.name} is damaged. Delete that Secret, and retry.`,
    );
  }
}
