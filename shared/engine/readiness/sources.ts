/** Sends a scan's requests, a few at a time, and keeps the list of what could not be read. */
import pLimit from 'p-limit';
import type * as z from 'zod';
import { SlipwayError } from '../../model/errors.ts';
import type { KubernetesApi, KubernetesRequest, KubernetesResponse } from '../../model/kubernetes.ts';
import type { Readiness } from '../../model/readiness.ts';
import { KubernetesRefusal, listAll } from '../../sdk/kubernetes/reading.ts';
import { groupBy } from './rule.ts';

/** A kind may carry every request over one SSH connection. */
const REQUESTS_AT_ONCE = 4;
/** Each may have waited out a timeout, so the API is then left alone. */
const FAILURES_IN_A_ROW = 3;
const OUT_OF_TIME = 'The scan ran out of time.';

type Read<T> = (api: KubernetesApi) => Promise<T>;

export interface ListOptions extends Omit<KubernetesRequest, 'path'> {
  readonly pageSize?: number;
}

/** The scan gave up on a request, for a reason that holds for all that are left. */
class Abandoned extends SlipwayError {
  constructor(reason: string) {
    super('unavailable', reason);
  }
}

export class Sources {
  readonly #api: KubernetesApi;
  readonly #signal: AbortSignal;
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  readonly #limited: KubernetesApi = { read: (request) => this.#limit(() => this.#send(request)) };
  readonly #unread = new Map<string, string>();
  #failures = 0;
  #stopReason: string | undefined;
  #isReachable = true;

  constructor(api: KubernetesApi, signal: AbortSignal) {
    this.#api = api;
    this.#signal = signal;
  }

  /** False once `probe` has found that nothing can be read. */
  get isReachable(): boolean {
    return this.#isReachable;
  }

  /** Like `read`, for the first request. Any failure but a missing grant would be that of every other request too. */
  async probe<T>(source: string, read: Read<T>): Promise<T | undefined> {
    try {
      return await read(this.#limited);
    } catch (error) {
      if (!(error instanceof SlipwayError)) throw error;
      this.#isReachable = error instanceof KubernetesRefusal && error.isOwn && error.status === 403;
      this.skip(this.#isReachable ? source : 'the Kubernetes API', error.message);
      return undefined;
    }
  }

  /** Returns undefined, and notes the source as not checked, if it cannot be read. */
  async read<T>(source: string, read: Read<T>): Promise<T | undefined> {
    try {
      return await read(this.#limited);
    } catch (error) {
      if (!(error instanceof SlipwayError)) throw error;
      this.skip(source, error.message);
      return undefined;
    }
  }

  /** Lists a resource in every namespace. `path` is such as `apis/apps/v1/deployments`. */
  list<T>(path: string, item: z.ZodType<T>, options: ListOptions = {}): Promise<T[] | undefined> {
    const { pageSize, ...request } = options;
    const source = path.slice(path.lastIndexOf('/') + 1);
    return this.read(source, (api) => listAll(api, { ...request, path: path.split('/') }, item, pageSize));
  }

  skip(source: string, reason: string): void {
    this.#unread.set(source, reason);
  }

  /** Sources that failed for the same reason share an entry. */
  notChecked(): Readiness['notChecked'] {
    const byReason = groupBy([...this.#unread.keys()].sort(), (source) => this.#unread.get(source) ?? '');
    return [...byReason].map(([reason, sources]) => ({ source: sources.join(', '), reason }));
  }

  async #send(request: KubernetesRequest): Promise<KubernetesResponse> {
    if (this.#signal.aborted) throw new Abandoned(OUT_OF_TIME);
    if (this.#stopReason !== undefined) throw new Abandoned(this.#stopReason);
    try {
      const response = await unlessAborted(this.#api.read(request), this.#signal);
      this.#failures = 0;
      return response;
    } catch (error) {
      if (this.#signal.aborted) throw new Abandoned(OUT_OF_TIME);
      if (error instanceof SlipwayError && (this.#failures += 1) >= FAILURES_IN_A_ROW) {
        this.#stopReason ??= `The scan stopped after ${FAILURES_IN_A_ROW} requests in a row had failed. ${error.message}`;
      }
      throw error;
    }
  }
}

/** The API may be bound to a later signal than the scan is. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abandon = (): void => reject(new Abandoned(OUT_OF_TIME));
    if (signal.aborted) abandon();
    signal.addEventListener('abort', abandon);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abandon));
  });
}
