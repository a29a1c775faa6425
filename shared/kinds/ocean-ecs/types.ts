import * as z from 'zod';
import { capacitySchema, type Cluster, type Instance } from './api/responses.ts';
import type { Connection } from './connection.ts';
import type { Spec } from './spec/spec.ts';

export const stateSchema = z.object({
  /** The cluster that is ours. */
  id: z.string().optional(),
  /** A create may have reached Spot, so a cluster may exist whose id we were never told. */
  createAttempted: z.boolean().optional(),
  /** A change that calls for a roll may have been sent, and no roll has succeeded since. */
  rollOwed: z.boolean().optional(),
  /** While a roll is owed: what the instances run (without free text), and the images sent since, with the time. */
  unrolled: z
    .object({
      launch: z.record(z.string(), z.unknown()),
      sentImages: z.array(z.string()),
      sentAt: z.number().optional(),
    })
    .optional(),
  /** The latest roll that we started, and the step that did. */
  roll: z.object({ id: z.string(), stepId: z.string() }).optional(),
  /** The image in use before the latest upgrade, which Spot may have chosen itself. */
  imageBefore: z.string().optional(),
  /** The capacity that a stopped cluster returns to. */
  parked: capacitySchema.optional(),
  /** Recognises the user data that we last sent, for when Spot will not show it. */
  userDataDigest: z.string().optional(),
  /** When a step was first told that AWS does not know the instance profile. */
  profileRefused: z.object({ at: z.number(), stepId: z.string() }).optional(),
  /** When a step's delete call was first refused, unless one has been accepted since. */
  deleteRefused: z.object({ at: z.number(), stepId: z.string() }).optional(),
  /** For each route that has reached its rate limit, when it may be called again. */
  spentUntil: z.record(z.string(), z.number()).optional(),
});
export type State = z.infer<typeof stateSchema>;

export interface Facts {
  readonly cluster: Cluster;
  readonly instances: readonly Instance[];
  readonly observedAt: number;
  /** Another cluster, which already has the name that the spec asks for. */
  readonly namesakeId: string | undefined;
}

export interface Ocean {
  spec: Spec;
  connection: Connection;
  state: State;
  facts: Facts;
}
