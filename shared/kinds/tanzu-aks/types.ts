import * as z from 'zod';
import type { ConnectionContext, Progress } from '../../sdk/core.ts';
import { placeSchema, type Place, type WireCluster, type WirePool } from './api/schemas.ts';
import type { Connection } from './connection.ts';
import type { Spec } from './spec/spec.ts';

export const VENDOR = 'Tanzu Mission Control';

export const stateSchema = z.object({
  /** The cluster that is ours. */
  id: z.string().optional(),
  /** Where it is. This is stored before a create is sent, and the id only after. */
  place: placeSchema.optional(),
  /** The latest change that was sent, and how its subject looked just before. */
  lastWrite: z
    .object({
      stepId: z.string(),
      /** Absent when the subject is the cluster itself. */
      pool: z.string().optional(),
      phase: z.string().optional(),
      generation: z.string().optional(),
      at: z.number(),
      /** A read has since shown the subject in another phase. */
      isWitnessed: z.boolean().optional(),
    })
    .optional(),
  /** What ran before the latest upgrade, and the version that it aimed for. */
  snapshot: z
    .object({ version: z.string(), images: z.record(z.string(), z.string()), target: z.string() })
    .optional(),
  /** The version at which it was last idle. During an upgrade, the API shows only the one asked for. */
  restingVersion: z.string().optional(),
  /** The step that has used its second attempt. */
  retriedIn: z.string().optional(),
});

/** A cluster and its pools, as one poll read them. */
export interface LiveCluster {
  readonly place: Place;
  readonly cluster: WireCluster;
  readonly pools: ReadonlyMap<string, WirePool>;
}

export type Caller = ConnectionContext<TanzuAks>;

export interface TanzuAks {
  spec: Spec;
  connection: Connection;
  state: z.infer<typeof stateSchema>;
  facts: LiveCluster & {
    /** Looked up only for `wait_for_kubeconfig`. */
    readonly kubeconfig: Progress | undefined;
    /** Another cluster, which is already where the spec asks this one to move. */
    readonly namesakeId: string | undefined;
  };
}
