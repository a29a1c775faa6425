import * as z from 'zod';
import type {
  AccessEntry,
  Addon,
  AddonRelease,
  Cluster,
  NodeGroup,
  PodIdentity,
  Support,
} from './api/schemas.ts';
import type { Connection } from './connection.ts';
import type { Spec } from './spec/spec.ts';

/** What an upgrade moves of one part. Only a node group has more than a version. */
export const partVersionSchema = z.object({
  version: z.string(),
  release: z.string().optional(),
  template: z.string().optional(),
  arn: z.string().optional(),
});
export type PartVersion = z.infer<typeof partVersionSchema>;

/** Numbered, so that a retry adds to the record of its upgrade and a new upgrade replaces it. */
export const upgradeIdSchema = z.object({ number: z.int(), from: z.string(), to: z.string() });
export type UpgradeId = z.infer<typeof upgradeIdSchema>;

const sentUpdateSchema = z.object({
  step: z.string(),
  part: z.string(),
  at: z.number(),
  /** Set if it changes a version. */
  move: z.object({ to: z.string(), isBack: z.boolean() }).optional(),
  /** The part's updates from before the call. If the response is lost, ours is a new one. */
  earlier: z.array(z.string()).optional(),
  id: z.string().optional(),
  /** When it was first seen to have succeeded. */
  succeededAt: z.number().optional(),
});
export type SentUpdate = z.infer<typeof sentUpdateSchema>;

/** Parts are named as in parts.ts. */
export const stateSchema = z.object({
  /** The ARN. A later cluster of the same name has it too, so `createdAt` tells them apart. */
  id: z.string().optional(),
  createdAt: z.number().optional(),
  /** The parts that Slipway may have created, and that no stored spec lists yet. */
  made: z.array(z.string()).default([]),
  /** The last update that Slipway sent, until it has ended and reads have caught up. */
  update: sentUpdateSchema.optional(),
  /** The parts whose last change of version was not seen to succeed. They may run either, whatever EKS reports. */
  mixed: z.array(z.string()).default([]),
  /** The last upgrade, with what each part that it moved ran before. */
  upgrade: upgradeIdSchema
    .extend({
      was: z.record(z.string(), partVersionSchema.extend({ order: z.int() })),
      controlPlaneAt: z.number().optional(),
    })
    .optional(),
  /** The refresh of insights that a step waits for is the one that did not start at `notStartedAt`. */
  refresh: z.object({ step: z.string(), notStartedAt: z.number().optional() }).optional(),
  /** By step: when EKS first said that it could not use a role. */
  roleRefusedAt: z.record(z.string(), z.number()).default({}),
});
export type State = z.infer<typeof stateSchema>;

/** An add-on, with the associations that its ARNs stand for. */
export type AddonWithRoles = Addon & { readonly podIdentityAssociation?: PodIdentity[] };

/** The versions that EKS offers. */
export interface Catalogue {
  readonly kubernetes: readonly Support[];
  readonly addons: ReadonlyMap<string, readonly AddonRelease[]>;
}

export interface Facts {
  readonly cluster: Cluster;
  readonly nodeGroups: readonly NodeGroup[];
  readonly addons: readonly AddonWithRoles[];
  /** Of these two, only those that Slipway manages. */
  readonly accessEntries: readonly AccessEntry[];
  readonly podIdentities: readonly PodIdentity[];
  /** The parts to remove. A gate plans without the previous spec, and so could not work them out. */
  readonly dropped: readonly string[];
  readonly catalogue: Catalogue;
  /** An update that Slipway sent is in progress, whatever the statuses say. */
  readonly isUpdating: boolean;
  readonly readAt: number;
}

export interface Eks {
  spec: Spec;
  connection: Connection;
  state: State;
  facts: Facts;
}
