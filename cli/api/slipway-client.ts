import { SlipwayError } from '../../shared/model/errors.ts';
import { isOpen, type Operation } from '../../shared/model/operation.ts';
import type { Plan } from '../../shared/model/plan.ts';
import { ROUTES, type Route } from '../../shared/model/routes.ts';
import type { Api } from './client.ts';
import { isMoving, pollUntilInactive, unlessAborted } from './polling.ts';
import { queryToRun, requestPreview } from './previews.ts';
import type {
  Arguments,
  ItemOf,
  KindFlags,
  ListName,
  Manifest,
  ManifestOf,
  Query,
  Repeatable,
  RouteMethods,
} from './types.ts';

export type PlanOptions = Query<'plan'> & KindFlags;

export type ApplyOptions = Omit<Query<'apply'>, 'digest' | 'generation' | 'type' | 'supersedes'> &
  KindFlags &
  Repeatable & {
    /** Run this plan or nothing. Give the same flags that it was made with. */
    plan?: Plan;
  };

export interface WaitOptions {
  /** Stops waiting, and throws the signal's reason. The operation goes on. */
  readonly signal?: AbortSignal;
  /** Called after each poll. `warning` says why the operation may be out of date. */
  readonly onProgress?: (operation: Operation, warning?: string) => void;
  /**
   * Return an operation that waits for an approval or a window, instead of waiting with it.
   * @default false
   */
  readonly returnIfWaiting?: boolean;
}

/** An operation ended, and did not succeed. Its `status` and `errorCode` say how. */
export class OperationError extends Error {
  override readonly name: string = 'OperationError';
  readonly operation: Operation;

  constructor(operation: Operation) {
    const { id, type, cluster, status, error = '' } = operation;
    super(`Operation ${id}, the ${type} of ${cluster}, ended as ${status}. ${error}`.trim());
    this.operation = operation;
  }
}

type LooseRequest = KindFlags & Repeatable & { query?: object };

/** `Own` is the union of the manifests of your own kinds. */
export class SlipwayClient<Own extends ManifestOf = never> {
  /** A method for each route, named as its `operationId` in OpenAPI. */
  readonly api: RouteMethods<Own>;
  readonly #api: Api;

  constructor(api: Api) {
    this.#api = api;
    const methods = Object.entries<Route>(ROUTES).map(([name, route]) => [
      name,
      (request: LooseRequest = {}) => api.call(route, withKindFlags(request)),
    ]);
    this.api = Object.fromEntries(methods) as RouteMethods<Own>;
  }

  /** Every item of a list. Each page is fetched when it is reached. */
  each<Name extends ListName>(name: Name, ...[request]: Arguments<Name>): AsyncIterable<ItemOf<Name>> {
    return this.#api.each(ROUTES[name] as never, (request ?? {}) as never) as AsyncIterable<ItemOf<Name>>;
  }

  /** Every item of a list, at once. */
  list<Name extends ListName>(name: Name, ...[request]: Arguments<Name>): Promise<ItemOf<Name>[]> {
    return this.#api.list(ROUTES[name] as never, (request ?? {}) as never) as Promise<ItemOf<Name>[]>;
  }

  /** What applying the manifest would do. It changes nothing. */
  plan(manifest: Manifest | Own, { kindFlags, ...query }: PlanOptions = {}): Promise<Plan> {
    const request = withKindFlags({ name: manifest.name, query, kindFlags, body: manifest });
    return requestPreview(this.#api, 'plan', () => this.#api.call(ROUTES.plan, request));
  }

  /** Starts the operation, and returns it. `wait` gives its outcome. */
  async apply(manifest: Manifest | Own, options: ApplyOptions = {}): Promise<Operation> {
    const { plan, kindFlags, idempotencyKey, ...flags } = options;
    if (plan?.refusal !== undefined) throw new SlipwayError('refused', plan.refusal);
    const query = { ...flags, ...(plan && queryToRun(plan)) };
    const request = { name: manifest.name, query, kindFlags, idempotencyKey, body: manifest };
    return this.#api.call(ROUTES.apply, withKindFlags(request));
  }

  /** Returns the operation once it has succeeded. Throws an `OperationError` if it ends in any other way. */
  async wait(operation: Pick<Operation, 'id'> | string, options: WaitOptions = {}): Promise<Operation> {
    const { signal, onProgress, returnIfWaiting = false } = options;
    const id = typeof operation === 'string' ? operation : operation.id;
    const refresh = (): Promise<Operation> => this.#api.call(ROUTES.getOperation, { id });
    const last = await pollUntilInactive(
      await unlessAborted(refresh, signal),
      {
        isActive: (each) => (returnIfWaiting ? isMoving(each) : isOpen(each)),
        refresh,
        show: (each, warning) => onProgress?.(each, warning),
        resumeAdvice: () => `Operation ${id} goes on whenever the service runs.`,
      },
      signal,
    );
    if (last.status === 'succeeded' || last.status === 'waiting') return last;
    throw new OperationError(last);
  }
}

function withKindFlags<Given extends LooseRequest>(request: Given): Given & { query: Record<string, never> } {
  const lists = Object.entries(request.kindFlags ?? {}).filter(([, values]) => values.length > 0);
  const flags = Object.fromEntries(lists.map(([name, values]) => [name, values.join(',')]));
  return { ...request, query: { ...request.query, ...flags } as Record<string, never> };
}
