import { findService, homeAt, type Home, type ServiceAddress } from '../../infra/local/home.ts';
import { TransientError } from '../../shared/model/errors.ts';
import type { HttpRequest } from './transport.ts';

/** Where the API is, and how to prove who is calling. */
export interface Endpoint {
  readonly url: string;
  /** The next step when it does not answer. */
  readonly advice: string;
  /** The request's headers, with the credentials added. */
  authorize(request: HttpRequest): Promise<Record<string, string>>;
}

/** Asked before every request, because a local service may come back on another port. */
export type FindEndpoint = () => Promise<Endpoint>;

export function endpointFromEnvironment(): FindEndpoint {
  const url = process.env.SLIPWAY_URL;
  if (!url) return async () => endpointOfHome(homeAt());

  let endpoint: Promise<Endpoint> | undefined;
  return () => (endpoint ??= import('./aws-endpoint.ts').then(({ awsEndpoint }) => awsEndpoint(url)));
}

export function localEndpoint({ url, token }: ServiceAddress): Endpoint {
  return {
    url,
    advice: 'Check that `slipway serve` is still running.',
    authorize: async ({ headers }) => ({ ...headers, authorization: `Bearer ${token}` }),
  };
}

function endpointOfHome(home: Home): Endpoint {
  const service = findService(home);
  if (service) return localEndpoint(service);
  throw new TransientError(
    `The Slipway service is not running for ${home.root}. Start it with \`slipway serve\` (add --sandbox ` +
      'for simulated vendors), or set SLIPWAY_URL to an AWS deployment.',
  );
}
