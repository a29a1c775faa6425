import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import {
  flag,
  notBoth,
  optionalBlock,
  optionalFlag,
  optionalInt,
  optionalText,
  setOf,
  withRules,
} from '../../../sdk/rules.ts';

/** What Spot may return in place of user data. */
export const USER_DATA_MASK = '__hidden__';
/** The tag by which a cluster is found again if the response to its create is lost. */
export const MARKER_TAG = 'slipway:marker';

export function optionalIntBetween(min: number, max: number, description: string): z.ZodOptional<z.ZodInt> {
  return z.int().min(min).max(max).optional().describe(description);
}

const tagSchema = z.strictObject({
  key: z
    .string()
    .min(1)
    .max(128)
    .refine((key) => key !== MARKER_TAG, 'is reserved for Slipway; choose another key')
    .describe("The tag's key."),
  value: z.string().max(256).describe("The tag's value."),
});

const ebsSchema = withRules(
  z.strictObject({
    volume_type: textMatching(
      /^(standard|gp[23]|io[12]|st1|sc1)$/i,
      'standard, gp2, gp3, io1, io2, st1 or sc1',
    )
      .default('standard')
      .describe('The EBS volume type.'),
    volume_size: optionalInt(1, 'The size, in GiB.'),
    dynamic_volume_size: optionalBlock('A size that depends on the instance, in place of `volume_size`.', {
      base_size: z.int().min(0).describe('The size to start from, in GiB.'),
      resource: z.literal('CPU').describe('What the size grows with.'),
      size_per_resource_unit: z.int().min(0).describe('GiB to add for each vCPU.'),
    }),
    delete_on_termination: optionalFlag('Delete the volume with its instance.'),
    encrypted: optionalFlag('Encrypt the volume.'),
    kms_key_id: optionalText('The KMS key to encrypt it with.'),
    snapshot_id: optionalText('The snapshot to make it from.'),
    iops: optionalInt(1, 'I/O operations a second.'),
    throughput: optionalIntBetween(125, 1000, 'MiB a second. For gp3 only.'),
  }),
  [
    notBoth('volume_size', 'dynamic_volume_size'),
    {
      path: ['throughput'],
      message: 'needs volume_type gp3',
      reads: ['volume_type'],
      isBroken: (ebs) => ebs.throughput !== undefined && ebs.volume_type.toLowerCase() !== 'gp3',
    },
  ],
);

const deviceSchema = withRules(
  z.strictObject({
    device_name: z.string().min(1).describe('Such as `/dev/xvda`.'),
    ebs: ebsSchema.optional().describe('An EBS volume.'),
    virtual_name: optionalText('An instance store volume, such as `ephemeral0`.'),
    no_device: z.string().optional().describe("Given at all, it suppresses the image's device of this name."),
  }),
  [
    {
      path: ['ebs'],
      message: 'is required, unless the device has virtual_name or no_device',
      isBroken: (device) => (device.ebs ?? device.virtual_name ?? device.no_device) === undefined,
    },
  ],
);

export const launchFields = {
  image_id: textMatching(/^ami-[\w-]+$/, 'an AMI id such as ami-0123abcd').describe(
    'The image of the instances.',
  ),
  security_group_ids: setOf(textMatching(/^sg-[\w-]+$/, 'a security group id such as sg-0123abcd'))
    .min(1)
    .describe('The security groups of the instances.'),
  iam_instance_profile: textMatching(
    /^(arn:aws[\w-]*:iam::\d{12}:instance-profile\/[\w+=,.@/-]+|[\w+=,.@-]+)$/,
    "an instance profile's name or ARN (not a role's)",
  )
    .optional()
    .describe('The instance profile, by name or by ARN.'),
  key_pair: optionalText('The EC2 key pair.'),
  user_data: z
    .string()
    .min(1)
    .refine((text) => text !== USER_DATA_MASK, "is Spot's mask, not user data; give the real script")
    .optional()
    .describe('User data as plain text, which Slipway encodes. It has to set `ECS_CLUSTER`.'),
  user_data_base64: textMatching(
    /^(?!$)([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/,
    'standard base64 on one line; put plain text in user_data',
  )
    .optional()
    .describe('User data that is already encoded, in place of `user_data`.'),
  associate_public_ip_address: flag(false, 'Give instances a public address.'),
  use_as_template_only: flag(
    false,
    'Launch instances only through virtual node groups, which take these settings as a template.',
  ),
  monitoring: optionalFlag('Detailed CloudWatch monitoring.'),
  ebs_optimized: optionalFlag('Launch instances as EBS-optimized.'),
  instance_metadata_options: optionalBlock('The instance metadata service.', {
    http_tokens: z.enum(['optional', 'required']).describe('`required` allows IMDSv2 alone.'),
    http_put_response_hop_limit: optionalIntBetween(1, 64, 'How many hops a token may travel.'),
  }),
  block_device_mappings: setOf(deviceSchema, (device) => device.device_name)
    .optional()
    .describe('The disks of the instances.'),
  tags: setOf(tagSchema, (tag) => tag.key)
    .optional()
    .describe('Tags for the instances, in any order.'),
};
