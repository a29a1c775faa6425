/** The wire objects. They are strict, so that a misspelt member is refused and not lost. */
import * as z from 'zod';

const text = z.string().optional();
const required = z.string().min(1);
const flag = z.boolean().optional();
const whole = z.int().min(0).optional();
const texts = z.array(z.string()).optional();
const map = z.record(z.string(), z.string()).optional();

function block<Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodObject<Shape, z.core.$strict>> {
  return z.strictObject(shape).optional();
}

const place = {
  orgId: text,
  credentialName: required,
  subscriptionId: required,
  resourceGroupName: required,
  name: required,
};

const meta = z.strictObject({
  uid: text,
  description: text,
  labels: map,
  annotations: map,
  resourceVersion: text,
  generation: text,
  creationTime: text,
  updateTime: text,
});

const condition = z.object({
  type: z.string(),
  status: z.string(),
  severity: z.string(),
  reason: text,
  message: text,
});
const status = z.object({ phase: text, conditions: z.record(z.string(), condition).optional() });

export function inPhase(phase: string, problem?: string): Pick<Cluster, 'status'> {
  if (problem === undefined) return { status: { phase } };
  const Ready = {
    type: 'Ready',
    status: 'FALSE',
    severity: 'ERROR',
    reason: 'OperationFailed',
    message: problem,
  };
  return { status: { phase, conditions: { Ready } } };
}

const networkConfig = z.strictObject({
  dnsPrefix: required,
  networkPolicy: text,
  networkPlugin: z.enum(['kubenet', 'azure', 'none']).optional(),
  networkPluginMode: z.literal('overlay').optional(),
  networkDataplane: z.enum(['azure', 'cilium']).optional(),
  loadBalancerSku: text,
  dnsServiceIp: text,
  dockerBridgeCidr: text,
  podCidrs: texts,
  serviceCidrs: texts,
});

const addonsConfig = z.strictObject({
  azureKeyvaultSecretsProviderConfig: block({
    enabled: flag,
    enableSecretRotation: flag,
    rotationPoolInterval: text,
  }),
  monitoringConfig: block({ enabled: flag, logAnalyticsWorkspaceId: text }),
  azurePolicyConfig: block({ enabled: flag }),
});

const config = z.strictObject({
  location: required,
  version: z.string().regex(/^1\.\d+(\.\d+)?$/),
  nodeResourceGroupName: text,
  diskEncryptionSetId: text,
  tags: map,
  sku: block({ name: z.literal('BASIC').optional(), tier: z.enum(['FREE', 'PAID']).optional() }),
  accessConfig: block({
    enableRbac: flag,
    disableLocalAccounts: flag,
    aadConfig: block({ managed: flag, tenantId: text, adminGroupObjectIds: texts, enableAzureRbac: flag }),
  }),
  apiServerAccessConfig: block({ authorizedIpRanges: texts, enablePrivateCluster: flag }),
  linuxConfig: block({ adminUsername: required, sshKeys: texts }),
  networkConfig,
  storageConfig: block({
    enableDiskCsiDriver: flag,
    enableFileCsiDriver: flag,
    enableSnapshotController: flag,
  }),
  addonsConfig: addonsConfig.optional(),
  autoUpgradeConfig: block({
    channel: z.enum(['NONE', 'PATCH', 'STABLE', 'RAPID', 'NODE_IMAGE']).optional(),
  }),
  identityConfig: block({
    type: z.enum(['IDENTITY_TYPE_SYSTEM_ASSIGNED', 'IDENTITY_TYPE_USER_ASSIGNED']).optional(),
    userAssigned: block({ resourceId: required }),
  }),
});

export const clusterSchema = z.strictObject({
  type: z.object({ kind: text, version: text, package: text }).optional(),
  fullName: z.strictObject(place),
  meta: meta.default({}),
  spec: z.strictObject({
    clusterGroupName: required,
    proxyName: text,
    agentName: text,
    resourceId: text,
    config,
  }),
  status: status.optional(),
});
export type Cluster = z.infer<typeof clusterSchema>;

const taint = z.strictObject({
  key: required,
  value: text,
  effect: z.enum(['EFFECT_UNSPECIFIED', 'NO_SCHEDULE', 'NO_EXECUTE', 'PREFER_NO_SCHEDULE']).optional(),
});

/** The settings that a pool keeps for life. */
export const fixedInPool = {
  vmSize: required,
  type: z.enum(['VIRTUAL_MACHINE_SCALE_SETS', 'AVAILABILITY_SET']).optional(),
  osType: z.literal('LINUX').optional(),
  osDiskType: z.enum(['EPHEMERAL', 'MANAGED']).optional(),
  osDiskSizeGb: whole,
  maxPods: whole,
  vnetSubnetId: text,
  podSubnetId: text,
  enableNodePublicIp: flag,
  scaleSetPriority: z.enum(['REGULAR', 'SPOT']).optional(),
  scaleSetEvictionPolicy: z.enum(['DELETE', 'DEALLOCATE']).optional(),
  spotMaxPrice: z.number().optional(),
  availabilityZones: texts,
};

export const poolSchema = z.strictObject({
  type: clusterSchema.shape.type,
  fullName: z.strictObject({ ...place, aksClusterName: required }),
  meta: meta.default({}),
  spec: z.strictObject({
    mode: z.enum(['SYSTEM', 'USER']),
    count: whole,
    nodeImageVersion: text,
    nodeLabels: map,
    tags: map,
    upgradeConfig: block({ maxSurge: text }),
    nodeTaints: z.array(taint).optional(),
    autoScaling: block({ enabled: flag, minCount: whole, maxCount: whole }),
    ...fixedInPool,
  }),
  status: status.optional(),
});
export type Pool = z.infer<typeof poolSchema>;
