/** Typed reads of a cluster's documents. */
import * as z from 'zod';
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
