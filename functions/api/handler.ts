import type { Runtime } from '../../shared/engine/runtime.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES, type RouteName } from '../../shared/model/routes.ts';
import { handlerFor, type Handler } from '../middleware.ts';
import { ENDPOINTS, type Endpoint } from './endpoints.ts';
import { apiEventSchema, readRequest, type ApiEvent } from './request.ts';
import { jsonResponse, problemResponse, type ApiResponse } from './response.ts';

const ROUTE_NAMES = new Map(
  Object.entries(ROUTES).map(([name, { method, path }]) => [`${method} ${path}`, name as RouteName]),
);

/** It never calls a vendor, and cannot read a connection. */
export function createApiHandler(runtime: Runtime): Handler<ApiResponse> {
  return handlerFor(apiEventSchema, runtime.log, async (event) => {
    try {
      return await respond(runtime, event);
    } catch (error) {
      if (error instanceof SlipwayError) return problemResponse(error);
      const { requestId } = event.requestContext;
      runtime.log.error('The request failed', {
        requestId,
        stack: error instanceof Error ? error.stack : String(error),
      });
      return problemResponse(
        new SlipwayError('internal', `Slipway failed. Its log has more under request ${requestId}.`),
      );
    }
  });
}

async function respond(runtime: Runtime, event: ApiEvent): Promise<ApiResponse> {
  const name = ROUTE_NAMES.get(event.routeKey);
  if (name === undefined) throw new SlipwayError('not-found', `There is no route ${event.routeKey}.`);
  const endpoint = ENDPOINTS[name] as Endpoint<unknown, unknown>;
  return jsonResponse(ROUTES[name].status, await endpoint(runtime, readRequest(ROUTES[name], event)));
}
