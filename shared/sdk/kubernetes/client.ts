import * as z from 'zod';
import type { KubernetesApi, KubernetesRequest, KubernetesResponse } from '../../model/kubernetes.ts';
import { accepted, ApiClient, type ApiOptions, type ApiRequest, type VendorError } from '../api-client.ts';
import { sendHttp, urlOf } from '../http.ts';
import { maybeText, nullableList } from '../response-fields.ts';
import type { KubeAccess } from './kubeconfig.ts';

/** The path of the core API's namespaces. A Secret is at `[...NAMESPACES, namespace, 'secrets', name]`. */
export const NAMESPACES = ['api', 'v1', 'namespaces'] as const;

const statusSchema = z.object({ kind: z.literal('Status'), message: maybeText });

const ACCEPT: Record<NonNullable<KubernetesRequest['form']>, string> = {
  json: 'application/json',
  metadata: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json',
  text: 'text/plain',
};

export class KubernetesClient extends ApiClient implements KubernetesApi {
  readonly #options: ApiOptions;

  constructor({ server, token, ca, cert, key }: KubeAccess, signal: AbortSignal) {
    const options: ApiOptions = {
      vendor: 'Kubernetes',
      endpoint: server,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      tls: { ca: decode(ca), cert: decode(cert), key: decode(key) },
      signal,
      readError,
      isRefusalDefinite: true,
    };
    super(options);
    this.#options = options;
  }

  async read({ path, query, form = 'json' }: KubernetesRequest): Promise<KubernetesResponse> {
    const { vendor, endpoint, signal, tls } = this.#options;
    const headers = { ...this.#options.headers, accept: ACCEPT[form], 'accept-encoding': 'gzip' };
    return sendHttp({ vendor, method: 'GET', url: urlOf(endpoint, path, query), headers, signal, tls });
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
