/** The two logins: the cloud console's token exchange, and Pinniped's login. */
import { createHash, randomUUID } from 'node:crypto';
import type { Clock } from '../../../sdk/core.ts';
import type { Reply, Routes, VendorRequest } from '../../../sdk/simulator/index.ts';
import { ensure } from './protobuf.ts';
import type { Settings } from './settings.ts';

const ISSUER = '/provider/pinniped';
const CALLBACK = 'http://127.0.0.1/callback';
const CLIENT = 'pinniped-cli';

export class Identity {
  readonly apiToken = `sandbox-api-token-${randomUUID()}`;
  readonly user = { username: 'sandbox', password: `sandbox-pässword-${randomUUID()}` };
  /** By access token. `headers` have to accompany it. */
  readonly #grants = new Map<string, { expiresAt: number; headers: Record<string, string> }>();
  readonly #challengeOfCode = new Map<string, string>();
  readonly #clock: Clock;
  readonly #settings: Settings;

  constructor(clock: Clock, settings: Settings) {
    this.#clock = clock;
    this.#settings = settings;
  }

  readonly routes: Routes = {
    'POST /csp/gateway/am/api/auth/api-tokens/authorize': (request) => {
      ensure(formOf(request).get('refresh_token') === this.apiToken, 'invalid_grant: Invalid refresh token');
      return this.#issue(this.#settings.cloudTokenSeconds, false);
    },
    [`GET ${ISSUER}/oauth2/authorize`]: (request) => this.#authorize(request),
    [`POST ${ISSUER}/oauth2/token`]: (request) => this.#redeem(formOf(request)),
  };

  admit({ headers }: VendorRequest): void {
    const grant = this.#grants.get(/^Bearer +(.*)$/.exec(headers.authorization ?? '')?.[1] ?? '');
    // It quotes the header, as a careless gateway might, so that a leak would show.
    ensure(grant && this.#clock.now() < grant.expiresAt, `not a valid token: ${headers.authorization}`, 401);
    for (const [name, value] of Object.entries(grant.headers))
      ensure(headers[name] === value, `no valid ${name}`, 401);
  }

  revokeTokens(): void {
    this.#grants.clear();
  }

  #authorize({ query, headers }: VendorRequest): Reply {
    const challenge = query.get('code_challenge');
    ensure(query.get('client_id') === CLIENT && query.get('redirect_uri') === CALLBACK, 'invalid_client');
    ensure(query.get('response_type') === 'code', 'unsupported_response_type');
    ensure(query.get('scope') === 'openid offline_access username groups', 'invalid_scope');
    ensure(challenge && query.get('code_challenge_method') === 'S256', 'PKCE is required');

    const [username, password] = ['pinniped-username', 'pinniped-password'].map((name) =>
      Buffer.from(String(headers[name]), 'latin1').toString(),
    );
    const callback = new URLSearchParams({ state: query.get('state') ?? '' });
    if (username === this.user.username && password === this.user.password) {
      const code = randomUUID();
      this.#challengeOfCode.set(code, challenge);
      callback.set('code', code);
    } else {
      callback.set('error', 'access_denied');
      callback.set('error_description', 'Username/password not accepted by LDAP provider.');
    }
    return { status: 302, headers: { location: `${CALLBACK}?${callback.toString()}` }, body: '' };
  }

  #redeem(form: URLSearchParams): Reply {
    const code = form.get('code') ?? '';
    const proof = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url');
    ensure(form.get('grant_type') === 'authorization_code', 'unsupported_grant_type');
    ensure(form.get('client_id') === CLIENT && form.get('redirect_uri') === CALLBACK, 'invalid_client');
    ensure(this.#challengeOfCode.get(code) === proof, 'invalid_grant');
    this.#challengeOfCode.delete(code);
    return this.#issue(this.#settings.selfManagedTokenSeconds, true);
  }

  #issue(seconds: number, isSelfManaged: boolean): Reply {
    const token = (use: string): string => `sandbox-issued-${use}-${randomUUID()}`;
    const tokens = { access_token: token('access'), id_token: token('id'), refresh_token: token('refresh') };
    const companions = {
      'grpc-metadata-x-user-id': tokens.id_token,
      'grpc-metadata-x-refresh-token': tokens.refresh_token,
    };
    for (const [key, { expiresAt }] of this.#grants)
      if (expiresAt <= this.#clock.now()) this.#grants.delete(key);
    this.#grants.set(tokens.access_token, {
      expiresAt: this.#clock.after(seconds),
      headers: isSelfManaged ? companions : {},
    });
    return { status: 200, body: { ...tokens, token_type: 'bearer', expires_in: seconds } };
  }
}

function formOf({ headers, body }: VendorRequest): URLSearchParams {
  ensure(headers['content-type'] === 'application/x-www-form-urlencoded', 'the body must be a form');
  return new URLSearchParams(typeof body === 'string' ? body : '');
}
