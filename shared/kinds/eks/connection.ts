import * as z from 'zod';
import { endpointSchema, headerTokenSchema, isLoopback } from '../../sdk/core.ts';
import { withRules } from '../../sdk/rules.ts';

const fields = z.strictObject({
  region: z
    .string()
    .regex(/^[a-z]{2,4}(-[a-z]+)+-\d{1,2}$/, 'must be an AWS region such as eu-west-1')
    .describe('The AWS region of its clusters.'),
  role_arn: z
    .string()
    .regex(/^arn:aws[a-z-]*:iam::\d{12}:role\/[\w+=,.@/-]+$/, "must be an IAM role's ARN")
    .optional()
    .describe("A role to assume in the clusters' account. On AWS, the construct has to be given it too."),
  external_id: z
    .string()
    .regex(/^[\w+=,.@:/-]{2,1224}$/, 'must be 2 to 1224 letters, digits and characters among _+=,.@:/-')
    .optional()
    .describe("The external id that the role's trust policy asks for."),
  endpoint: endpointSchema
    .optional()
    .describe('For an emulator: the base URL of both EKS and STS. Unless it is on loopback, it needs a key.'),
  access_key_id: headerTokenSchema
    .optional()
    .describe('A key to sign with, in place of the credentials that Slipway runs under.'),
  secret_access_key: headerTokenSchema.optional().describe("That key's secret."),
});

export const connectionSchema = withRules(fields, [
  {
    path: ['secret_access_key'],
    message: 'goes with access_key_id; give both or neither',
    isBroken: ({ access_key_id: id, secret_access_key: secret }) =>
      (id === undefined) !== (secret === undefined),
  },
  {
    // Whoever received a signed AssumeRole could try to pass it on to STS.
    path: ['endpoint'],
    message: "needs access_key_id, as Slipway's own credentials are used only with AWS and on loopback",
    reads: ['endpoint'],
    isBroken: ({ endpoint, access_key_id: id }) =>
      endpoint !== undefined && id === undefined && !isLoopback(new URL(endpoint).hostname),
  },
  {
    path: ['external_id'],
    message: 'needs role_arn',
    isBroken: ({ external_id, role_arn }) => external_id !== undefined && role_arn === undefined,
  },
]);
export type Connection = z.infer<typeof fields>;
