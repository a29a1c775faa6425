import * as z from 'zod';
import { endpointSchema, headerTokenSchema } from '../../sdk/core.ts';
import { UUID } from './spec/fields.ts';

const id = z.string().regex(UUID, 'must be a UUID');

const azureSchema = z.strictObject({
  tenant_id: id.describe('The tenant to sign in to.'),
  client_id: id.describe('The application that Slipway signs in as.'),
  client_secret: z.string().trim().min(1).describe("That application's secret."),
  admin_credentials: z.boolean().default(false).describe("Ask AKS for the administrator's kubeconfig."),
  login_endpoint: endpointSchema.default('https://login.microsoftonline.com').describe('Microsoft Entra ID.'),
  management_endpoint: endpointSchema
    .default('https://management.azure.com')
    .describe('Azure Resource Manager.'),
  graph_endpoint: endpointSchema.default('https://graph.microsoft.com/v1.0').describe('Microsoft Graph.'),
});
export type AzureAccount = z.infer<typeof azureSchema>;

export const connectionSchema = z.strictObject({
  endpoint: endpointSchema
    .default('https://api.cast.ai')
    .describe(
      'The CAST AI API, for Slipway and for the components. In the EU it is `https://api.eu.cast.ai`.',
    ),
  api_token: headerTokenSchema.describe('An API key of the organization. It never reaches the cluster.'),
  azure: azureSchema
    .optional()
    .describe('How Slipway reaches Azure. Not needed with a `kubeconfig`, your own `identity` and no Omni.'),
  chart_repository: endpointSchema
    .default('https://castai.github.io/helm-charts')
    .describe('The Helm repository that holds the charts.'),
  kubeconfig: z
    .string()
    .min(1)
    .optional()
    .describe("Used in place of AKS's own. Of several contexts, the one named like the cluster counts."),
  omni_token: headerTokenSchema
    .optional()
    .describe("A key for the Omni agent, in place of the cluster's token."),
});
export type Connection = z.infer<typeof connectionSchema>;
