/** What stands in an upgrade's way, as a scan of the cluster's Kubernetes API found it. */
import * as z from 'zod';

/** A Kubernetes version as a vendor may spell it: `1.34`, `1.34.2` or `v1.34.2+k0s.0`. */
export const kubernetesVersionSchema = z
  .string()
  .regex(/^v?1\.\d{1,3}(\.\d{1,3}([-+][\w.+-]{1,40})?)?$/, 'must be a Kubernetes version such as 1.34');

export const severitySchema = z.enum(['block', 'warn', 'note']);
export type Severity = z.infer<typeof severitySchema>;

export const findingSchema = z.object({
  name: z
    .string()
    .describe('What `waive` takes: the rule and the object, as in `impossible-budget/shop/web`.'),
  severity: severitySchema.describe('`block` refuses the upgrade, unless it is waived.'),
  object: z.string().describe('Such as `PodDisruptionBudget shop/web`.'),
  evidence: z.string(),
  advice: z.string().describe('What to do about it.'),
  isWaived: z.boolean().optional(),
});
export type Finding = z.infer<typeof findingSchema>;

export const readinessSchema = z.object({
  checkedAt: z.iso.datetime(),
  from: z.string().optional().describe('The Kubernetes version that the API server reported.'),
  to: z.string().optional().describe('Absent if the upgrade leaves Kubernetes on its version.'),
  findings: z.array(findingSchema).describe('The most severe first.'),
  omitted: z.record(severitySchema, z.int()).describe('How many more there are than are listed.'),
  notChecked: z
    .array(z.object({ source: z.string(), reason: z.string() }))
    .describe('What could not be read, or only in part. It may hide findings, and it blocks nothing.'),
});
export type Readiness = z.infer<typeof readinessSchema>;

/** A finding whose text is not yet masked or shortened. */
export interface Problem extends Pick<Finding, 'severity' | 'object' | 'evidence' | 'advice'> {
  /** The rule, and then what identifies the object. Empty parts are left out of the name. */
  readonly name: readonly string[];
}

export interface Findings {
  readonly problems: readonly Problem[];
  readonly notChecked: Readiness['notChecked'];
}

export function blockersOf({ findings }: Readiness): Finding[] {
  return findings.filter(({ severity, isWaived }) => severity === 'block' && !isWaived);
}
