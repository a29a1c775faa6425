import * as z from 'zod';
import type { Cluster, OfferedTypes, OfferedVersion } from './api/responses.ts';
import type { Connection } from './connection.ts';
import type { Spec } from './spec/spec.ts';

export const stateSchema = z.object({
  /** The cluster that is ours. */
  id: z.string().optional(),
  /** A create may have reached the service, so a cluster may exist whose id we were never told. */
  createAttempted: z.boolean().optional(),
  /** A change that the service has accepted, and that no read has shown yet. */
  unseen: z.object({ acceptedAt: z.number(), fingerprintBefore: z.string() }).optional(),
  /** The step whose delete call the service accepted. */
  deletedBy: z.string().optional(),
  /** The backup taken before the latest upgrade. */
  backupId: z.string().optional(),
});

export interface Facts {
  readonly cluster: Cluster;
  /** What Hopsworks offers. Each is fetched only if a wanted change has to be checked against it. */
  readonly versions?: OfferedVersion[];
  readonly instanceTypes?: OfferedTypes;
  /** Another cluster, which already has the name that the spec asks for. */
  readonly namesakeId: string | undefined;
}

export interface Hopsworks {
  spec: Spec;
  connection: Connection;
  state: z.infer<typeof stateSchema>;
  facts: Facts;
}
