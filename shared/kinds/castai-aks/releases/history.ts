/** Helm's record of its releases. It is a Secret for each revision, in the same form in Helm 3 and 4. */
import { gunzipSync } from 'node:zlib';
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import { listObjects, NAMESPACES } from '../api/kubernetes.ts';
import { maybeText } from '../api/rest.ts';
import type { Session } from '../types.ts';
import type { Component } from './catalogue.ts';
import type { Content } from './target.ts';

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

export interface Revision extends Content {
  readonly release: string;
  readonly number: number;
  readonly status: string;
  readonly description: string;
  readonly begunAt: number;
}

/** Oldest first. Empty for a release that is not installed. */
export type History = readonly Revision[];

export async function readHistory(session: Session, { name, namespace }: Component): Promise<History> {
  return historyOf(await readRevisions(session, namespace, `name=${name}`), name);
}

/** Of every release in a namespace, the revisions that still matter. */
export function readRecentRevisions(session: Session, namespace: string): Promise<Revision[]> {
  return readRevisions(session, namespace, 'status!=superseded');
}

export function historyOf(revisions: readonly Revision[], name: string): History {
  const history = revisions.filter(({ release }) => release === name).sort((a, b) => a.number - b.number);
  return history.at(-1)?.status === 'uninstalled' ? [] : history;
}

/** The newest revision that Helm saw through. A failed rollback leaves none marked `deployed`. */
export function lastDeployed(history: History): Revision | undefined {
  return history.findLast(wasDeployed);
}

export function wasDeployed({ status }: Revision): boolean {
  return status === 'deployed' || status === 'superseded';
}

export function isUnfinished({ status }: Revision): boolean {
  return status.startsWith('pending-') || status === 'uninstalling';
}

async function readRevisions(session: Session, namespace: string, selector: string): Promise<Revision[]> {
  const query = { labelSelector: `owner=helm,${selector}` };
  return (await listObjects(session, [...NAMESPACES, namespace, 'secrets'], secretSchema, query)).map(decode);
}

function decode({ metadata, data }: z.infer<typeof secretSchema>): Revision {
  try {
    // Kubernetes encodes what Helm had already encoded.
    const packed = Buffer.from(Buffer.from(data.release, 'base64').toString(), 'base64');
    const record = recordSchema.parse(
      JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString()),
    );
    return {
      release: record.name,
      number: record.version,
      status: record.info.status,
      description: record.info.description,
      begunAt: Date.parse(record.info.last_deployed) || 0,
      version: record.chart.metadata.version,
      values: record.config ?? {},
    };
  } catch {
    throw new SlipwayError(
      'vendor',
      `Helm's record in the Secret ${metadata.name} is damaged. Delete that Secret, and retry.`,
    );
  }
}
