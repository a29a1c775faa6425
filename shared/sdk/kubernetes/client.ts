import * as z from 'zod';
import { accepted, ApiClient, type ApiRequest, type VendorError } from '../api-client.ts';
import { maybeText, nullableList } from '../response-fields.ts';
import type { KubeAccess } from './kubeconfig.ts';

/** The path of the core API's namespaces. A Secret is at `[...NAMESPACES, namespace, 'secrets', name]`. */
export const NAMESPACES = ['api', 'v1', 'namespaces'] as const;

const statusSchema = z.object({ kind: z.literal('Status'), message: maybeText });

export class KubernetesClient extends ApiClient {
  constructor({ server, token, ca, cert, key }: KubeAccess, signal: AbortSignal) {
    super({
      vendor: 'Kubernetes',
      endpoint: server,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      tls: { ca: decode(ca), cert: decode(cert), key: decode(key) },
      signal,
      readError,
      isRefusalDefinite: true,
    });
  }

  async list<T>(path: readonly string[], item: z.ZodType<T>, query?: ApiRequest['query']): Promise<T[]> {
    return (await this.get(path, z.object({ items: nullableList(item) }), query)).items;
  }

  /** Applies a JSON merge patch, in which null removes a member. */
  async patch(path: readonly string[], body: object): Promise<void> {
    const headers = { 'content-type': 'application/merge-patch+json' };
    await this.call({ method: 'PATCH', path, headers, body }, accepted);
  }
}

function readError(body: unknown, status: number): VendorError | undefined {
  const message = statusSchema.safeParse(body).data?.message;
  if (message === undefined) return undefined;
  // For a missing route, Kubernetes says that it "could not find the requested resource".
  const isNotFound = status === 404 && message.endsWith('" not found');
  return { message, isNotFound, isInconclusive: status === 404 };
}

function decode(base64: string | undefined): Buffer | undefined {
  return base64 ? Buffer.from(base64, 'base64') : undefined;
}
