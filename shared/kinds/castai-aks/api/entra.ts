/** Signing in to Microsoft Entra ID as the connection's application. */
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { digestOf, messageOf, SlipwayError, TransientError } from '../../../sdk/core.ts';
import { urlOf } from '../../../sdk/http.ts';
import type { AzureAccount } from '../connection.ts';
import type { Session } from '../types.ts';
import { callJson, maybeText, type Complaint } from './rest.ts';

/** Longer than a step, so that no token expires in use. */
const MARGIN_SECONDS = 600;

const tokenSchema = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number() });
const errors = z
  .object({ error: z.string(), error_description: maybeText })
  .transform(({ error, error_description }): Complaint => ({
    text: `${error}; ${error_description}`,
    reason: error,
    isAboutObject: false,
  }));
const tokens = new LRUCache<string, { token: string; staleAt: number }>({ max: 200 });

export function azureAccount({ connection }: Session): AzureAccount {
  if (connection.azure) return connection.azure;
  throw new SlipwayError(
    'refused',
    'The connection has no `azure` credentials. They are needed unless it has a `kubeconfig`, and the spec ' +
      'has an `identity` and no Omni. Add them to the connection.',
  );
}

export async function accessToken(session: Session, audience: string): Promise<string> {
  const { clock } = session;
  const key = cacheKey(session, audience);
  let held = tokens.get(key);
  if (!held || clock.now() >= held.staleAt) {
    const answer = await signIn(session, audience);
    held = { token: answer.access_token, staleAt: clock.after(answer.expires_in - MARGIN_SECONDS) };
    tokens.set(key, held);
  }
  session.redact(held.token);
  return held.token;
}

export function discardToken(session: Session, audience: string): void {
  tokens.delete(cacheKey(session, audience));
}

function cacheKey(session: Session, audience: string): string {
  return digestOf([azureAccount(session), audience]);
}

async function signIn(session: Session, audience: string): Promise<z.infer<typeof tokenSchema>> {
  const { login_endpoint, tenant_id, client_id, client_secret } = azureAccount(session);
  const url = urlOf(login_endpoint, [tenant_id, 'oauth2', 'v2.0', 'token']);
  const body = new URLSearchParams({
    grant_type: 'client_credentials',
    client_id,
    client_secret,
    scope: `${audience}/.default`,
  });
  const { signal } = session;
  try {
    return await callJson(
      { vendor: 'Microsoft Entra ID', method: 'POST', url, headers: {}, body, signal, errors },
      tokenSchema,
    );
  } catch (error) {
    // However it failed, that says nothing about the call that needed the token, which was never sent.
    const { reply, retryAfterSeconds } =
      error instanceof TransientError
        ? error
        : ({ reply: 'unreadable', retryAfterSeconds: undefined } as const);
    throw new TransientError(messageOf(error), { reply, retryAfterSeconds, hadNoEffect: true });
  }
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
