/** Typed access to what is stored about a cluster. */
import * as z from 'zod';
import { SlipwayError } from '../model/errors.ts';
import { manifestSchema, type Manifest } from '../model/manifest.ts';
import type { DocumentRef } from '../store/documents.ts';
import {
  blankRecord,
  storedPlanSchema,
  type ClusterRecord,
  type LockedRecord,
  type OperationRecord,
  type StoredPlan,
} from '../store/records.ts';
import type { Runtime } from './runtime.ts';

export const NO_PLAN: StoredPlan = { driverVersion: 0, steps: [], changes: [] };

const mappingSchema = z.record(z.string(), z.unknown());

export function readManifest(runtime: Runtime, cluster: string, ref: DocumentRef): Promise<Manifest> {
  return runtime.store.documents.get(cluster, ref, manifestSchema);
}

export async function readOptionalManifest(
  runtime: Runtime,
  cluster: string,
  ref: DocumentRef | undefined,
): Promise<Manifest | undefined> {
  return ref === undefined ? undefined : readManifest(runtime, cluster, ref);
}

/** The manifest in force. A cluster that is still being created has none. */
export function appliedManifest(runtime: Runtime, record: ClusterRecord): Promise<Manifest | undefined> {
  return readOptionalManifest(runtime, record.name, record.state === 'absent' ? undefined : record.manifest);
}

export function readMapping(
  runtime: Runtime,
  cluster: string,
  ref: DocumentRef | undefined,
): Promise<Record<string, unknown>> {
  return runtime.store.documents.get(cluster, ref ?? '{}', mappingSchema);
}

export async function readPlan(runtime: Runtime, { name, open }: LockedRecord): Promise<StoredPlan> {
  return open.plan === undefined ? NO_PLAN : readStoredPlan(runtime, name, open.plan);
}

export function readStoredPlan(runtime: Runtime, cluster: string, ref: DocumentRef): Promise<StoredPlan> {
  return runtime.store.documents.get(cluster, ref, storedPlanSchema);
}

export async function requestOf(runtime: Runtime, id: string): Promise<OperationRecord> {
  const request = await runtime.store.operations.get(id);
  if (!request) throw new Error(`The request of operation ${id} is missing from the table.`);
  return request;
}

export function noSuchCluster(name: string): SlipwayError {
  return new SlipwayError('not-found', `There is no cluster named "${name}". \`slipway get\` lists them.`);
}

export async function requireCluster(runtime: Runtime, name: string): Promise<ClusterRecord> {
  const record = await runtime.store.clusters.get(name);
  if (!record) throw noSuchCluster(name);
  return record;
}

/** The cluster's record, or a blank one if the name has never been stored. */
export async function recordOf(runtime: Runtime, name: string): Promise<ClusterRecord> {
  return (await runtime.store.clusters.get(name)) ?? blankRecord(name);
}

/** Every managed cluster, by name. Manifests are fetched into the cache a page at a time. */
export async function* fleet({ store: { clusters, documents } }: Runtime): AsyncGenerator<ClusterRecord> {
  let cursor: string | undefined;
  do {
    const { items, next } = await clusters.list(100, cursor);
    await documents.prefetch(items.map(({ name, manifest = '{}' }) => ({ cluster: name, ref: manifest })));
    yield* items;
    cursor = next;
  } while (cursor !== undefined);
}
