import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { setOf } from '../../../sdk/rules.ts';

/** The tag by which a cluster is found again if the response to its create is lost. */
export const MARKER_TAG = 'slipway:marker';

export const minorVersion = z.string().regex(/^1\.[1-9]\d{1,2}$/, 'must be a minor version such as 1.34');

export const roleArn = textMatching(/^arn:aws[a-z-]*:iam::\d{12}:role\/\S+$/, "an IAM role's ARN");

export const subnetIds = setOf(textMatching(/^subnet-\w+$/, "a subnet's id"));

export const securityGroupIds = setOf(textMatching(/^sg-\w+$/, "a security group's id"));

export const tags = z
  .record(
    z
      .string()
      .min(1)
      .max(128)
      .refine((key) => !/^aws:/i.test(key) && key !== MARKER_TAG, 'is reserved'),
    z.string().max(256),
  )
  .refine((all) => Object.keys(all).length < 50, 'must have fewer than 50 entries')
  .optional()
  .describe('Tags that someone else has added are left alone.');

export function enabledBlock(
  description: string,
): z.ZodOptional<z.ZodObject<{ enabled: z.ZodBoolean }, z.core.$strict>> {
  return z
    .strictObject({ enabled: z.boolean().describe('Whether it is on.') })
    .optional()
    .describe(description);
}
