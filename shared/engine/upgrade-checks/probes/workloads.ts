import * as z from 'zod';
import type { CheckOf } from '../../../model/checks.ts';
import type { KubernetesApi } from '../../../model/kubernetes.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { listAll } from '../../../sdk/kubernetes/reading.ts';
import { listing, type Reading } from './probe.ts';

const TYPES = { deployments: 'Deployment', statefulsets: 'StatefulSet', daemonsets: 'DaemonSet' } as const;
type Type = keyof typeof TYPES;

/** Kubernetes leaves out a count that is zero. */
const count = z.int().default(0);

const objectSchema = z.object({
  metadata: z.object({ name: z.string(), generation: count, deletionTimestamp: z.string().optional() }),
  spec: z.object({
    replicas: z.int().default(1),
    updateStrategy: z
      .object({ type: z.string().optional(), rollingUpdate: z.object({ partition: count }).optional() })
      .optional(),
  }),
  status: z
    .object({
      observedGeneration: count,
      replicas: count,
      readyReplicas: count,
      updatedReplicas: count,
      availableReplicas: count,
      currentRevision: z.string().optional(),
      updateRevision: z.string().optional(),
      desiredNumberScheduled: count,
      updatedNumberScheduled: count,
      numberAvailable: count,
      conditions: z.array(z.object({ reason: z.string().optional() })).default([]),
    })
    .prefault({}),
});
type WorkloadObject = z.infer<typeof objectSchema>;

interface Pods {
  readonly wanted: number;
  readonly available: number;
  readonly isUpToDate: boolean;
}

const PODS: Record<Type, (object: WorkloadObject) => Pods> = {
  deployments: ({ spec, status }) => ({
    wanted: spec.replicas,
    available: status.availableReplicas,
    isUpToDate: status.updatedReplicas === spec.replicas && status.replicas === spec.replicas,
  }),
  statefulsets({ spec, status }) {
    const partition = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
    const isRevised = partition > 0 || status.currentRevision === status.updateRevision;
    const isUpToDate = status.updatedReplicas >= spec.replicas - partition && isRevised;
    return { wanted: spec.replicas, available: status.readyReplicas, isUpToDate };
  },
  daemonsets: ({ status }) => ({
    wanted: status.desiredNumberScheduled,
    available: status.numberAvailable,
    isUpToDate: status.updatedNumberScheduled >= status.desiredNumberScheduled,
  }),
};

interface Workload {
  readonly wantsPods: boolean;
  readonly problem?: string;
  readonly hasStalled?: boolean;
}

export async function probeWorkloads(check: CheckOf<'workloads'>, api: KubernetesApi): Promise<Reading> {
  const { namespaces, selector } = check;
  const all: Workload[] = [];
  const empty: string[] = [];
  for (const namespace of new Set(namespaces)) {
    const lists = (Object.keys(TYPES) as Type[]).map((type) => listWorkloads(api, type, namespace, selector));
    const found = (await awaitAll(lists)).flat();
    // A misspelt namespace lists as empty, and a Deployment without replicas calls itself available.
    if (!found.some(({ wantsPods }) => wantsPods))
      empty.push(
        `namespace ${namespace} has no workload that ${selector ? `matches ${selector} and ` : ''}wants a pod`,
      );
    all.push(...found);
  }

  const problemsOf = (some: Workload[]): string[] => some.flatMap(({ problem }) => problem ?? []);
  const failures = [...empty, ...problemsOf(all.filter(({ hasStalled }) => hasStalled))];
  const unready = problemsOf(all.filter(({ hasStalled }) => !hasStalled));
  if (failures.length > 0) return listing('fail', [...failures, ...unready]);
  if (unready.length > 0) return listing('unready', unready);
  const ready = all.filter(({ wantsPods }) => wantsPods).length;
  return { verdict: 'pass', value: ready === 1 ? '1 workload is ready' : `${ready} workloads are ready` };
}

async function listWorkloads(
  api: KubernetesApi,
  type: Type,
  namespace: string,
  labelSelector: string | undefined,
): Promise<Workload[]> {
  const path = ['apis', 'apps', 'v1', 'namespaces', namespace, type];
  const objects = await listAll(api, { path, query: { labelSelector } }, objectSchema);
  return objects
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined)
    .map((object) =>
      assess(`${TYPES[type]} ${namespace}/${object.metadata.name}`, object, PODS[type](object)),
    );
}

function assess(name: string, { metadata, spec, status }: WorkloadObject, pods: Pods): Workload {
  const { wanted, available, isUpToDate } = pods;
  if (status.observedGeneration < metadata.generation)
    return { wantsPods: true, problem: `${name} has a change that its controller has not seen` };
  if (wanted === 0) return { wantsPods: false };

  const summary = `${name} has ${available} of ${wanted} pods available`;
  if (status.conditions.some(({ reason }) => reason === 'ProgressDeadlineExceeded'))
    return { wantsPods: true, problem: `${summary}, and is past its progress deadline`, hasStalled: true };
  if (available < wanted) return { wantsPods: true, problem: summary };
  // With OnDelete, old pods stay until someone deletes them.
  const isRolledOut = isUpToDate || spec.updateStrategy?.type === 'OnDelete';
  return { wantsPods: true, problem: isRolledOut ? undefined : `${name} has pods that are not up to date` };
}
