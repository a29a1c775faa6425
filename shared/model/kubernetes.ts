/** Read access to a cluster's Kubernetes API, however its kind reaches it. */

export interface KubernetesRequest {
  /** Each segment is escaped. */
  readonly path: readonly string[];
  readonly query?: Record<string, string | undefined>;
  /**
   * With `metadata`, a list's items need hold nothing else. Whole objects are a correct response too.
   * @default 'json'
   */
  readonly form?: 'json' | 'metadata' | 'text';
}

export interface KubernetesResponse {
  readonly status: number;
  readonly text: string;
}

export interface KubernetesApi {
  /** Sends one GET. It throws a `SlipwayError` if there is no response, and may throw one for a 408, 429 or 5xx. */
  read(request: KubernetesRequest): Promise<KubernetesResponse>;
}

/** A Kubernetes object that a spec holds. */
export interface SpecObject {
  /** Where it is in the spec, such as `manifests[2]`. */
  readonly path: string;
  readonly object: unknown;
}
