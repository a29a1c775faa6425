/** The types that the driver works with, and the schema of what it stores. */
import * as z from 'zod';
import type { Context, ExistingInput, PlanInput, StartContext, Wanted } from '../../sdk/core.ts';
import type { Cluster } from './api/castai.ts';
import type { Connection } from './connection.ts';
import type { IdentityFacts } from './identity/facts.ts';
import type { ReleaseFacts } from './releases/facts.ts';
import type { Policies } from './settings/autoscaler.ts';
import type { Entries } from './settings/facts.ts';
import type { Spec } from './spec/spec.ts';

export type { Spec };

const names = z.array(z.string()).default([]);

const tokenRequestSchema = z.object({
  id: z.string(),
  stepId: z.string(),
  requestedAt: z.number(),
  isReplaced: z.boolean().optional(),
});

export const stateSchema = z.object({
  /** The cluster at CAST AI that is ours. */
  id: z.string().optional(),
  /** When a registration with no response was sent. CAST AI has no place for a marker, so this has to serve. */
  registeringAt: z.number().optional(),
  /** Someone else installed the agent, so its token is this cluster's. */
  isImported: z.boolean().optional(),
  /** Every request for a cluster token, recorded before it is sent. The vault holds the token, if one came. */
  tokens: z.array(tokenRequestSchema).default([]),

  /** CAST AI works with an identity that it had before the import, of which Slipway knows nothing. */
  inheritsCredentials: z.boolean().optional(),
  /** What CAST AI called the credentials that it last accepted from us. */
  credentialsId: z.string().optional(),
  credentialsAttempt: z.object({ stepId: z.string(), idBefore: z.string() }).optional(),

  /** An application with our marker may exist, although its id never arrived. */
  isCreatingApplication: z.boolean().optional(),
  application: z
    .object({
      id: z.string(),
      clientId: z.string(),
      principalId: z.string().optional(),
      owners: names,
      password: z.object({ keyId: z.string(), stepId: z.string() }).optional(),
    })
    .optional(),
  managedIdentity: z.object({ clientId: z.string(), principalId: z.string() }).optional(),
  /** What we made in Azure Resource Manager, each recorded before it was asked for. Read it through `ownResources`. */
  resources: names,

  /** The parts that polls have not found lately. */
  absences: z.array(z.object({ subject: z.string(), since: z.number(), lastAt: z.number() })).default([]),

  /** The releases that are ours. One is `installing` until it has been ready once. */
  releases: z.record(z.string(), z.enum(['installing', 'installed'])).default({}),
  /** Where the releases of the latest upgrade stood before it, and the version that each was to reach. */
  checkpoints: z
    .record(z.string(), z.object({ revision: z.int(), version: z.string(), target: z.string().optional() }))
    .default({}),
  /** Some of what surrounds Omni's release is ours. */
  hasOmni: z.boolean().optional(),
  /** The version of the agent that Omni was last registered with. */
  omniVersion: z.string().optional(),

  /** The names of the entries that are ours, by the spec's field. */
  entries: z.record(z.string(), names).default({}),
});
export type State = z.infer<typeof stateSchema>;
export type Checkpoint = State['checkpoints'][string];

export interface Facts {
  readonly cluster: Cluster;
  readonly identity: IdentityFacts;
  readonly helm: ReleaseFacts;
  readonly entries: Entries;
  readonly policies: Policies;
}

export interface CastaiAks {
  spec: Spec;
  connection: Connection;
  state: State;
  facts: Facts;
}

export type Session = Context<CastaiAks>;
export type StepContext = StartContext<CastaiAks>;
export type Desired = Wanted<CastaiAks>;
export type Input = PlanInput<CastaiAks>;
export type Existing = ExistingInput<CastaiAks>;
