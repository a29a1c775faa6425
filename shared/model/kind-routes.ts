/** What kinds add to the HTTP API: a route for each query, and a parameter for each flag. */
import * as z from 'zod';
import { SlipwayError } from './errors.ts';
import { flagParameters } from './flags.ts';
import type { Kind, Kinds } from './kind.ts';
import type { Query } from './query.ts';
import { routeKeyOf, ROUTES, type Route } from './routes.ts';

export interface QueryRoute extends Route {
  readonly path: `/v1/clusters/{name}/${string}`;
  readonly queryName: string;
}

export type QueryInterface = Omit<Query, 'run'>;

const CORE_ROUTES: Readonly<Record<string, Route>> = ROUTES;

/** The whole API of a service that has these kinds, by each route's name. */
export function routesOf(kinds: Kinds): Record<string, Route | QueryRoute> {
  const flags = flagParameters(kinds);
  return Object.fromEntries<Route>([
    ...Object.entries(CORE_ROUTES).map(([name, route]) => [name, withFlags(route, flags)] as const),
    ...[...queriesOf(kinds)].map(([name, query]) => [routeNameOf(name), queryRoute(name, query)] as const),
  ]);
}

export function queryRoute(name: string, { summary, grant, input, output }: QueryInterface): QueryRoute {
  return {
    method: 'POST',
    path: `/v1/clusters/{name}/${name}`,
    summary,
    permission: grant,
    query: input,
    status: 200,
    response: output,
    queryName: name,
  };
}

/** These kinds' queries, by name. Throws for one that cannot have a route. */
export function queriesOf(kinds: Kinds): Map<string, QueryInterface> {
  const queries = new Map<string, QueryInterface>();
  for (const kind of kinds) {
    for (const [name, query] of Object.entries(kind.queries ?? {})) {
      const earlier = queries.get(name);
      assertRoutable(kind, name, query, earlier);
      queries.set(name, earlier ? merge(earlier, query) : query);
    }
  }
  return queries;
}

function assertRoutable(kind: Kind, name: string, query: Query, earlier: QueryInterface | undefined): void {
  const refuse = (why: string): never => {
    throw new SlipwayError('invalid', `The query "${name}" of the kind ${kind.name} ${why}. Rename it.`);
  };
  if (!/^[a-z][a-z0-9]*(-[a-z][a-z0-9]*)*$/.test(name))
    refuse('is not named in lower-case words joined by dashes');
  // A wildcard in IAM spans slashes, so the query's grant would open any longer path that ends the same way.
  const core =
    CORE_ROUTES[routeNameOf(name)] ??
    Object.values(CORE_ROUTES).find(
      ({ path }) => path.startsWith('/v1/clusters/') && path.endsWith(`/${name}`),
    );
  if (core) refuse(`clashes with Slipway's route ${routeKeyOf(core)}`);
  if (earlier && earlier.grant !== query.grant)
    refuse(
      `needs the grant "${query.grant}", but another kind's query of that name needs "${earlier.grant}"`,
    );
}

/** If two kinds' schemas differ, the route accepts the parameters of both, and the cluster's kind validates them. */
function merge(first: QueryInterface, second: QueryInterface): QueryInterface {
  if (first.input === second.input && first.output === second.output) return first;
  const names = Object.keys({ ...first.input.shape, ...second.input.shape });
  const input = z.strictObject(Object.fromEntries(names.map((name) => [name, z.string().optional()])));
  return { summary: first.summary, grant: first.grant, input, output: z.unknown() };
}

function withFlags(route: Route, flags: Record<string, z.ZodType>): Route {
  if (!route.takesKindFlags) return route;
  const taken = Object.keys(flags).find((parameter) => parameter in route.query.shape);
  if (taken === undefined) return { ...route, query: route.query.extend(flags) };
  throw new SlipwayError(
    'invalid',
    `A kind's flag clashes with the parameter "${taken}" of ${routeKeyOf(route)}. Rename it.`,
  );
}

function routeNameOf(query: string): string {
  return query.replaceAll(/-(.)/g, (_, initial: string) => initial.toUpperCase());
}
