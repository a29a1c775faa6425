/** Typed access to a cluster's documents. */
import * as z from 'zod';
import { sameJson } from '../model/json.ts';
import { manifestSchema, type Manifest } from '../model/manifest.ts';
import type { DocumentRef } from '../store/documents.ts';
import {
  storedPlanSchema,
  type ClusterRecord,
  type LockedRecord,
  type StoredPlan,
} from '../store/records.ts';
import type { Runtime } from './runtime.ts';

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

/** The manifest that governs the cluster. One that is only being created has none yet. */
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
  if (open.plan === undefined) return { driverVersion: 0, steps: [], changes: [] };
  return runtime.store.documents.get(name, open.plan, storedPlanSchema);
}

/** For a session that holds no lease. Returns false if the state has changed since `read` was read. */
export async function saveDriverState(
  { store: { clusters } }: Runtime,
  read: ClusterRecord,
  state: Pick<ClusterRecord, 'memory' | 'vault'>,
): Promise<boolean> {
  const now = await clusters.get(read.name);
  if (now?.marker !== read.marker || !sameJson([now.memory, now.vault], [read.memory, read.vault]))
    return false;
  // A step that has read the old state must lose its next write, and read again.
  const open = now.open && { ...now.open, turn: now.open.turn + 1 };
  return (await clusters.save({ ...now, ...state, open })) !== undefined;
}
