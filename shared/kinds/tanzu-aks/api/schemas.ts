/** What the driver relies on in a response. All else is kept, because a PUT has to send it back. */
import * as z from 'zod';

/** What identifies a cluster in a request. */
export const placeSchema = z.object({
  credentialName: z.string(),
  subscriptionId: z.string(),
  resourceGroupName: z.string(),
  name: z.string(),
});
export type Place = z.infer<typeof placeSchema>;

const text = z.string().nullish();

const metaSchema = z.looseObject({
  labels: z.record(z.string(), z.string()).nullish(),
  resourceVersion: text,
  generation: z.union([z.string(), z.number()]).nullish(),
});

const statusSchema = z.object({
  phase: text,
  conditions: z
    .record(z.string(), z.object({ status: text, reason: text, message: text }))
    .optional()
    // They only explain, so odd ones are no reason to fail.
    .catch(undefined),
});

export const clusterSchema = z.looseObject({
  fullName: placeSchema.loose(),
  meta: metaSchema.extend({ uid: z.string() }),
  spec: z.looseObject({ agentName: text, config: z.looseObject({ version: z.string() }) }),
  status: statusSchema.nullish(),
});
export type WireCluster = z.infer<typeof clusterSchema>;

/** A list holds other people's clusters too, so no more is asked of them than who and where they are. */
export const listedClusterSchema = clusterSchema.pick({ fullName: true, meta: true });
export type ListedCluster = z.infer<typeof listedClusterSchema>;

export function placeOf({ fullName }: ListedCluster): Place {
  return placeSchema.parse(fullName);
}

export const poolSchema = z.looseObject({
  fullName: z.looseObject({ name: z.string() }),
  meta: metaSchema.nullish(),
  spec: z.looseObject({ mode: z.string(), vmSize: z.string() }),
  status: statusSchema.nullish(),
});
export type WirePool = z.infer<typeof poolSchema>;

export const kubeconfigSchema = z.object({ status: text, kubeconfig: text, msg: text });
export type KubeconfigResponse = z.infer<typeof kubeconfigSchema>;
