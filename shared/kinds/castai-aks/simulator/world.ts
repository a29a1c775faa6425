/** The state of the simulated CAST AI, Azure and Kubernetes. */
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { isoTime, type Clock } from '../../../sdk/core.ts';
import {
  Faults,
  folderIn,
  LaggingStore,
  Records,
  type SimulatorOptions,
} from '../../../sdk/simulator/index.ts';

export const ORGANIZATION_ID = 'ca57a100-0000-4000-8000-000000000001';

export const documentSchema = z.record(z.string(), z.unknown());
export type Document = z.infer<typeof documentSchema>;
export const textMapSchema = z.record(z.string(), z.string());

const named = z.looseObject({ name: z.string() });

const registrationSchema = z.object({
  id: z.string(),
  name: z.string(),
  aks: z.looseObject({ region: z.string(), subscriptionId: z.string(), nodeResourceGroup: z.string() }),
  createdAt: z.number(),
  /** CAST AI has no route that revokes one, so all stay valid. */
  tokens: z.array(z.string()),
  credentials: z.object({ id: z.string(), acceptedAt: z.number(), fields: textMapSchema }).optional(),
  failure: z.string().optional(),
  disconnection: z.object({ endsAt: z.number(), deletesNodes: z.boolean() }).optional(),
  isArchived: z.boolean().optional(),
  configurations: z.array(named),
  templates: z.array(named),
  templateVersion: z.int(),
  policies: documentSchema,
  scalingPolicies: z.array(named),
  omni: documentSchema.optional(),
});
export type Registration = z.infer<typeof registrationSchema>;

const applicationSchema = z.object({
  id: z.string(),
  appId: z.string(),
  displayName: z.string(),
  tags: z.array(z.string()),
  owners: z.array(z.string()),
  listedFrom: z.number(),
  passwords: z.array(
    z.object({ keyId: z.string(), displayName: z.string(), endDateTime: z.string(), secretText: z.string() }),
  ),
  principal: z.object({ id: z.string(), createdAt: z.number(), owners: z.array(z.string()) }).optional(),
});
export type Application = z.infer<typeof applicationSchema>;

const resourceSchema = z.object({
  id: z.string(),
  /** Its resource id, in lower case. */
  path: z.string(),
  createdAt: z.number(),
  location: z.string().optional(),
  tags: textMapSchema.optional(),
  properties: documentSchema,
});
export type Resource = z.infer<typeof resourceSchema>;

const revisionSchema = z.object({
  number: z.int(),
  status: z.string(),
  chart: z.string(),
  version: z.string(),
  values: documentSchema,
  at: z.number(),
});
export type Revision = z.infer<typeof revisionSchema>;

/** Each simulated chart has one Deployment, named like its release. */
const releaseSchema = z.object({
  name: z.string(),
  namespace: z.string(),
  revisions: z.array(revisionSchema),
  rollout: z.object({
    generation: z.int(),
    endsAt: z.number(),
    stalls: z.boolean(),
    annotations: textMapSchema,
  }),
  /** Its pods crash, whatever revision they are of. */
  crashes: z.boolean().optional(),
  /** The fault `break-application`: the application is down until the release has another revision. */
  breaksApplication: z.boolean().optional(),
});
export type Release = z.infer<typeof releaseSchema>;

const kubernetesSchema = z.object({
  /** The AKS cluster's name. */
  id: z.string(),
  /** Set by tests, in place of what Azure reports by default. */
  aks: z
    .object({ location: z.string(), nodeResourceGroup: z.string(), podCidr: z.string(), isGone: z.boolean() })
    .partial(),
  /** Their labels, by name. */
  namespaces: z.record(z.string(), textMapSchema),
  /** Their data, by `namespace/name`. */
  secrets: z.record(z.string(), textMapSchema),
  releases: z.array(releaseSchema),
});
export type Kubernetes = z.infer<typeof kubernetesSchema>;

