/** The service's JSON. Requests are read strictly, so that a misspelt or missing member is noticed. */
import * as z from 'zod';

export const cloudSchema = z.enum(['AWS', 'AZURE', 'GCP']);
export type Cloud = z.infer<typeof cloudSchema>;

const required = z.string().min(1);
const node = { instanceType: z.string(), diskSize: z.int().min(0) };
const spotInfo = z
  .strictObject({ maxPrice: z.int().min(1).max(200), fallBackOnDemand: z.boolean() })
  .optional();
const head = z.strictObject({ ...node, diskSize: z.int().min(256), haEnabled: z.boolean() });
const group = z.strictObject({ ...node, count: z.int().min(0) });

const workerGroup = group.extend({ spotInfo });

export const workersSchema = z.array(workerGroup.extend({ count: z.int().min(1) }));
export type Workers = z.infer<typeof workersSchema>;

export const portsSchema = z.strictObject({
  featureStore: z.boolean(),
  onlineFeatureStore: z.boolean(),
  kafka: z.boolean(),
  ssh: z.boolean(),
});

export const autoscaleSchema = z.strictObject({
  nonGpu: z
    .strictObject({
      ...node,
      minWorkers: z.int().min(0),
      maxWorkers: z.int(),
      standbyWorkers: z.number().min(0),
      downscaleWaitTime: z.int(),
      spotInfo,
    })
    .refine((limits) => limits.minWorkers <= limits.maxWorkers, 'minWorkers exceeds maxWorkers'),
});
export type Autoscale = z.infer<typeof autoscaleSchema>;

const ronDB = z
  .strictObject({
    allInOne: z.boolean(),
    configuration: z.strictObject({
      ndbdDefault: z.strictObject({ replicationFactor: z.int().min(1) }),
      general: z.strictObject({ benchmark: z.strictObject({ grantUserPrivileges: z.boolean() }) }),
    }),
    mgmd: group.extend({ count: z.literal(1) }),
    ndbd: group.extend({ count: z.int().min(1) }),
    mysqld: group.extend({ arrowFlight: z.boolean() }),
    api: group,
  })
  .refine(
    ({ ndbd, configuration }) => ndbd.count % configuration.ndbdDefault.replicationFactor === 0,
    'the data nodes are not a multiple of the replication factor',
  );

export const awsSchema = z.object({
  region: required,
  bucketName: required,
  instanceProfileArn: required.startsWith('arn:aws:iam::'),
  headInstanceProfileArn: z.string(),
  vpcId: z.string(),
  subnetId: z.string(),
  securityGroupId: z.string(),
  eksClusterName: z.string(),
  ecrRegistryAccountId: z.string(),
  bucketConfiguration: z.strictObject({
    encryption: z.strictObject({
      // The vendor's provider sends "" for whichever of these an `encryption` block leaves out.
      mode: z.enum(['', 'None', 'SSE-S3', 'SSE-KMS']),
      kmsType: z.enum(['', 'Managed', 'User']),
      userKeyArn: z.string(),
      bucketKey: z.boolean(),
    }),
    acl: z.strictObject({ bucketOwnerFullControl: z.literal(true) }).optional(),
  }),
  ebsEncryption: z.strictObject({ kmsKey: z.string() }).optional(),
});

export const azureSchema = z.object({
  location: required,
  resourceGroup: required,
  managedIdentity: required,
  storageAccount: required,
  blobContainerName: required,
  containerConfiguration: z.strictObject({ encryption: z.strictObject({ mode: z.literal('None') }) }),
  networkResourceGroup: z.string(),
  virtualNetworkName: z.string(),
  subnetName: z.string(),
  securityGroupName: z.string(),
  searchDomain: required,
  aksClusterName: z.string(),
  acrRegistryName: z.string(),
});

export const gcpSchema = z.object({
  project: required,
  region: required,
  zone: required,
  serviceAccountEmail: required,
  bucketName: required,
  networkName: z.string(),
  subNetworkName: z.string(),
  gkeClusterName: z.string(),
  diskEncryption: z.strictObject({ customerManagedKey: required }).optional(),
});

/** The members that are spelt the same in a create and in a read. */
export const settingsSchema = z.object({
  name: required,
  version: required,
  sshKeyName: z.string(),
  managedUsers: z.boolean(),
  backupRetentionPeriod: z.int().refine((days) => days === 0 || days >= 7, 'must be 0, or 7 or more'),
  tags: z.array(z.strictObject({ name: required, value: z.string() })).default([]),
  ronDB,
  autoscale: autoscaleSchema.optional(),
  initScript: z.string(),
  runInitScriptFirst: z.boolean(),
  os: z.enum(['ubuntu', 'centos']),
  deactivateLogReport: z.boolean(),
  collectLogs: z.boolean(),
  clusterDomainPrefix: required.optional(),
  customHostedZone: required.optional(),
});

const creation = z.strictObject({
  ...settingsSchema.shape,
  // The vendor's provider sends a group of no workers as it is written.
  clusterConfiguration: z.strictObject({ head, workers: z.array(workerGroup) }),
  issueLetsEncrypt: z.boolean(),
  attachPublicIP: z.boolean(),
});

export const createRequestSchema = z.discriminatedUnion('cloudProvider', [
  z.strictObject({ cloudProvider: z.literal('AWS'), cluster: creation.extend(awsSchema.shape) }),
  z.strictObject({ cloudProvider: z.literal('AZURE'), cluster: creation.extend(azureSchema.shape) }),
  z.strictObject({ cloudProvider: z.literal('GCP'), cluster: creation.extend(gcpSchema.shape) }),
]);
export type CreateRequest = z.infer<typeof createRequestSchema>;

/** A cluster as the simulator keeps it. `viewOf` turns it into what a read returns. */
export const clusterSchema = settingsSchema.extend({
  id: z.string(),
  provider: cloudSchema,
  state: z.string(),
  errorMessage: z.string().optional(),
  createdOn: z.int(),
  startedOn: z.int(),
  head: head.extend({ diskSize: z.int() }),
  workers: workersSchema,
  ports: portsSchema,
  publicIPAttached: z.boolean(),
  letsEncryptIssued: z.boolean(),
  aws: awsSchema.optional(),
  azure: azureSchema.optional(),
  gcp: gcpSchema.optional(),
  upgradeInProgress: z.object({ from: z.string(), to: z.string() }).optional(),
  backupPipelineInProgress: z.boolean(),
});
export type Cluster = z.infer<typeof clusterSchema>;

export const backupSchema = z.object({
  backupId: z.string(),
  backupName: z.string(),
  clusterId: z.string(),
  createdOn: z.int(),
  cloudProvider: cloudSchema,
  state: z.string(),
  stateMessage: z.string(),
});
export type Backup = z.infer<typeof backupSchema>;

export const workersRequestSchema = z.strictObject({ workers: workersSchema.min(1) });
export const portsRequestSchema = z.strictObject({ ports: portsSchema });
export const autoscaleRequestSchema = z.strictObject({ autoscale: autoscaleSchema });

export const resizeRequestSchema = z.strictObject({
  nodeInfo: z.strictObject({
    nodeType: z.enum(['head', 'rondb_data', 'rondb_mysql', 'rondb_api', 'rondb_aio']),
    instanceType: required,
  }),
});

export const upgradeRequestSchema = z.strictObject({
  version: required,
  dockerRegistryAccount: required.optional(),
});

export const backupRequestSchema = z.strictObject({
  backup: z.strictObject({ clusterId: required, backupName: required }),
});
