/** Deployments, StatefulSets and DaemonSets, and whether their pods are up: what `kubectl rollout status` waits for. */
import * as z from 'zod';
import { busy, done, failed, pending, type Progress } from '../../model/driver.ts';
import { worstOf } from '../health.ts';
import { awaitAll } from '../invocation.ts';
import { maybeText } from '../response-fields.ts';
import type { KubernetesClient } from './client.ts';

const TYPES = ['deployments', 'statefulsets', 'daemonsets'] as const;

const count = z.int().default(0);
const annotated = z.object({ annotations: z.record(z.string(), z.string()).default({}) });

const objectSchema = z.object({
  metadata: annotated.extend({ name: z.string(), generation: count }),
  spec: z.object({
    replicas: z.int().default(1),
    updateStrategy: z.object({ type: maybeText }).optional(),
    template: z.object({ metadata: annotated.prefault({}) }).prefault({}),
  }),
  status: z
    .object({
      observedGeneration: count,
      replicas: count,
      updatedReplicas: count,
      availableReplicas: count,
      desiredNumberScheduled: count,
      updatedNumberScheduled: count,
      numberAvailable: count,
      conditions: z.array(z.object({ reason: maybeText, message: maybeText })).default([]),
    })
    .prefault({}),
});

export interface Workload extends z.infer<typeof objectSchema> {
  readonly type: (typeof TYPES)[number];
  /** Its path in the API. */
  readonly path: readonly string[];
}

export async function readWorkloads(kube: KubernetesClient, namespace: string): Promise<Workload[]> {
  const lists = TYPES.map(async (type) => {
    const path = ['apis', 'apps', 'v1', 'namespaces', namespace, type];
    const objects = await kube.list(path, objectSchema);
    return objects.map((object) => ({ ...object, type, path: [...path, object.metadata.name] }));
  });
  return (await awaitAll(lists)).flat();
}

/** `busy` while a rollout is under way and enough pods serve, and `pending` while too few do. */
export function readiness(workloads: readonly Workload[]): Progress {
  return worstOf(workloads.map(rollout));
}

function rollout({ type, metadata, spec, status }: Workload): Progress {
  const name = `${type}/${metadata.name}`;
  if (status.observedGeneration < metadata.generation) return busy(`${name} has not begun to roll out.`);
  const stall = status.conditions.find(({ reason }) => reason === 'ProgressDeadlineExceeded');
  if (stall) return failed(`${name} did not roll out: ${stall.message}`);

  const [wanted, updated, available] =
    type === 'daemonsets'
      ? [status.desiredNumberScheduled, status.updatedNumberScheduled, status.numberAvailable]
      : [spec.replicas, status.updatedReplicas, status.availableReplicas];
  const isUpdated =
    spec.updateStrategy?.type === 'OnDelete' || (updated >= wanted && status.replicas <= updated);
  // A DaemonSet may be one pod short, because an autoscaler is always adding or removing some node.
  const needed = type === 'daemonsets' && wanted > 1 ? wanted - 1 : wanted;
  if (isUpdated && available >= needed) return done;
  // While enough pods serve, a rollout is harmless.
  const progress = `${name} wants ${wanted} pods: ${updated} are up to date, and ${available} available.`;
  return available >= needed ? busy(progress) : pending(progress);
}
