/** Each simulated service refuses in its own shape. */
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { sameJson, valueAt, type Path } from '../../../sdk/core.ts';
import {
  Rejection,
  type Handler,
  type Reply,
  type VendorRequest,
} from '../../../sdk/simulator/http-vendor.ts';

export type Routes = Record<string, Handler>;

export function reply(body: unknown = {}, status: number = 200): Reply {
  return { status, body };
}

export const NO_CONTENT: Reply = { status: 204, body: '' };

export function castaiError(
  status: number,
  message: string,
  field?: string,
  description?: string,
): Rejection {
  return new Rejection({ status, body: { message, fieldViolations: field ? [{ field, description }] : [] } });
}

export function azureError(status: number, code: string, message: string): Rejection {
  return new Rejection({ status, body: { error: { code, message } } });
}

export function kubeError(status: number, message: string): Rejection {
  return new Rejection({ status, body: { kind: 'Status', status: 'Failure', code: status, message } });
}

export function bodyOf<T>(request: VendorRequest, schema: z.ZodType<T>): T {
  const result = schema.safeParse(request.body);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw castaiError(400, 'Bad Request', issue?.path.join('.') || 'body', issue?.message);
}

/**
 * The body of an update. The real API has more members than the simulator's schemas, so whatever `held` already
 * has may come back unchanged. That does not go for its `readOnly` members.
 */
export function updateOf(
  request: VendorRequest,
  schema: z.ZodType,
  held: Document,
  readOnly: string[] = [],
): Document {
  const body = bodyOf(request, documentSchema);
  const isHeld = (path: Path): boolean =>
    !readOnly.includes(path.join('.')) &&
    placesLike(held, path).some((value) => value !== undefined && sameJson(value, valueAt(body, path)));
  for (const issue of schema.safeParse(body).error?.issues ?? []) {
    const path = issue.path as Path;
    const faulty = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...path, key]) : [path];
    const fault = faulty.find((place) => !isHeld(place));
    if (fault) throw castaiError(400, 'Bad Request', fault.join('.'), issue.message);
  }
  return body;
}

/** The values at a path, with any position in a list standing for all of them. */
function placesLike(value: unknown, [key, ...deeper]: Path): unknown[] {
  if (key === undefined) return [value];
  const children: unknown[] = Array.isArray(value) ? value : [valueAt(value, [key])];
  return children.flatMap((child) => placesLike(child, deeper));
}

/** The same routes, each behind `admit` and below `prefix`. */
export function mounted(prefix: string, admit: (request: VendorRequest) => void, routes: Routes): Routes {
  const entries = Object.entries(routes).map(([route, handle]): [string, Handler] => [
    route.replace(' ', ` ${prefix}`),
    (request, ...placeholders) => {
      admit(request);
      return handle(request, ...placeholders);
    },
  ]);
  return Object.fromEntries(entries);
}

export function newSecret(label: string): string {
  return `sandbox-${label}-${randomBytes(16).toString('hex')}`;
}

export const documentSchema = z.record(z.string(), z.unknown());
export type Document = z.infer<typeof documentSchema>;
