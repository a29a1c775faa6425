import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { flag, optionalBlock, optionalText, text } from '../../../sdk/rules.ts';

export const DEFAULT_SEARCH_DOMAIN = 'internal.cloudapp.net';

const instanceProfile = textMatching(
  /^arn:aws:iam::\d+:instance-profile\/.+$/,
  'an instance profile ARN, such as arn:aws:iam::123456789012:instance-profile/hopsworks',
);

const s3BucketSchema = z.strictObject({
  name: text('The name of the bucket, which must be empty.'),
  encryption: optionalBlock('The encryption that the bucket expects. None when left out.', {
    mode: z.enum(['None', 'SSE-S3', 'SSE-KMS']).default('None').describe('How objects are encrypted.'),
    kms_type: z.enum(['Managed', 'User']).default('Managed').describe('Whose key SSE-KMS uses.'),
    user_key_arn: textMatching(
      /^arn:aws:kms:\w+(-\w+)+:\d{12}:(key|alias)\/.+$/,
      'the ARN of a KMS key or alias',
    )
      .optional()
      .describe('Your key, when `kms_type` is `User`.'),
    bucket_key: flag(false, 'Use an S3 Bucket Key with SSE-KMS.'),
  }),
  acl: optionalBlock('The access list of new objects.', {
    bucket_owner_full_control: flag(false, "Give the bucket's owner control of each object."),
  }),
});

export const awsSchema = z.strictObject({
  region: text('The region.'),
  bucket: s3BucketSchema.describe("The S3 bucket that holds the cluster's data. It outlives the cluster."),
  instance_profile_arn: instanceProfile.describe("The nodes' instance profile."),
  head_instance_profile_arn: instanceProfile.optional().describe('Another instance profile for the head.'),
  network: optionalBlock('An existing network. The service makes one when left out.', {
    vpc_id: text('The VPC.'),
    subnet_id: text('The subnet.'),
    security_group_id: optionalText('The security group. The service makes one when left out.'),
  }),
  eks_cluster_name: textMatching(
    /^[A-Za-z0-9][\w-]+$/,
    'two or more letters, digits, dashes or underscores, starting with a letter or digit',
  )
    .optional()
    .describe('An EKS cluster to run jobs on.'),
  ecr_registry_account_id: textMatching(/^\d{12}$/, 'an AWS account id of 12 digits')
    .optional()
    .describe(
      "The account of the ECR registry; by default the instance profile's. Only an upgrade changes it.",
    ),
  ebs_encryption: optionalBlock('Encrypt the disks. `{}` uses the default key.', {
    kms_key: optionalText("The KMS key. The account's default key when left out."),
  }),
});
export type Aws = z.infer<typeof awsSchema>;

export const azureSchema = z.strictObject({
  location: text('The location.'),
  resource_group: text('The resource group.'),
  user_assigned_managed_identity: text("The nodes' managed identity."),
  container: z
    .strictObject({
      storage_account: text('The storage account.'),
      name: optionalText("The container's name. When left out, one is generated at creation and stored."),
      encryption: optionalBlock('The encryption that the container expects.', {
        mode: z.literal('None').default('None').describe('How blobs are encrypted.'),
      }),
    })
    .describe("The blob container that holds the cluster's data."),
  network: optionalBlock('An existing network. The service makes one when left out.', {
    virtual_network_name: text('The virtual network.'),
    subnet_name: text('The subnet.'),
    security_group_name: optionalText('The security group. The service makes one when left out.'),
    resource_group: optionalText("The network's resource group, if it is not the cluster's."),
    search_domain: optionalText(`The DNS search domain; \`${DEFAULT_SEARCH_DOMAIN}\` when left out.`),
  }),
  aks_cluster_name: optionalText('An AKS cluster to run jobs on.'),
  acr_registry_name: optionalText(
    'The container registry. Required with AKS or a version above 3.0.0. Only an upgrade changes it.',
  ),
});
export type Azure = z.infer<typeof azureSchema>;

export const gcpSchema = z.strictObject({
  project_id: text('The project.'),
  region: text('The region.'),
  zone: text('The zone.'),
  service_account_email: text("The nodes' service account."),
  bucket: z
    .strictObject({ name: text('The name of the bucket.') })
    .describe("The bucket that holds the cluster's data."),
  network: optionalBlock('An existing network. The service makes one when left out.', {
    network_name: text('The network.'),
    subnetwork_name: text('The subnetwork.'),
  }),
  gke_cluster_name: optionalText('A GKE cluster to run jobs on.'),
  disk_encryption: optionalBlock('Encrypt the disks with a key of your own.', {
    customer_managed_encryption_key: optionalText('The Cloud KMS key.'),
  }),
});
export type Gcp = z.infer<typeof gcpSchema>;
