import * as z from 'zod';
import type { Backup } from '../../sdk/core.ts';
import type { Connection } from './connection.ts';
import type { View } from './host/cluster.ts';
import { marksSchema } from './node-marks.ts';
import type { Host } from './spec/host.ts';
import type { Spec } from './spec/spec.ts';

const pinSchema = z.object({ algorithm: z.string(), fingerprint: z.string() });
export type Pin = z.infer<typeof pinSchema>;

const memberSchema = z.object({
  /** Enough of its entry to reach and reset it once no manifest lists it. */
  host: z.custom<Host>(),
  node: z.string(),
  address: z.string(),
  /** For a host that was imported: the owner that it named then, or '' for none. */
  adoptedFrom: z.string().optional(),
  /** For a worker that names no owner: where it found this cluster's API. */
  apiAddress: z.string().optional(),
  /** For a host that was imported: the receipts of the downloads that it had by then. */
  adoptedDownloads: z.array(z.string()).optional(),
  /** The labels and taints that Slipway has set on its Node. */
  marks: marksSchema.optional(),
});
export type Member = z.infer<typeof memberSchema>;

export const stateSchema = z.object({
  /** The UID of the kube-system namespace. */
  id: z.string().optional(),
  /** Every host that Slipway has put something on or adopted, by label, until it has been removed. */
  members: z.record(z.string(), memberSchema).default({}),
  /** Controllers that were removed. The others' certificates name them until their next restart. */
  formerAddresses: z.array(z.string()).optional(),
  hostKeys: z.record(z.string(), pinSchema).default({}),
  /** The newest version that a controller may have run on the present datastore. */
  datastoreVersion: z.string().optional(),
  /** The backup from before the latest upgrade. */
  upgradeBackup: z.string().optional(),
  /** The nodes that a step has cordoned, which the API may not show yet. */
  cordoned: z.object({ step: z.string(), nodes: z.array(z.string()) }).optional(),
  /** A node has been seen Ready, so a node without a network is no longer just waiting for a custom CNI. */
  hasHadNetwork: z.boolean().optional(),
  /** Set once a restore step knows whether its restored member works. */
  restored: z.object({ step: z.string(), failure: z.string().optional() }).optional(),
  /** A delete found the cluster on every host, and each reported its reset as done. */
  wasReset: z.boolean().optional(),
  /** When the current step began to wait for something. */
  waiting: z.object({ for: z.string(), since: z.number() }).optional(),
});

export interface K0s {
  spec: Spec;
  connection: Connection;
  state: z.infer<typeof stateSchema>;
  facts: View & { readonly backups: readonly Backup[] };
}
