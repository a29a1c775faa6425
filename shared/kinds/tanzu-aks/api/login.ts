/** Short-lived tokens. They are kept in this process alone, and are never stored. */
import { createHash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { digestOf, headerTokenSchema, isRecord, TransientError, unreadable } from '../../../sdk/core.ts';
import { jsonOf, readAnswer, urlOf } from '../../../sdk/http.ts';
import { CLOUD_CONSOLE } from '../connection.ts';
import { reasonIn, send, VENDOR, type Caller } from './http.ts';

export interface Login {
  readonly headers: Record<string, string>;
  /** What must not show in a message. */
  readonly tokens: readonly string[];
  readonly renewAt: number;
}

const LOGIN_SERVICE = `the login service of ${VENDOR}`;
const CLIENT = { client_id: 'pinniped-cli', redirect_uri: 'http://127.0.0.1/callback' };
/** A token has to outlast the request that carries it. */
const MARGIN_SECONDS = 35;

const tokensSchema = z.object({
  access_token: headerTokenSchema,
  id_token: z.string().nullish(),
  refresh_token: z.string().nullish(),
  expires_in: z.number().default(120),
});
type Tokens = z.infer<typeof tokensSchema>;

const logins = new LRUCache<string, Login>({ max: 200 });

/** A login that is good for one more request. `refused` is one that the API has just turned down. */
export async function currentLogin(caller: Caller, refused?: Login): Promise<Login> {
  const key = digestOf(caller.connection);
  const known = logins.get(key);
  if (known && known !== refused && caller.clock.now() < known.renewAt) return known;
  logins.delete(key);
  const login = await logIn(caller).catch((error: unknown) => {
    // Whatever became of the login, the request that needed it was never sent.
    if (!(error instanceof TransientError)) throw error;
    throw new TransientError(error.message, {
      retryAfterSeconds: error.retryAfterSeconds,
      hadNoEffect: true,
      reply: error.reply,
    });
  });
  logins.set(key, login);
  return login;
}

async function logIn(caller: Caller): Promise<Login> {
  const { api_token, auth_endpoint = CLOUD_CONSOLE } = caller.connection;
  const askedAt = caller.clock.now();
  const { access_token, id_token, refresh_token, expires_in } =
    api_token === undefined
      ? await logInWithPassword(caller, auth_endpoint)
      : await redeem(
          caller,
          urlOf(auth_endpoint, 'csp/gateway/am/api/auth/api-tokens/authorize'.split('/')),
          {
            refresh_token: api_token,
          },
        );
  const companions = api_token === undefined && {
    'grpc-metadata-x-user-id': id_token ?? '',
    'grpc-metadata-x-refresh-token': refresh_token ?? '',
  };
  return {
    headers: { authorization: `Bearer ${access_token}`, ...companions },
    tokens: [access_token, id_token, refresh_token].flatMap((token) => token || []),
    renewAt: caller.clock.after(Math.max(expires_in - MARGIN_SECONDS, expires_in / 2), askedAt),
  };
}

/** Pinniped's flow for command lines: an authorization code with PKCE, read from a redirect that is not followed. */
async function logInWithPassword(caller: Caller, supervisor: string): Promise<Tokens> {
  const { username = '', password = '' } = caller.connection;
  const base = supervisor.replace(/\/provider\/pinniped\/*$/, '');
  const route = ['provider', 'pinniped', 'oauth2'];
  const [state, verifier] = [randomBytes(16).toString('hex'), randomBytes(32).toString('hex')];
  const url = urlOf(base, [...route, 'authorize'], {
    ...CLIENT,
    response_type: 'code',
    scope: 'openid offline_access username groups',
    state,
    code_challenge: createHash('sha256').update(verifier).digest('base64url'),
    code_challenge_method: 'S256',
  });
  const headers = {
    'pinniped-username': asUtf8Header(username),
    'pinniped-password': asUtf8Header(password),
  };
  // A server that quotes the header may read it byte by byte.
  caller.redact(headers['pinniped-password']);
  const response = await send(caller, { vendor: LOGIN_SERVICE, method: 'GET', url, headers });

  const { location = '' } = response.headers;
  if (!location.startsWith(`${CLIENT.redirect_uri}?`)) {
    throw loginRefused(
      caller,
      url,
      `it did not redirect to the callback, but answered HTTP ${response.status}`,
    );
  }
  const answer = new URL(location).searchParams;
  if (answer.get('state') !== state) throw loginRefused(caller, url, 'its answer belongs to another login');
  const code = answer.get('code');
  if (!code)
    throw loginRefused(
      caller,
      url,
      answer.get('error_description') ?? answer.get('error') ?? 'it gave no code',
    );

  for (const credential of [code, verifier]) caller.redact(credential);
  const form = { ...CLIENT, grant_type: 'authorization_code', code, code_verifier: verifier };
  return redeem(caller, urlOf(base, [...route, 'token']), form);
}

async function redeem(caller: Caller, url: URL, form: Record<string, string>): Promise<Tokens> {
  const response = await send(caller, {
    vendor: LOGIN_SERVICE,
    method: 'POST',
    url,
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
    body: new URLSearchParams(form).toString(),
  });
  const body = jsonOf(response);
  if (response.status !== 200 || !isRecord(body))
    throw loginRefused(caller, url, `HTTP ${response.status}: ${reasonIn(response)}`);
  return readAnswer(tokensSchema, body, `The answer of ${LOGIN_SERVICE}`);
}

function loginRefused({ connection }: Caller, url: URL, reason: string): TransientError {
  const credentials = connection.api_token === undefined ? 'username, password' : 'api_token';
  return unreadable(
    `Could not log in at ${url.origin}. Check the connection's ${credentials} and auth_endpoint (${reason}).`,
  );
}

/** Node writes a header's characters as single bytes. */
function asUtf8Header(text: string): string {
  return Buffer.from(text).toString('latin1');
}
