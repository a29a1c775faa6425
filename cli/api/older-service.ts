/** Compatibility with a service of an earlier release. */
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';

/** Each controls a check that an older service does not make, so it can be dropped without changing the request. */
const NEWER_PARAMETERS = new Map<object, string>([
  [ROUTES.retry, 'operation'],
  [ROUTES.setConnection, 'force'],
]);

/** Returns the query parameter to leave out, if the service refused the request only for not knowing it. */
export function unknownParameter(route: object, error: unknown): string | undefined {
  const parameter = NEWER_PARAMETERS.get(route);
  const [violation, ...others] = error instanceof SlipwayError ? (error.details.violations ?? []) : [];
  const isUnknown = violation?.path[0] === parameter && violation?.message.startsWith('unknown key');
  return isUnknown && others.length === 0 ? parameter : undefined;
}