export class World {
  readonly clock: Clock;
  readonly faults = new Faults();
  readonly registrations: LaggingStore<Registration, Document>;
  readonly applications: Records<Application>;
  readonly resources: Records<Resource>;
  readonly kubernetes: Records<Kubernetes>;
  /** How many seconds things take. Tests lengthen them. */
  readonly seconds = {
    replication: 1,
    permissions: 1,
    defaultTemplate: 3,
    reconcile: 2,
    rollout: 2,
    stall: 8,
    disconnect: 4,
  };
  /** Every version of every chart exists, except those listed here as `chart@version`. */
  readonly withdrawnCharts = new Set<string>();

  constructor({ clock, folder }: SimulatorOptions) {
    this.clock = clock;
    this.registrations = new LaggingStore(
      { clock, faults: this.faults, folder: folderIn(folder, 'registrations') },
      { schema: registrationSchema, viewSchema: documentSchema, viewOf: (cluster) => this.viewOf(cluster) },
    );
    this.applications = new Records(applicationSchema, folderIn(folder, 'applications'));
    this.resources = new Records(resourceSchema, folderIn(folder, 'resources'));
    this.kubernetes = new Records(kubernetesSchema, folderIn(folder, 'kubernetes'));
  }

  /** Any AKS cluster that is asked for exists, and starts empty. */
  aks(name: string): Kubernetes {
    return this.kubernetes.get(name) ?? { id: name, aks: {}, namespaces: {}, secrets: {}, releases: [] };
  }

  /** CAST AI archives a cluster that is deleted, and still returns it by its id. */
  liveClusters(): Registration[] {
    return this.registrations.all().filter(({ isArchived }) => !isArchived);
  }

  hasPassed(seconds: number, since: number): boolean {
    return this.clock.now() >= this.clock.after(seconds, since);
  }

  /** When something that is created now first appears in lists. */
  listedFrom(): number {
    return this.clock.after(this.faults.take('lagging-list')?.seconds ?? 0);
  }

  isRolledOut({ rollout }: Release): boolean {
    return !rollout.stalls && this.clock.now() >= rollout.endsAt;
  }

  hasStalled({ rollout }: Release): boolean {
    return rollout.stalls && this.clock.now() >= rollout.endsAt;
  }

  agentOf(cluster: Registration): Release | undefined {
    return this.aks(cluster.name).releases.find(({ name }) => name === 'castai-agent');
  }

  statusOf(cluster: Registration): { status: string; agentStatus: string } {
    const { credentials, disconnection } = cluster;
    if (cluster.isArchived) return { status: 'archived', agentStatus: 'disconnected' };
    if (disconnection && this.clock.now() >= disconnection.endsAt)
      return { status: 'deleted', agentStatus: 'disconnected' };
    if (disconnection) return { status: 'deleting', agentStatus: 'disconnecting' };

    const agent = this.agentOf(cluster);
    const hasToken = cluster.tokens.some((token) => token === agent?.revisions.at(-1)?.values.apiKey);
    const connection = agent && hasToken && this.isRolledOut(agent) ? 'online' : 'waiting-connection';
    const agentStatus = agent?.crashes ? 'non-responding' : connection;
    if (cluster.failure !== undefined) return { status: 'failed', agentStatus };
    const isReconciling = credentials && !this.hasPassed(this.seconds.reconcile, credentials.acceptedAt);
    return { status: isReconciling ? 'connecting' : 'ready', agentStatus };
  }

  /** The cluster as CAST AI's API returns it. */
  viewOf(cluster: Registration): Document {
    const { id, name, aks, credentials, failure } = cluster;
    return {
      id,
      name,
      aks,
      createdAt: isoTime(cluster.createdAt),
      organizationId: ORGANIZATION_ID,
      credentialsId: credentials?.id ?? '',
      reconcileError: failure ?? null,
      ...this.statusOf(cluster),
    };
  }
}

export function newSecret(label: string): string {
  return `sandbox-${label}-${randomBytes(16).toString('hex')}`;
}
