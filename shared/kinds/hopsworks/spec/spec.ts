import * as z from 'zod';
import { refersToSecret, textMatching } from '../../../sdk/core.ts';
import { flag, optionalText, withRules } from '../../../sdk/rules.ts';
import { DEFAULT_VERSION, needsRegistry } from '../versions.ts';
import { awsSchema, azureSchema, gcpSchema } from './clouds.ts';
import { diskSize, resizableType } from './nodes.ts';
import { rondbSchema } from './rondb.ts';
import { autoscaleSchema, workersSchema } from './workers.ts';

/** The tag by which Slipway finds a cluster when the response to its create was lost. */
export const MARKER_TAG = 'slipway-marker';

export const portsSchema = z.strictObject({
  feature_store: flag(false, "Open the feature store's ports."),
  online_feature_store: flag(false, "Open the online feature store's ports."),
  kafka: flag(false, "Open Kafka's port."),
  ssh: flag(false, 'Open the SSH port.'),
});
export type Ports = z.infer<typeof portsSchema>;

const membersSchema = z.strictObject({
  name: optionalText("The cluster's name at Hopsworks. The manifest's name when left out."),
  version: textMatching(/^\d+\.\d+\.\d+(-[\w.-]+|_\S+)?$/, 'a version such as 3.7.0')
    .optional()
    .describe(`A change is an upgrade. When left out, ${DEFAULT_VERSION} is stored at creation and kept.`),
  ssh_key: optionalText('The name of an SSH key known to the cloud. Required on Azure.'),
  head: z
    .strictObject({
      instance_type: resizableType,
      disk_size: diskSize(512, 256),
      ha_enabled: flag(false, 'Run several head nodes. Experimental, and not open to every account.'),
    })
    .describe('The head node.'),
  workers: workersSchema.default([]).describe('Groups of workers. Excludes `autoscale`.'),
  autoscale: autoscaleSchema
    .optional()
    .describe('Let the service add and remove workers. Excludes `workers`.'),
  rondb: rondbSchema.describe('The database: `single_node`, or management, data and MySQL nodes.'),
  open_ports: portsSchema.prefault({}).describe('The services that can be reached from outside.'),
  update_state: z
    .enum(['none', 'start', 'stop'])
    .default('none')
    .describe(
      'Keep the cluster running or stopped. `none` leaves that to `slipway stop` and `slipway start`.',
    ),
  backup_retention_period: z
    .int()
    .refine((days) => days === 0 || days >= 7, 'must be 0 (no backups) or at least 7')
    .default(0)
    .describe('Days to keep backups. With 0 there are none, not even before an upgrade.'),
  tags: z
    .record(
      z
        .string()
        .min(1)
        .refine((name) => name !== MARKER_TAG, 'is a tag that Slipway sets itself'),
      z.string(),
    )
    .default({})
    .describe("Tags for the cluster's cloud resources."),
  issue_lets_encrypt_certificate: flag(true, "Get a certificate from Let's Encrypt."),
  attach_public_ip: flag(true, 'Give the head a public address.'),
  managed_users: flag(true, "Let Hopsworks.ai manage the cluster's users."),
  init_script: optionalText('A script that runs on every node. Begin it with `#!/usr/bin/env bash`.'),
  run_init_script_first: flag(false, "Run `init_script` before the service's own set-up."),
  os: z.enum(['ubuntu', 'centos']).default('ubuntu').describe("The nodes' operating system."),
  deactivate_hopsworksai_log_collection: flag(false, 'Keep Hopsworks.ai from collecting logs.'),
  collect_logs: flag(false, "Send the services' logs to the cloud's log service. Not on Azure."),
  cluster_domain_prefix: optionalText("A prefix for the cluster's domain. Privileged accounts only."),
  custom_hosted_zone: optionalText("The hosted zone of the cluster's domain. Privileged accounts only."),
  aws_attributes: awsSchema.optional().describe('Run on AWS. Give exactly one cloud.'),
  azure_attributes: azureSchema.optional().describe('Run on Azure. Give exactly one cloud.'),
  gcp_attributes: gcpSchema.optional().describe('Run on Google Cloud. Give exactly one cloud.'),
});
export type Spec = z.infer<typeof membersSchema>;

export const specSchema = withRules(membersSchema, [
  {
    path: [],
    message: 'must have exactly one of aws_attributes, azure_attributes and gcp_attributes',
    isBroken: ({ aws_attributes, azure_attributes, gcp_attributes }) =>
      [aws_attributes, azure_attributes, gcp_attributes].filter((cloud) => cloud !== undefined).length !== 1,
  },
  {
    path: ['autoscale'],
    message: 'cannot be combined with workers',
    reads: ['workers'],
    isBroken: (spec) => spec.autoscale !== undefined && spec.workers.length > 0,
  },
  {
    path: ['ssh_key'],
    message: 'is required on Azure',
    isBroken: (spec) => spec.azure_attributes !== undefined && spec.ssh_key === undefined,
  },
  {
    path: ['collect_logs'],
    message: 'is not available on Azure',
    reads: ['collect_logs'],
    isBroken: (spec) => spec.azure_attributes !== undefined && spec.collect_logs,
  },
  {
    path: ['azure_attributes', 'acr_registry_name'],
    message: 'is required with aks_cluster_name, and for versions above 3.0.0',
    reads: ['azure_attributes', 'version'],
    isBroken: ({ azure_attributes: azure, version = DEFAULT_VERSION }) =>
      azure !== undefined &&
      azure.acr_registry_name === undefined &&
      (azure.aks_cluster_name !== undefined || (!refersToSecret(version) && needsRegistry(version))),
  },
]);
