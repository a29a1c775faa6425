import { createPrivateKey, X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { endpointSchema, headerTokenSchema } from '../../sdk/core.ts';
import { withRules, type Rule } from '../../sdk/rules.ts';

export const CLOUD_CONSOLE = 'https://console.tanzu.broadcom.com';

const line = z.string().regex(/^\P{Cc}+$/u, 'must be one non-empty line');
const certificate = pem((text) => new X509Certificate(text), 'a certificate');

const fields = z.strictObject({
  endpoint: endpointSchema.describe('The base URL of Tanzu Mission Control.'),
  auth_endpoint: endpointSchema
    .optional()
    .describe(
      `With \`api_token\`, the cloud console; by default ${CLOUD_CONSOLE}. With \`username\`, the Pinniped supervisor.`,
    ),
  api_token: headerTokenSchema
    .optional()
    .describe('An API token of the cloud console, for the hosted service.'),
  username: line.optional().describe('A user of a self-managed installation.'),
  password: line.optional().describe("That user's password."),
  project_id: headerTokenSchema.optional().describe('The project that the clusters belong to.'),
  ca: certificate.optional().describe('Certificates of private authorities to trust as well, in PEM.'),
  client_certificate: certificate.optional().describe('A certificate to present to the servers, in PEM.'),
  client_key: pem(createPrivateKey, 'an unencrypted private key')
    .optional()
    .describe("That certificate's key, in PEM."),
  kubeconfig: z
    .string()
    .min(1)
    .optional()
    .describe(
      "For checks and readiness scans, in place of TMC's own. A cluster uses the context that has its name in Slipway.",
    ),
});

export const connectionSchema = withRules(fields, [
  {
    path: ['api_token'],
    message: 'give either api_token (hosted) or username and password (self-managed), and not both',
    isBroken: ({ api_token, username }) => (api_token === undefined) === (username === undefined),
  },
  together('password', 'username'),
  {
    path: ['auth_endpoint'],
    message: 'is required with username: the URL of the Pinniped supervisor',
    isBroken: ({ username, auth_endpoint }) => username !== undefined && auth_endpoint === undefined,
  },
  together('client_key', 'client_certificate'),
]);
export type Connection = z.infer<typeof fields>;

function together(field: keyof Connection, other: keyof Connection): Rule<Connection> {
  return {
    path: [field],
    message: `goes with ${other}; give both or neither`,
    isBroken: (connection) => (connection[field] === undefined) !== (connection[other] === undefined),
  };
}

function pem(read: (text: string) => unknown, what: string): z.ZodString {
  return z.string().refine((text) => {
    try {
      read(text);
      return true;
    } catch {
      return false;
    }
  }, `must be ${what} in PEM: the text itself, not the name of a file`);
}
