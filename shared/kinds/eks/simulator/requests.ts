/** The requests of the EKS API, by the names that its model gives their members. */
import * as z from 'zod';

export const LOG_TYPES = ['api', 'audit', 'authenticator', 'controllerManager', 'scheduler'] as const;
/** In the one order that a cluster can move through them. */
export const AUTHENTICATION_MODES = ['CONFIG_MAP', 'API_AND_CONFIG_MAP', 'API'] as const;

const text = z.string().optional();
const flag = z.boolean().optional();
const strings = z.array(z.string());
const map = z.record(z.string(), z.string());
const name = z.string().regex(/^[0-9A-Za-z][\w-]{0,99}$/);
const minor = z.string().regex(/^1\.\d+$/);
const role = z.string().regex(/^arn:aws[\w-]*:iam::\d{12}:role\/.+$/);
const toggle = z.object({ enabled: flag });

const vpcConfig = z.object({
  subnetIds: strings.min(2).optional(),
  securityGroupIds: strings.optional(),
  endpointPublicAccess: flag,
  endpointPrivateAccess: flag,
  publicAccessCidrs: strings.optional(),
});
const encryptionConfig = z.array(
  z.object({ resources: strings.optional(), provider: z.object({ keyArn: z.string() }) }),
);
const authenticationMode = z.enum(AUTHENTICATION_MODES).optional();

export const clusterConfig = z.object({
  resourcesVpcConfig: vpcConfig.optional(),
  logging: z
    .object({
      clusterLogging: z.array(z.object({ types: z.array(z.enum(LOG_TYPES)), enabled: z.boolean() })),
    })
    .optional(),
  accessConfig: z.object({ authenticationMode }).optional(),
  upgradePolicy: z.object({ supportType: z.enum(['STANDARD', 'EXTENDED']) }).optional(),
  zonalShiftConfig: toggle.optional(),
  deletionProtection: flag,
  computeConfig: toggle.extend({ nodePools: strings.optional(), nodeRoleArn: role.optional() }).optional(),
  storageConfig: z.object({ blockStorage: toggle.optional() }).optional(),
  kubernetesNetworkConfig: z
    .object({
      ipFamily: z.enum(['ipv4', 'ipv6']).optional(),
      serviceIpv4Cidr: text,
      elasticLoadBalancing: toggle.optional(),
    })
    .optional(),
});
export type ClusterConfig = z.output<typeof clusterConfig>;

export const createCluster = clusterConfig.extend({
  name,
  version: minor.optional(),
  roleArn: role,
  resourcesVpcConfig: vpcConfig.extend({ subnetIds: strings.min(2) }),
  accessConfig: z.object({ authenticationMode, bootstrapClusterCreatorAdminPermissions: flag }).optional(),
  encryptionConfig: encryptionConfig.max(1).optional(),
  tags: map.optional(),
});
export type CreateCluster = z.output<typeof createCluster>;

export const associateEncryption = z.object({ encryptionConfig: encryptionConfig.length(1) });
export const clusterVersion = z.object({
  version: minor,
  force: flag,
  rollbackConfig: z.object({ timeoutMinutes: z.int().min(120).max(10_080).optional() }).optional(),
});

const size = z.int().min(0).optional();
const percentage = z.int().min(1).max(100).optional();
const taints = z.array(
  z.object({
    key: z.string(),
    value: text,
    effect: z.enum(['NO_SCHEDULE', 'NO_EXECUTE', 'PREFER_NO_SCHEDULE']),
  }),
);
const nodeSettings = z.object({
  scalingConfig: z
    .object({ minSize: size, maxSize: z.int().min(1).optional(), desiredSize: size })
    .optional(),
  updateConfig: z
    .object({
      maxUnavailable: percentage,
      maxUnavailablePercentage: percentage,
      updateStrategy: z.enum(['DEFAULT', 'MINIMAL']).optional(),
    })
    .refine(
      (config) => !(config.maxUnavailable && config.maxUnavailablePercentage),
      'give one limit, not both',
    )
    .optional(),
  nodeRepairConfig: toggle.loose().optional(),
});
const nodeImage = z.object({
  version: minor.optional(),
  releaseVersion: text,
  launchTemplate: z
    .object({ id: text, name: text, version: text })
    .refine(
      ({ id, name }) => (id === undefined) !== (name === undefined),
      'give its id or its name, not both',
    )
    .optional(),
});

