import { setImmediate as nextTurn } from 'node:timers/promises';
import { scanReadiness, type ScanOptions } from '../../shared/engine/readiness/scan.ts';
import { Clock } from '../../shared/model/clock.ts';
import type { KubernetesApi, KubernetesRequest, KubernetesResponse } from '../../shared/model/kubernetes.ts';
import { readinessSchema, type Readiness } from '../../shared/model/readiness.ts';

export const QUIET_METRICS =
  'apiserver_request_total{code="200",group="",resource="pods",verb="LIST",version="v1"} 4\n';

export function optionsOf(changes: Partial<ScanOptions> = {}): ScanOptions {
  const { signal } = new AbortController();
  return {
    to: '1.35',
    drains: true,
    objects: [],
    waived: [],
    clock: new Clock(),
    signal,
    mask: (text) => text,
    ...changes,
  };
}

/** Each finding's severity, by its name. With `pattern`, only those whose names match. */
export function severities({ findings }: Readiness, pattern: RegExp = /./) {
  return Object.fromEntries(
    findings.filter(({ name }) => pattern.test(name)).map(({ name, severity }) => [name, severity]),
  );
}

export function findingNamed({ findings }: Readiness, name: string) {
  return findings.find((finding) => finding.name === name);
}

export function refusal(status: number, message: string): KubernetesResponse {
  return { status, text: JSON.stringify({ kind: 'Status', message, code: status }) };
}

/** Serves lists from memory, by the last segment of their path. One that it is not given is empty. */
export class FakeApi implements KubernetesApi {
  version = 'v1.31.4';
  metrics = QUIET_METRICS;
  /** Responds in place of the server, unless it returns undefined. */
  intercept: (
    resource: string,
    request: KubernetesRequest,
  ) => KubernetesResponse | Promise<never> | undefined = () => undefined;
  readonly requests: KubernetesRequest[] = [];
  readonly lists: Record<string, object[]>;
  mostAtOnce = 0;
  #open = 0;

  constructor(lists: Record<string, object[]> = {}) {
    this.lists = lists;
  }

  get paths() {
    return this.requests.map(({ path }) => path.join('/'));
  }

  async scan(changes: Partial<ScanOptions> = {}) {
    return readinessSchema.parse(await scanReadiness(this, optionsOf({ to: '1.32', ...changes })));
  }

  async read(request: KubernetesRequest): Promise<KubernetesResponse> {
    this.requests.push(request);
    this.mostAtOnce = Math.max(this.mostAtOnce, (this.#open += 1));
    await nextTurn();
    this.#open -= 1;
    const resource = request.path.at(-1)!;
    return this.intercept(resource, request) ?? { status: 200, text: this.#body(resource, request) };
  }

  #body(resource: string, { query = {} }: KubernetesRequest) {
    if (resource === 'version') return JSON.stringify({ gitVersion: this.version });
    if (resource === 'metrics') return this.metrics;
    const all = this.lists[resource] ?? [];
    const start = Number(query.continue ?? 0);
    const end = start + Number(query.limit);
    return JSON.stringify({
      metadata: end < all.length ? { continue: String(end) } : {},
      items: all.slice(start, end),
    });
  }
}
