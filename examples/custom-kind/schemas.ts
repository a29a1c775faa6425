/** What users write. The descriptions appear in `slipway init` and in editors. */
import { endpointSchema, headerTokenSchema, optionalText, z } from 'slipway/kind';

export const specSchema = z.strictObject({
  version: z
    .string()
    .regex(/^1\.\d+$/, 'must be a version such as "1.30"')
    .describe('The Kubernetes version. Changing it is an upgrade.'),
  nodes: z.int().min(1).max(100).default(3).describe('How many nodes to run.'),
  init_script: optionalText('Runs on each new node.'),
});
export type Spec = z.infer<typeof specSchema>;

export const connectionSchema = z.strictObject({
  endpoint: endpointSchema.describe("The base URL of Acme's API."),
  token: headerTokenSchema.describe('An API token.'),
});
export type Connection = z.infer<typeof connectionSchema>;
