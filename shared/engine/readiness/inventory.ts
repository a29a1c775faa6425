/** The lists that several rules use. Each is read once, when first asked for, and is undefined if it cannot be. */
import * as z from 'zod';
import { maybeList, maybeText } from '../../sdk/response-fields.ts';
import { conditionsSchema, identitySchema, instantSchema, maybeObject } from './fields.ts';
import { labelsSchema, type Labels } from './labels.ts';
import { qualified } from './rule.ts';
import type { Sources } from './sources.ts';

const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';
const CACHE_NAME = /cache|te?mp|scratch|socket/;
/** What the Cluster Autoscaler and Karpenter put on a node that they are about to delete. */
const REMOVAL_TAINTS = [
  'ToBeDeletedByClusterAutoscaler',
  'karpenter.sh/disrupted',
  'karpenter.sh/disruption',
];

const metadataSchema = identitySchema.extend({
  labels: labelsSchema,
  creationTimestamp: instantSchema,
  deletionTimestamp: instantSchema,
});
const ownerSchema = z.object({ kind: z.string(), name: z.string(), controller: z.boolean().nullish() });
const volumeSchema = z.object({ name: z.string(), emptyDir: z.object({ medium: maybeText }).nullish() });

/** A large cluster's pods are most of a scan's memory, so little of each is kept. */
const podSchema = z
  .object({
    metadata: metadataSchema.extend({
      annotations: z.object({ 'kubernetes.io/config.mirror': z.string().optional() }).nullish(),
      ownerReferences: maybeList(ownerSchema),
    }),
    spec: maybeObject(z.object({ volumes: maybeList(volumeSchema) })),
    status: maybeObject(
      z.object({
        phase: maybeText,
        conditions: maybeList(z.object({ type: z.string(), status: z.string() })),
      }),
    ),
  })
  .transform(({ metadata, spec, status }) => {
    const owner = metadata.ownerReferences.find(({ controller }) => controller);
    const isStatic = metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
    const isFinished = status.phase === 'Succeeded' || status.phase === 'Failed';
    const isExempt = isFinished || status.phase === 'Pending' || metadata.deletionTimestamp > 0;
    return {
      namespace: metadata.namespace,
      name: metadata.name,
      labels: metadata.labels,
      createdAt: metadata.creationTimestamp,
      owner: owner?.name,
      isStatic,
      isFinished,
      isReady: status.conditions.some((each) => each.type === 'Ready' && each.status === 'True'),
      /** A drain would evict it, and budgets apply to that. Drains leave static and DaemonSet pods alone. */
      isEvicted: !isExempt && !isStatic && owner?.kind !== 'DaemonSet',
      hasLocalData: spec.volumes.some(
        ({ name, emptyDir }) => emptyDir && emptyDir.medium === '' && !CACHE_NAME.test(name),
      ),
    };
  });
export type Pod = z.infer<typeof podSchema>;

const nodeSchema = z
  .object({
    metadata: metadataSchema,
    spec: maybeObject(z.object({ taints: maybeList(z.object({ key: z.string() })) })),
    status: maybeObject(
      z.object({
        conditions: conditionsSchema,
        nodeInfo: maybeObject(z.object({ kubeletVersion: maybeText })),
      }),
    ),
  })
  .transform(({ metadata, spec, status }) => ({
    name: metadata.name,
    labels: metadata.labels,
    createdAt: metadata.creationTimestamp,
    kubeletVersion: status.nodeInfo.kubeletVersion,
    ready: status.conditions.find(({ type }) => type === 'Ready'),
    isLeaving: metadata.deletionTimestamp > 0 || spec.taints.some(({ key }) => REMOVAL_TAINTS.includes(key)),
  }));
export type ClusterNode = z.infer<typeof nodeSchema>;

const sliceSchema = z
  .object({
    metadata: metadataSchema,
    endpoints: maybeList(z.object({ conditions: z.object({ ready: z.boolean().nullish() }).nullish() })),
  })
  .transform(({ metadata: { namespace, labels }, endpoints }) => ({
    service: qualified({ namespace, name: labels['kubernetes.io/service-name'] ?? '' }),
    // An endpoint that does not say counts as ready.
    isReady: endpoints.some(({ conditions }) => conditions?.ready !== false),
  }));

export class Inventory {
  /** Without those that have finished. */
  readonly pods: () => Promise<Pod[] | undefined>;
  readonly nodes: () => Promise<ClusterNode[] | undefined>;
  /** The Services, as `namespace/name`, that have a ready endpoint. */
  readonly readyServices: () => Promise<ReadonlySet<string> | undefined>;
  readonly namespaceLabels: () => Promise<ReadonlyMap<string, Labels> | undefined>;

  constructor(sources: Sources) {
    this.pods = once(async () => {
      const pods = await sources.list('api/v1/pods', podSchema, { query: { fieldSelector: UNFINISHED } });
      return pods?.filter(({ isFinished }) => !isFinished);
    });
    this.nodes = once(() => sources.list('api/v1/nodes', nodeSchema));
    this.readyServices = once(async () => {
      const slices = await sources.list('apis/discovery.k8s.io/v1/endpointslices', sliceSchema, {
        pageSize: 200,
      });
      return slices && new Set(slices.filter(({ isReady }) => isReady).map(({ service }) => service));
    });
    this.namespaceLabels = once(async () => {
      const namespaceSchema = z.object({ metadata: metadataSchema });
      const namespaces = await sources.list('api/v1/namespaces', namespaceSchema, { form: 'metadata' });
      return namespaces && new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
    });
  }
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= read());
}
