import * as z from 'zod';
import { audited } from '../../shared/engine/audit/record.ts';
import { sendQuery } from '../../shared/engine/drivers/query.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';
import type { RouteName } from '../../shared/model/routes.ts';
import { handlerFor, type Handler } from '../middleware.ts';
import { admitScoped } from './access.ts';
import { accessOf } from './audited.ts';
import { ENDPOINTS, type Endpoint } from './endpoints.ts';
import { apiEventSchema, readRequest, type ApiEvent } from './request.ts';
import { jsonResponse, problemResponse, type ApiResponse } from './response.ts';
import { routeOf } from './routing.ts';

/** It never calls a vendor, and cannot read a connection. */
export function createApiHandler(base: Runtime): Handler<ApiResponse> {
  const routes = routesOf(base.kinds);

  async function respond(event: ApiEvent): Promise<ApiResponse> {
    const { name, route, pathParameters, scope } = routeOf(routes, event);
    const request = readRequest(route, { ...event, pathParameters });
    // A caller who is turned away writes nothing, not even into another team's audit.
    const runtime = scope ? await admitScoped(base, scope, [name, route], request) : base;
    function serve(): Promise<unknown> {
      if (!('queryName' in route))
        return (ENDPOINTS[name as RouteName] as Endpoint<unknown, unknown>)(runtime, request);
      // Pass the raw strings: the cluster's kind parses them, and a schema need not accept its own output.
      const query = { about: 'kind', query: route.queryName, input: event.queryStringParameters } as const;
      return sendQuery(runtime, request.name, query, z.unknown());
    }
    const access = accessOf(name, route, request);
    return jsonResponse(
      route.status,
      await (access ? audited(runtime, access, request.caller, serve) : serve()),
    );
  }

  return handlerFor(apiEventSchema, base.log, async (event) => {
    try {
      return await respond(event);
    } catch (error) {
      if (error instanceof SlipwayError) return problemResponse(error);
      const { requestId } = event.requestContext;
      const stack = error instanceof Error ? error.stack : String(error);
      base.log.error('The request failed', { requestId, stack });
      return problemResponse(
        new SlipwayError('internal', `Slipway failed. Its log has more under request ${requestId}.`),
      );
    }
  });
}
