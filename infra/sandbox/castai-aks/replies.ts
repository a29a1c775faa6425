/** Each simulated service refuses in its own shape. */
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { Rejection, type Handler, type Reply, type VendorRequest } from '../http-vendor.ts';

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
