/** What it takes to work with a service of an earlier release. */
import * as z from 'zod';
import { clusterSchema } from '../../shared/model/cluster.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { healthSchema } from '../../shared/model/health.ts';
import { ROUTES, type Route } from '../../shared/model/routes.ts';

const anyClusterSchema = clusterSchema.extend({
  health: healthSchema.default({ status: 'unknown', reason: 'The service is too old to report health.' }),
});

const TOLERANT_RESPONSES = new Map<object, z.ZodType>([
  [ROUTES.getCluster, anyClusterSchema],
  [ROUTES.listClusters, z.object({ items: z.array(anyClusterSchema), next: z.string().optional() })],
]);

/** Each steers a check that an older service does not make, so the request means the same there without it. */
const NEWER_PARAMETERS = new Map<object, string>([
  [ROUTES.retry, 'operation'],
  [ROUTES.setConnection, 'force'],
]);

export function responseSchemaOf(route: Pick<Route, 'response'>): z.ZodType {
  return TOLERANT_RESPONSES.get(route) ?? route.response;
}

/** Returns the query parameter to leave out, if the service refused the request only for not knowing it. */
export function unknownParameter(route: object, error: unknown): string | undefined {
  const parameter = NEWER_PARAMETERS.get(route);
  const [violation, ...others] = error instanceof SlipwayError ? (error.details.violations ?? []) : [];
  const isUnknown = violation?.path[0] === parameter && violation?.message.startsWith('unknown key');
  return isUnknown && others.length === 0 ? parameter : undefined;
}
