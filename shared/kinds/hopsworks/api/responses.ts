/** What Hopsworks returns. Most unknown members are dropped; what is unset comes as "", null or not at all. */
import * as z from 'zod';
import { nullableList } from '../../../sdk/response-fields.ts';
import { MARKER_TAG } from '../spec/spec.ts';

/** Reads null and undefined as `fallback`. */
function or<T>(schema: z.ZodType<T>, fallback: unknown): z.ZodPrefault<z.ZodType<T>> {
  return z.preprocess((value) => value ?? fallback, schema).prefault(fallback);
}

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const requiredText = z.string().default('');
const flag = or(z.boolean(), false);
const number = or(z.number(), 0);
const listOf = <T>(item: z.ZodType<T>): z.ZodPrefault<z.ZodType<T[]>> => or(z.array(item), []);
const block = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> =>
  or(z.object(shape), {});

/** The envelope's code is the verdict, whatever the HTTP status says. */
export const envelopeSchema = z
  .object({ code: z.int(), message: text, payload: z.unknown().optional() })
  .transform(({ code, ...rest }) => ({ status: code, ...rest }));

const node = z.object({ instanceType: requiredText, diskSize: number });
const group = node.extend({ count: number, privateIps: listOf(z.string()) });
const spotInfo = z.object({ maxPrice: number, fallBackOnDemand: flag }).nullish();

const ronDbSchema = z.object({
  allInOne: flag,
  configuration: z
    .object({
      ndbdDefault: z.object({ replicationFactor: number }).nullish(),
      general: z.object({ benchmark: z.object({ grantUserPrivileges: flag }).nullish() }).nullish(),
    })
    .nullish(),
  mgmd: group.prefault({}),
  ndbd: group.prefault({}),
  mysqld: group.extend({ arrowFlight: flag }).prefault({}),
  api: group.prefault({}),
});

const awsSchema = z.object({
  region: requiredText,
  bucketName: requiredText,
  instanceProfileArn: requiredText,
  headInstanceProfileArn: text,
  vpcId: text,
  subnetId: text,
  securityGroupId: text,
  eksClusterName: text,
  ecrRegistryAccountId: text,
  bucketConfiguration: block({
    encryption: block({
      mode: z.enum(['None', 'SSE-S3', 'SSE-KMS']).catch('None'),
      kmsType: z.enum(['Managed', 'User']).catch('Managed'),
      userKeyArn: text,
      bucketKey: flag,
    }),
    acl: block({ bucketOwnerFullControl: flag }),
  }),
  ebsEncryption: z.object({ kmsKey: text }).nullish(),
});

const azureSchema = z.object({
  location: requiredText,
  resourceGroup: requiredText,
  managedIdentity: requiredText,
  storageAccount: requiredText,
  blobContainerName: text,
  containerConfiguration: z
    .object({ encryption: z.object({ mode: z.literal('None') }) })
    .catch({ encryption: { mode: 'None' } }),
  networkResourceGroup: text,
  virtualNetworkName: text,
  subnetName: text,
  securityGroupName: text,
  searchDomain: text,
  aksClusterName: text,
  acrRegistryName: text,
});

const gcpSchema = z.object({
  project: requiredText,
  region: requiredText,
  zone: requiredText,
  serviceAccountEmail: requiredText,
  bucketName: requiredText,
  networkName: text,
  subNetworkName: text,
  gkeClusterName: text,
  diskEncryption: z.object({ customerManagedKey: text }).nullish(),
});

/** All that is read of a listed cluster, so that an odd one of someone else's cannot spoil the list. */
const listedClusterSchema = z.object({
  id: z.string().min(1),
  name: z.string(),
  tags: listOf(z.object({ name: z.string(), value: requiredText })),
});

const entrySchema = listedClusterSchema.transform(({ id, name, tags }) => ({
  id,
  name,
  marker: tags.find((tag) => tag.name === MARKER_TAG)?.value,
}));

const clusterSchema = listedClusterSchema.extend({
  provider: z.enum(['AWS', 'AZURE', 'GCP']),
  version: z.string(),
  /** Not an enum: the service has added states before. */
  state: z.string(),
  activationState: text,
  errorMessage: text,
  upgradeInProgress: z.object({ from: z.string(), to: z.string() }).nullish(),
  backupPipelineInProgress: flag,
  url: text,
  createdOn: number,
  startedOn: number,
  sshKeyName: text,
  clusterConfiguration: z.object({
    head: node.extend({ haEnabled: flag, nodeId: text, privateIp: text }),
    workers: listOf(group.extend({ spotInfo })),
  }),
  autoscale: z
    .looseObject({
      nonGpu: node
        .loose()
        .extend({
          minWorkers: number,
          maxWorkers: number,
          standbyWorkers: number,
          downscaleWaitTime: number,
          spotInfo,
        })
        .nullish(),
    })
    .nullish(),
  ronDB: ronDbSchema.nullish(),
  ports: z.looseObject({ featureStore: flag, onlineFeatureStore: flag, kafka: flag, ssh: flag }).nullish(),
  backupRetentionPeriod: number,
  letsEncryptIssued: flag,
  publicIPAttached: flag,
  managedUsers: flag,
  initScript: text,
  runInitScriptFirst: flag,
  os: z.enum(['ubuntu', 'centos']).catch('ubuntu'),
  deactivateLogReport: flag,
  collectLogs: flag,
  clusterDomainPrefix: text,
  customHostedZone: text,
  aws: awsSchema.nullish(),
  azure: azureSchema.nullish(),
  gcp: gcpSchema.nullish(),
});
export type Cluster = z.infer<typeof clusterSchema>;
export type Cloud = Cluster['provider'];

const backupSchema = z.object({
  backupId: z.string(),
  backupName: text,
  state: z.string(),
  stateMessage: text,
});
export type Backup = z.infer<typeof backupSchema>;

const versionSchema = z.object({
  version: z.string(),
  upgradableFromVersion: text,
  regions: z.object({ ubuntu: listOf(z.string()), centos: listOf(z.string()) }).nullish(),
});
export type OfferedVersion = z.infer<typeof versionSchema>;

const typeIds = listOf(z.object({ id: z.string() }).transform(({ id }) => id));
const typesSchema = z.object({
  head: typeIds,
  worker: typeIds,
  ronDB: z.object({ mgmd: typeIds, ndbd: typeIds, mysqld: typeIds, api: typeIds }).nullish(),
});
export type OfferedTypes = z.infer<typeof typesSchema>;

/** The `payload` of each response that has one. A payload that lacks its list is not an empty list. */
export const payloads = {
  createdId: z.object({ id: z.string().min(1) }).transform(({ id }) => id),
  cluster: z.object({ cluster: clusterSchema }),
  clusters: z.object({ clusters: nullableList(entrySchema) }),
  backups: z.object({ backups: nullableList(backupSchema) }),
  versions: z.object({ versions: nullableList(versionSchema) }),
  types: z.object({ aws: typesSchema.nullish(), azure: typesSchema.nullish(), gcp: typesSchema.nullish() }),
};
