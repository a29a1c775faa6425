/** Schemas for the parts that many Kubernetes objects share. */
import * as z from 'zod';
import { maybeList, maybeText } from '../../sdk/response-fields.ts';

/** An object that reads as an empty one when it is absent, as a `status` is until something writes it. */
export function maybeObject<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((value) => value ?? {}, schema);
}

/** Kubernetes leaves out most counts that are zero. */
export const countSchema = z.int().default(0);

/** In milliseconds since the epoch, and 0 if it is absent. */
export const instantSchema = maybeText.transform((text) => Date.parse(text) || 0);

export const identitySchema = z.object({ name: z.string(), namespace: maybeText });

export const conditionsSchema = maybeList(
  z.object({
    type: z.string(),
    status: z.string(),
    reason: maybeText,
    message: maybeText,
    lastTransitionTime: instantSchema,
  }),
);
export type Condition = z.infer<typeof conditionsSchema>[number];

/** A webhook has a Service in the cluster, or else a URL. */
export const clientConfigSchema = z.object({ service: identitySchema.nullish() });

/** `Ready is False (KubeletNotReady: the runtime is down).` */
export function describeCondition(type: string, condition: Condition | undefined): string {
  if (!condition) return `It has no ${type} condition.`;
  const cause = [condition.reason, condition.message].filter(Boolean).join(': ');
  return `${type} is ${condition.status}${cause && ` (${cause})`}.`;
}
