import { findService, homeAt, type Home, type ServiceAddress } from '../../infra/local/home.ts';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import type { HttpRequest } from './transport.ts';

/** Where the API is, and how to prove who is calling. */
export interface Endpoint {
  readonly url: string;
  /** What to tell the user when it cannot be reached. */
  readonly advice: string;
  /** The request's headers, with the credentials added. */
  authorize(request: HttpRequest): Promise<Record<string, string>>;
}

/** Called before every request, because a local service may come back on another port. */
export type FindEndpoint = () => Promise<Endpoint>;

export function endpointFromEnvironment(): FindEndpoint {
  const url = process.env.SLIPWAY_URL;
  if (!url) return async () => endpointOfHome(homeAt());

  let endpoint: Promise<Endpoint> | undefined;
  return () => (endpoint ??= import('./aws-endpoint.ts').then(({ awsEndpoint }) => awsEndpoint(url)));
}

export function localEndpoint({ url, token }: ServiceAddress, user?: string): Endpoint {
  const credentials = { authorization: `Bearer ${token}`, ...userHeader(user) };
  return {
    url,
    advice: 'Check that `slipway serve` is still running.',
    authorize: async ({ headers }) => ({ ...headers, ...credentials }),
  };
}

/** Everyone on a machine shares one token, so this is what tells an approver from the author. */
function userHeader(given: string | undefined): Record<string, string> {
  const user = given ?? process.env.SLIPWAY_USER;
  if (!user) return {};
  if (/^[\w.@+-]{1,128}$/.test(user)) return { 'x-slipway-user': user };
  const source = given === undefined ? 'SLIPWAY_USER' : "The client's user";
  throw new SlipwayError('invalid', `${source} must be a user name or an e-mail address, with no spaces.`);
}

export function endpointOfHome(home: Home, user?: string): Endpoint {
  const service = findService(home);
  if (service) return localEndpoint(service, user);
  throw new TransientError(
    `The Slipway service is not running for ${home.root}. Start it with \`slipway serve\` (add --sandbox ` +
      'for simulated vendors), or set SLIPWAY_URL to an AWS deployment.',
  );
}
