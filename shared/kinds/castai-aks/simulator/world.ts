/** All that the simulated CAST AI, Azure and Kubernetes hold. */
import { join } from 'node:path';
import * as z from 'zod';
import type { Clock } from '../../../sdk/core.ts';
import { Faults, type SimulatorOptions } from '../../../sdk/simulator/contract.ts';
import { Records } from '../../../sdk/simulator/records.ts';
import { documentSchema } from './replies.ts';

const named = z.looseObject({ name: z.string() });
const texts = z.record(z.string(), z.string());

const registrationSchema = z.object({
  id: z.string(),
  name: z.string(),
  aks: z.looseObject({ region: z.string(), subscriptionId: z.string(), nodeResourceGroup: z.string() }),
  createdAt: z.number(),
  listedFrom: z.number(),
  /** CAST AI has no route that revokes one, so all stay valid. */
  tokens: z.array(z.string()),
  credentials: z.object({ id: z.string(), acceptedAt: z.number(), fields: texts }).optional(),
  failure: z.string().optional(),
  disconnection: z.object({ endsAt: z.number(), deletesNodes: z.boolean() }).optional(),
  isArchived: z.boolean().optional(),
  stale: z.object({ until: z.number(), view: documentSchema }).optional(),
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
  tags: texts.optional(),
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
  rollout: z.object({ generation: z.int(), endsAt: z.number(), stalls: z.boolean(), annotations: texts }),
  /** Its pods crash, whatever revision they are of. */
  crashes: z.boolean().optional(),
});
export type Release = z.infer<typeof releaseSchema>;

const kubernetesSchema = z.object({
  /** The AKS cluster's name. */
  id: z.string(),
  /** What Azure says of it, where a test has said. */
  aks: z
    .object({ location: z.string(), nodeResourceGroup: z.string(), podCidr: z.string(), isGone: z.boolean() })
    .partial(),
  /** Their labels, by name. */
  namespaces: z.record(z.string(), texts),
  /** Their data, by `namespace/name`. */
  secrets: z.record(z.string(), texts),
  releases: z.array(releaseSchema),
});
export type Kubernetes = z.infer<typeof kubernetesSchema>;

export class World {
  readonly clock: Clock;
  readonly faults = new Faults();
  readonly registrations: Records<Registration>;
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
    const within = (name: string): string | undefined => folder && join(folder, name);
    this.clock = clock;
    this.registrations = new Records(registrationSchema, within('registrations'));
    this.applications = new Records(applicationSchema, within('applications'));
    this.resources = new Records(resourceSchema, within('resources'));
    this.kubernetes = new Records(kubernetesSchema, within('kubernetes'));
  }

  /** Any AKS cluster that is asked for exists, and starts empty. */
  aks(name: string): Kubernetes {
    return this.kubernetes.get(name) ?? { id: name, aks: {}, namespaces: {}, secrets: {}, releases: [] };
  }

  hasPassed(seconds: number, since: number): boolean {
    return this.clock.now() >= this.clock.after(seconds, since);
  }

  /** When something made now shows in lists. */
  listedFrom(): number {
    return this.clock.after(this.faults.take('lagging-list')?.seconds ?? 0);
  }
}
