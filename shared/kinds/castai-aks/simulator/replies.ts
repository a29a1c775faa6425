/** What the simulated services share: reading requests, and responses and errors in each one's own shape. */
import * as z from 'zod';
import { sameJson, valueAt, type Path } from '../../../sdk/core.ts';
import {
  parseRequest,
  Rejection,
  type Handler,
  type Reply,
  type Routes,
  type VendorRequest,
} from '../../../sdk/simulator/index.ts';
import { documentSchema, type Document } from './world.ts';

export function reply(body: unknown = {}, status: number = 200): Reply {
  return { status, body };
}

export const NO_CONTENT: Reply = { status: 204, body: '' };

export function castaiError(status: number, message: string, fieldViolations: object[] = []): Rejection {
  return new Rejection({ status, body: { message, fieldViolations } });
}

export function badField(field: string, description: string | undefined): Rejection {
  return castaiError(400, 'Bad Request', [{ field, description }]);
}

export function azureError(status: number, code: string, message: string): Rejection {
  return new Rejection({ status, body: { error: { code, message } } });
}

export function kubeError(status: number, message: string): Rejection {
  return new Rejection({ status, body: { kind: 'Status', status: 'Failure', code: status, message } });
}

export function bodyOf<T>({ body }: Pick<VendorRequest, 'body'>, schema: z.ZodType<T>): T {
  return parseRequest(schema, body, ([first]) => badField(first?.field || 'body', first?.message).reply);
}

/** These fields of the body. Any others are ignored. */
export function fieldsOf<Shape extends z.ZodRawShape>(
  request: VendorRequest,
  shape: Shape,
): z.infer<z.ZodObject<Shape>> {
  return bodyOf(request, z.object(shape));
}

/**
 * The body of an update. The real API has more fields than the simulator's schemas, so a field that the schema
 * rejects is still accepted if it repeats what is `stored`, unless it is `readOnly`.
 */
export function updateOf(
  request: VendorRequest,
  schema: z.ZodType,
  stored: Document,
  readOnly: string[] = [],
): Document {
  const body = bodyOf(request, documentSchema);
  const isUnchanged = (path: Path): boolean =>
    !readOnly.includes(path.join('.')) &&
    valuesAt(stored, path).some((value) => value !== undefined && sameJson(value, valueAt(body, path)));
  for (const issue of schema.safeParse(body).error?.issues ?? []) {
    const path = issue.path as Path;
    const invalid = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...path, key]) : [path];
    const changed = invalid.find((each) => !isUnchanged(each));
    if (changed) throw badField(changed.join('.'), issue.message);
  }
  return body;
}

/** The values at a path, with any position in a list standing for all of them. */
function valuesAt(value: unknown, [key, ...deeper]: Path): unknown[] {
  if (key === undefined) return [value];
  const children: unknown[] = Array.isArray(value) ? value : [valueAt(value, [key])];
  return children.flatMap((child) => valuesAt(child, deeper));
}

/** A route that is handed the record that its first placeholder names. If it returns nothing, the reply is `{}`. */
export type HandlerOn<T> = (request: VendorRequest, record: T, ...placeholders: string[]) => Reply | void;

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
