/** Signing in to Microsoft Entra ID as the connection's application. */
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { digestOf } from '../../../model/digest.ts';
import { SlipwayError } from '../../../model/errors.ts';
import { urlOf } from '../../support/http.ts';
import type { AzureAccount } from '../connection.ts';
import type { Session } from '../types.ts';
import { callJson } from './rest.ts';

/** Longer than a step, so that no token expires in use. */
const MARGIN_SECONDS = 600;

const tokenSchema = z.object({ access_token: z.string(), expires_in: z.coerce.number() });
const tokens = new LRUCache<string, { token: string; staleAt: number }>({ max: 200 });

export function azureAccount({ connection }: Session): AzureAccount {
  if (connection.azure) return connection.azure;
  throw new SlipwayError(
    'refused',
    'The connection has no `azure` credentials. They are needed unless it has a `kubeconfig`, and the spec ' +
      'has an `identity` and no Omni. Add them with `slipway connection set NAME -f FILE`.',
  );
}

export async function accessToken(session: Session, audience: string): Promise<string> {
  const { clock, signal } = session;
  const account = azureAccount(session);
  const key = digestOf([account, audience]);
  const cached = tokens.get(key);
  if (cached && clock.now() < cached.staleAt) return cached.token;

  const { login_endpoint, tenant_id, client_id, client_secret } = account;
  const url = urlOf(login_endpoint, [tenant_id, 'oauth2', 'v2.0', 'token']);
  const body = new URLSearchParams({
    grant_type: 'client_credentials',
    client_id,
    client_secret,
    scope: `${audience}/.default`,
  });
  const answer = await callJson(
    { vendor: 'Microsoft Entra ID', method: 'POST', url, headers: {}, body, signal },
    tokenSchema,
  );
  tokens.set(key, { token: answer.access_token, staleAt: clock.after(answer.expires_in - MARGIN_SECONDS) });
  return answer.access_token;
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
