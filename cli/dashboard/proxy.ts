/** Makes the page's calls with the user's credentials, which the page never sees. */
import * as z from 'zod';
import { shorten, SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { ROUTES, type Route } from '../../shared/model/routes.ts';
import { parse } from '../../shared/model/validation.ts';
import { Api } from '../api/client.ts';
import type { FindEndpoint } from '../api/endpoint.ts';
import { CALLS, USER_HEADER, type About, type CallName } from './contract.ts';

export interface Upstream {
  readonly findEndpoint: FindEndpoint;
  /** The local service trusts the user name that a caller sends. AWS does not. */
  readonly isLocal: boolean;
}

/** Neither can be `..` or hold a slash, so a parameter cannot lead to another route. */
const PATH_PARAMETERS = { name: nameSchema, id: z.string().regex(/^[\w-]{1,80}$/, 'is not an id') };

const ABOUT_SERVICE = {
  method: 'GET',
  path: '/about',
  response: z.object({ user: z.string(), sandboxConnections: z.array(z.string()) }),
} as const;

export async function describeUpstream({ findEndpoint, isLocal }: Upstream): Promise<About> {
  const { url: api } = await findEndpoint();
  if (!isLocal) return { api, sandboxConnections: [] };
  return { api, ...(await new Api(findEndpoint).call(ABOUT_SERVICE, {})) };
}

export async function forward(
  { findEndpoint, isLocal }: Upstream,
  call: string,
  search: URLSearchParams,
  user: string | undefined,
): Promise<unknown> {
  if (!isCallName(call))
    throw new SlipwayError('not-found', `The dashboard has no call "${shorten(call, 80)}".`);
  const route: Route = ROUTES[call];
  const schema = z.strictObject({
    ...Object.fromEntries(Object.entries(PATH_PARAMETERS).filter(([key]) => route.path.includes(`{${key}}`))),
    ...Object.fromEntries(CALLS[call].map((key) => [key, z.string().optional()])),
  });
  const { name, id, ...query } = parse(schema, Object.fromEntries(search), 'The request');
  const input = { name, id, query };
  return new Api(isLocal && user ? callingAs(user, findEndpoint) : findEndpoint).call(route, input);
}

function isCallName(name: string): name is CallName {
  return Object.hasOwn(CALLS, name);
}

function callingAs(user: string, findEndpoint: FindEndpoint): FindEndpoint {
  return async () => {
    const endpoint = await findEndpoint();
    return {
      ...endpoint,
      authorize: async (request) => ({ ...(await endpoint.authorize(request)), [USER_HEADER]: user }),
    };
  };
}
