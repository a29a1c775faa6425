/**
 * OAuth logins: exchanging a connection's credentials for short-lived tokens, which are cached in this process and
 * never stored. Vendors stray from the standard, so a grant sends exactly the form that it is given.
 */
import { createHash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { digestOf } from '../model/digest.ts';
import type { Context, DriverTypes } from '../model/driver.ts';
import { TransientError, unreadable } from '../model/errors.ts';
import { headerTokenSchema } from '../model/fields.ts';
import { isRecord } from '../model/json.ts';
import { excerpt, jsonOf, parseResponse, sendHttp, type HttpRequest } from './http.ts';

export interface Login {
  /** Who issues the tokens, for messages: "Microsoft Entra ID". */
  readonly vendor: string;
  /** The connection's fields to check if the login is refused: "client_id and client_secret". */
  readonly fieldsToCheck: string;
  readonly tokenUrl: URL;
  /** The form to post to `tokenUrl`. */
  readonly form: Record<string, string>;
  readonly headers?: Record<string, string>;
  /** Obtains an authorization code first, and adds it to the form. */
  readonly authorization?: Authorization;
  readonly tls?: HttpRequest['tls'];
  /** For how long tokens of this lifetime are reused. They have to outlast the last request that carries them. */
  reuseSeconds(lifetimeSeconds: number): number;
}

/** A request for an authorization code, with PKCE and no browser: the redirect is read, and not followed. */
export interface Authorization {
  /** With `client_id`, `redirect_uri` and `scope` in its query. */
  readonly url: URL;
  /** The user's credentials, as the server takes them. */
  readonly headers: Record<string, string>;
}

export type LoginContext = Pick<Context<DriverTypes>, 'clock' | 'signal' | 'redact'>;

const tokensSchema = z.object({
  access_token: headerTokenSchema,
  id_token: z.string().nullish(),
  refresh_token: z.string().nullish(),
  expires_in: z.coerce.number().default(120),
});
export type Tokens = z.infer<typeof tokensSchema>;

const reasonSchema = z
  .object({ error: z.string(), error_description: z.string(), message: z.string() })
  .partial();

const cache = new LRUCache<string, { tokens: Tokens; renewAt: number }>({ max: 200 });

/** Returns tokens that are valid for at least one more request. They are masked in this invocation's messages. */
export async function currentTokens(context: LoginContext, login: Login): Promise<Tokens> {
  const { clock } = context;
  const key = cacheKey(login);
  let cached = cache.get(key);
  if (!cached || clock.now() >= cached.renewAt) {
    const requestedAt = clock.now();
    const tokens = await requestTokens(context, login).catch(rethrowAsUnsent);
    cached = { tokens, renewAt: clock.after(login.reuseSeconds(tokens.expires_in), requestedAt) };
    cache.set(key, cached);
  }
  const { access_token, id_token, refresh_token } = cached.tokens;
  for (const token of [access_token, id_token, refresh_token]) if (token) context.redact(token);
  return cached.tokens;
}

/** Makes the next `currentTokens` log in again, unless another call has replaced the `refused` tokens already. */
export function discardTokens(login: Login, refused: Tokens): void {
  const key = cacheKey(login);
  if (cache.peek(key)?.tokens === refused) cache.delete(key);
}

function cacheKey({ tokenUrl, form, authorization }: Login): string {
  return digestOf([tokenUrl, form, authorization]);
}

async function requestTokens(context: LoginContext, login: Login): Promise<Tokens> {
  const { vendor, tokenUrl: url, authorization, tls } = login;
  const transport = { vendor, tls, signal: context.signal };
  const form = { ...login.form, ...(authorization && (await authorize(context, login, authorization))) };
  const headers = { ...login.headers, 'content-type': 'application/x-www-form-urlencoded' };
  const body = new URLSearchParams(form).toString();
  const response = await sendHttp({ ...transport, method: 'POST', url, headers, body });

  const json = jsonOf(response);
  if (response.status !== 200) {
    const reason = [...new Set(Object.values(reasonSchema.safeParse(json).data ?? {}))].join('; ');
    const origin = reason === '' ? `, which is not ${vendor}'s own response` : '';
    const text = excerpt({ text: reason || response.text });
    throw refusal(login, `HTTP ${response.status}${origin}: ${text}`);
  }
  // The body is not quoted: a partial response may hold a token that masking does not know about.
  if (!isRecord(json)) throw refusal(login, 'HTTP 200, but no JSON object');
  return parseResponse(tokensSchema, json, `The response of ${vendor}`);
}

/** Returns the members of the token request that redeem the code. */
async function authorize(
  context: LoginContext,
  login: Login,
  { url: base, headers }: Authorization,
): Promise<Record<string, string>> {
  const [state, verifier] = [randomBytes(16).toString('hex'), randomBytes(32).toString('hex')];
  const url = new URL(base);
  url.searchParams.set('response_type', 'code');
  url.searchParams.set('state', state);
  url.searchParams.set('code_challenge', createHash('sha256').update(verifier).digest('base64url'));
  url.searchParams.set('code_challenge_method', 'S256');
  const { vendor, tls } = login;
  const response = await sendHttp({ vendor, method: 'GET', url, headers, tls, signal: context.signal });

  const { location = '' } = response.headers;
  if (!location.startsWith(`${url.searchParams.get('redirect_uri')}?`))
    throw refusal(login, `it did not redirect to the callback, but returned HTTP ${response.status}`);
  const callback = new URL(location).searchParams;
  if (callback.get('state') !== state) throw refusal(login, 'its response belongs to another login');
  const code = callback.get('code');
  if (!code)
    throw refusal(login, callback.get('error_description') ?? callback.get('error') ?? 'it gave no code');

  for (const credential of [code, verifier]) context.redact(credential);
  return { grant_type: 'authorization_code', code, code_verifier: verifier };
}

function refusal({ tokenUrl, fieldsToCheck }: Login, reason: string): TransientError {
  return unreadable(
    `Could not log in at ${tokenUrl.origin}. Check the connection's ${fieldsToCheck} (${reason}).`,
  );
}

/** However the login failed, the request that needed it was never sent. */
function rethrowAsUnsent(error: unknown): never {
  if (!(error instanceof TransientError)) throw error;
  const { message, retryAfterSeconds, reply } = error;
  throw new TransientError(message, { retryAfterSeconds, reply, hadNoEffect: true });
}
