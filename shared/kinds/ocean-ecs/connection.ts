import * as z from 'zod';
import { endpointSchema, headerTokenSchema } from '../../sdk/core.ts';

export const connectionSchema = z.strictObject({
  endpoint: endpointSchema.default('https://api.spotinst.io').describe('The base URL of the Spot API.'),
  token: headerTokenSchema.describe('A Spot API token.'),
  account: z
    .string()
    .regex(/^act-\w+$/, 'must be a Spot account id such as act-1234abcd')
    .describe("The Spot account that owns the clusters. Slipway never relies on the organisation's default."),
});
export type Connection = z.infer<typeof connectionSchema>;
