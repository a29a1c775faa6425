/** What Slipway reads of EKS's responses. Settings pass through unchecked, for the mappings to pick from. */
import * as z from 'zod';
import { maybeList, maybeText } from '../../../sdk/response-fields.ts';
import { identityName } from '../spec/parts.ts';

const instant = z.date().transform((date) => date.getTime());
const minorVersion = z.string().regex(/^1\.\d+$/);
const tags = z.record(z.string(), z.string()).default({});
const resourceIds = maybeList(z.string());

const issue = z.object({ code: maybeText, message: maybeText, resourceIds });
const health = z.object({ issues: maybeList(issue) }).default({ issues: [] });

export const clusterSchema = z.looseObject({
  name: z.string(),
  arn: z.string(),
  createdAt: instant,
  version: minorVersion,
  status: z.string(),
  platformVersion: z.string().optional(),
  endpoint: z.string().optional(),
  certificateAuthority: z.object({ data: z.string().optional() }).optional(),
  identity: z.object({ oidc: z.object({ issuer: z.string().optional() }).optional() }).optional(),
  resourcesVpcConfig: z.looseObject({ clusterSecurityGroupId: z.string().optional() }).optional(),
  accessConfig: z.looseObject({ authenticationMode: z.string().optional() }).optional(),
  upgradePolicy: z.object({ supportType: z.string().optional() }).optional(),
  deletionProtection: z.boolean().optional(),
  computeConfig: z.looseObject({ enabled: z.boolean().optional() }).optional(),
  health,
  tags,
});
export type Cluster = z.infer<typeof clusterSchema>;

export const nodeGroupSchema = z.looseObject({
  nodegroupName: z.string(),
  nodegroupArn: z.string(),
  status: z.string(),
  version: minorVersion,
  releaseVersion: z.string().optional(),
  amiType: z.string().optional(),
  launchTemplate: z.object({ id: z.string(), name: z.string(), version: z.string() }).partial().optional(),
  scalingConfig: z.object({ minSize: z.int(), maxSize: z.int(), desiredSize: z.int() }),
  health,
  tags,
});
export type NodeGroup = z.infer<typeof nodeGroupSchema>;

export const addonSchema = z.object({
  addonName: z.string(),
  addonVersion: z.string(),
  status: z.string(),
  // An empty text means none.
  configurationValues: maybeText.transform((text) => text || undefined),
  serviceAccountRoleArn: maybeText.transform((text) => text || undefined),
  podIdentityAssociations: maybeList(z.string()),
  health,
});
export type Addon = z.infer<typeof addonSchema>;

export const accessEntrySchema = z.looseObject({ principalArn: z.string(), username: z.string().optional() });
export const accessPolicySchema = z.looseObject({ policyArn: z.string() });
export type AccessEntry = z.infer<typeof accessEntrySchema> & {
  policyAssociations: z.infer<typeof accessPolicySchema>[];
};

export const podIdentitySchema = z.looseObject({
  associationId: z.string(),
  namespace: z.string(),
  serviceAccount: z.string(),
  roleArn: z.string().optional(),
  ownerArn: z.string().optional(),
});
export type PodIdentity = z.infer<typeof podIdentitySchema>;

export function associationName({ namespace, serviceAccount }: PodIdentity): string {
  return identityName({ namespace, service_account: serviceAccount });
}

export const updateSchema = z.object({
  id: z.string(),
  type: z.string(),
  status: z.enum(['InProgress', 'Successful', 'Failed', 'Cancelled']),
  createdAt: instant,
  params: maybeList(z.object({ type: maybeText, value: maybeText })),
  errors: maybeList(z.object({ errorCode: maybeText, errorMessage: maybeText, resourceIds })),
});
export type Update = z.infer<typeof updateSchema>;

export const supportSchema = z.object({
  clusterVersion: z.string(),
  versionStatus: z.string(),
  endOfStandardSupportDate: instant.optional(),
  endOfExtendedSupportDate: instant.optional(),
});
export type Support = z.infer<typeof supportSchema>;

const addonReleaseSchema = z.object({
  addonVersion: z.string(),
  compatibilities: maybeList(
    z.object({ clusterVersion: z.string(), defaultVersion: z.boolean().optional() }),
  ),
});
export type AddonRelease = z.infer<typeof addonReleaseSchema>;
export const addonInfoSchema = z.object({
  addonName: z.string(),
  addonVersions: maybeList(addonReleaseSchema),
});

export const insightSchema = z.object({
  name: z.string(),
  kubernetesVersion: z.string().optional(),
  lastRefreshTime: instant.optional(),
  insightStatus: z.object({ status: z.string(), reason: maybeText }),
});
export type Insight = z.infer<typeof insightSchema>;

export const refreshSchema = z.object({
  status: z.string().optional(),
  message: maybeText,
  startedAt: instant.optional(),
});
export type Refresh = z.infer<typeof refreshSchema>;
