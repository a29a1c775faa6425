/** Logging in to Microsoft Entra ID as the connection's application. */
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import { urlOf } from '../../../sdk/http.ts';
import { currentTokens, type Login } from '../../../sdk/login.ts';
import type { AzureAccount } from '../connection.ts';
import type { Session } from '../types.ts';

/** Longer than a step, so that no token expires in use. */
const MARGIN_SECONDS = 600;

export function azureAccount({ connection }: Session): AzureAccount {
  if (connection.azure) return connection.azure;
  throw new SlipwayError(
    'refused',
    'The connection has no `azure` credentials. They are needed unless it has a `kubeconfig`, and the spec ' +
      'has an `identity` and no Omni. Add them to the connection.',
  );
}

export function entraLogin(session: Session, audience: string): Login {
  const { login_endpoint, tenant_id, client_id, client_secret } = azureAccount(session);
  return {
    vendor: 'Microsoft Entra ID',
    fieldsToCheck: '`azure` credentials',
    tokenUrl: urlOf(login_endpoint, [tenant_id, 'oauth2', 'v2.0', 'token']),
    form: { grant_type: 'client_credentials', client_id, client_secret, scope: `${audience}/.default` },
    reuseSeconds: (lifetime) => lifetime - MARGIN_SECONDS,
  };
}

export async function accessToken(session: Session, audience: string): Promise<string> {
  return (await currentTokens(session, entraLogin(session, audience))).access_token;
}

/** The object id that a token was issued to. Graph has no other way to tell an application who it is. */
export function subjectOf(token: string): string | undefined {
  try {
    const claims: unknown = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return z.object({ oid: z.string() }).parse(claims).oid;
  } catch {
    return undefined;
  }
}