export const createNodegroup = z.object({
  ...nodeSettings.shape,
  ...nodeImage.shape,
  nodegroupName: name.max(63),
  nodeRole: role,
  subnets: strings.min(1),
  instanceTypes: strings.optional(),
  amiType: z
    .string()
    .regex(/^((AL2|AL2023|BOTTLEROCKET|WINDOWS)_\w+|CUSTOM)$/)
    .optional(),
  capacityType: z.enum(['ON_DEMAND', 'SPOT', 'CAPACITY_BLOCK']).optional(),
  diskSize: z.int().min(1).optional(),
  remoteAccess: z.object({ ec2SshKey: text, sourceSecurityGroups: strings.optional() }).optional(),
  labels: map.optional(),
  taints: taints.optional(),
  tags: map.optional(),
});
export type CreateNodegroup = z.output<typeof createNodegroup>;

export const nodegroupConfig = nodeSettings.extend({
  labels: z.object({ addOrUpdateLabels: map.optional(), removeLabels: strings.optional() }).optional(),
  taints: z.object({ addOrUpdateTaints: taints.optional(), removeTaints: taints.optional() }).optional(),
});
export const nodegroupVersion = nodeImage.extend({ force: flag });
export type NodegroupVersion = z.output<typeof nodegroupVersion>;

export const addon = z.object({
  addonName: z.string(),
  addonVersion: text,
  configurationValues: text,
  serviceAccountRoleArn: role.optional(),
  resolveConflicts: z.enum(['NONE', 'OVERWRITE', 'PRESERVE']).optional(),
  podIdentityAssociations: z.array(z.object({ serviceAccount: z.string(), roleArn: role })).optional(),
  tags: map.optional(),
});
export type AddonRequest = z.output<typeof addon>;

export const accessEntry = z.object({
  principalArn: z.string().regex(/^arn:aws[\w-]*:iam::\d{12}:(root$|(role|user)\/.)/),
  type: z
    .enum(['STANDARD', 'FARGATE_LINUX', 'EC2_LINUX', 'EC2_WINDOWS', 'EC2', 'HYBRID_LINUX', 'HYPERPOD_LINUX'])
    .optional(),
  kubernetesGroups: strings.optional(),
  username: text,
  tags: map.optional(),
});
export type AccessEntryRequest = z.output<typeof accessEntry>;

export const accessPolicy = z.object({
  policyArn: z.string().regex(/^arn:aws[\w-]*:eks::aws:cluster-access-policy\/\w+$/),
  accessScope: z.object({ type: z.enum(['cluster', 'namespace']), namespaces: strings.default([]) }),
});

export const associationChange = z.object({
  roleArn: role.optional(),
  targetRoleArn: role.or(z.literal('')).optional(),
  disableSessionTags: flag,
});
export const association = associationChange.extend({
  namespace: z.string().min(1),
  serviceAccount: z.string().min(1),
  roleArn: role,
  tags: map.optional(),
});
export type AssociationRequest = z.output<typeof association>;

export const tag = z.object({ tags: z.record(z.string().regex(/^(?!aws:)./), z.string().max(256)) });
export const untag = z.object({ tagKeys: strings.min(1) });
export const paging = z.object({
  maxResults: z.int().min(1).max(100).optional(),
  nextToken: z
    .string()
    .regex(/^page-\d+$/)
    .optional(),
});
export const insightsFilter = z.object({
  filter: z
    .object({ categories: strings, kubernetesVersions: strings, statuses: strings })
    .partial()
    .optional(),
});
export const versionsFilter = z.object({
  clusterVersions: strings.optional(),
  versionStatus: text,
  includeAll: flag,
  defaultOnly: flag,
});
