/** The two logins: an API token for the hosted service, and a password for a self-managed installation. */
import { rootCertificates } from 'node:tls';
import { urlOf } from '../../../sdk/http.ts';
import type { Login, Tokens } from '../../../sdk/login.ts';
import { CLOUD_CONSOLE, type Connection } from '../connection.ts';
import { VENDOR, type Caller } from '../types.ts';

const PINNIPED_CLIENT = { client_id: 'pinniped-cli', redirect_uri: 'http://127.0.0.1/callback' };
/** Longer than a request can take. */
const MARGIN_SECONDS = 35;

export function loginOf(caller: Caller): Login {
  const { api_token, auth_endpoint = CLOUD_CONSOLE, username = '', password = '' } = caller.connection;
  const common = {
    vendor: `the login service of ${VENDOR}`,
    tls: tlsOf(caller.connection),
    reuseSeconds: (lifetime: number): number => Math.max(lifetime - MARGIN_SECONDS, lifetime / 2),
  };
  if (api_token !== undefined) {
    return {
      ...common,
      fieldsToCheck: 'api_token and auth_endpoint',
      tokenUrl: urlOf(auth_endpoint, 'csp/gateway/am/api/auth/api-tokens/authorize'.split('/')),
      form: { refresh_token: api_token },
    };
  }

  const oauth = `${auth_endpoint.replace(/(\/provider\/pinniped)?\/*$/, '')}/provider/pinniped/oauth2`;
  const headers = {
    'pinniped-username': asUtf8Header(username),
    'pinniped-password': asUtf8Header(password),
  };
  // A server that quotes the header may read it byte by byte.
  caller.redact(headers['pinniped-password']);
  const scope = 'openid offline_access username groups';
  return {
    ...common,
    fieldsToCheck: 'username, password and auth_endpoint',
    authorization: { url: urlOf(oauth, ['authorize'], { ...PINNIPED_CLIENT, scope }), headers },
    tokenUrl: urlOf(oauth, ['token']),
    form: PINNIPED_CLIENT,
  };
}

/** A self-managed installation wants all three tokens. */
export function authHeaders({ api_token }: Connection, tokens: Tokens): Record<string, string> {
  return {
    authorization: `Bearer ${tokens.access_token}`,
    ...(api_token === undefined && {
      'grpc-metadata-x-user-id': tokens.id_token ?? '',
      'grpc-metadata-x-refresh-token': tokens.refresh_token ?? '',
    }),
  };
}

function tlsOf({ ca, client_certificate: cert, client_key: key }: Connection): Login['tls'] {
  // Node's `ca` replaces the public authorities, and one of the two endpoints may still need them.
  return { ca: ca === undefined ? undefined : [...rootCertificates, ca], cert, key };
}

/** Node writes a header's characters as single bytes. */
function asUtf8Header(text: string): string {
  return Buffer.from(text).toString('latin1');
}
