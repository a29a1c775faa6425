import * as z from 'zod';
import { endpointSchema, headerTokenSchema } from '../../sdk/core.ts';

export const connectionSchema = z.strictObject({
  endpoint: endpointSchema.default('https://api.hopsworks.ai').describe('The base URL of the Hopsworks API.'),
  api_key: headerTokenSchema.describe('An API key of the account that owns the clusters.'),
});
export type Connection = z.infer<typeof connectionSchema>;
