import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type * as z from 'zod';
import type { Attribution } from '../../shared/model/attribution.ts';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { ROUTES, type Page, type Route } from '../../shared/model/routes.ts';
import type { Endpoint, FindEndpoint } from './endpoint.ts';
import { findScopePath } from './scopes.ts';
import { causeOf, errorOfResponse, GatewayRefusal, notSlipway, open, readResponse } from './transport.ts';

type Callable = Pick<Route, 'method' | 'path' | 'response'> & Partial<Pick<Route, 'query'>>;

/** `/v1/clusters/{name}` gives `{ name: string }`. */
export type ParametersIn<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & ParametersIn<Rest>
  : unknown;

type Input<Target extends Callable> = ParametersIn<Target['path']> & {
  readonly query?: Partial<z.output<Target['query']>>;
  readonly body?: unknown;
  readonly idempotencyKey?: string;
};

type ItemOf<Target extends Callable> = z.output<Target['response']> extends Page<infer Item> ? Item : never;

type Listing = Callable & { response: z.ZodType<Page<unknown>> };

interface LooseInput {
  readonly idempotencyKey?: string;
  readonly [parameter: string]: unknown;
  readonly query?: Record<string, string | number | boolean | undefined>;
}

const RETRY_DELAYS_MS = [200, 600, 1500];
/** While the service says that it is still at work, the request is repeated at this pace, for this long. */
const STILL_AT_WORK = { pauseMs: 2000, limitMs: 10 * 60_000 };
const PAGE_SIZE = 100;

/** How many requests one command has in flight, however many clusters it handles. */
const CONCURRENT_REQUESTS = 8;

/** Each controls a check that an older service does not make, so it can be dropped without changing the request. */
const NEWER_PARAMETERS = new Map<object, string>([
  [ROUTES.retry, 'operation'],
  [ROUTES.setConnection, 'force'],
]);

export function concurrently<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result> | Result,
): Promise<Result[]> {
  return pLimit(CONCURRENT_REQUESTS).map(items, work);
}

/** A typed client for the routes that the API declares: `api.call(ROUTES.getCluster, { name })`. */
export class Api {
  readonly findEndpoint: FindEndpoint;
  #scopePath: Promise<string | undefined> | undefined;
  /** The routes that the gateway has refused outside the caller's scope. */
  readonly #scoped = new Set<Callable>();

  /** Told why a request is taking long. */
  readonly onWait: ((reason: string) => void) | undefined;

  /** Sent with every request whose route records it. */
  readonly #attribution: Attribution;

  constructor(findEndpoint: FindEndpoint, onWait?: (reason: string) => void, attribution: Attribution = {}) {
    this.#attribution = attribution;
    this.onWait = onWait;
    this.findEndpoint = findEndpoint;
  }

  async call<Target extends Callable>(
    route: Target,
    input: Input<Target>,
  ): Promise<z.output<Target['response']>> {
    const given = this.#attributed(route, input as LooseInput);
    const result = await this.#send(route, given).catch((error: unknown) => {
      const parameter = unknownParameter(route, error);
      if (parameter === undefined) throw error;
      return this.#send(route, { ...given, query: { ...given.query, [parameter]: undefined } });
    });
    return result as z.output<Target['response']>;
  }

  /** Every item of a paged list. */
  async list<Target extends Listing>(route: Target, input: Input<Target>): Promise<ItemOf<Target>[]> {
    const items: ItemOf<Target>[] = [];
    for await (const item of this.each(route, input)) items.push(item);
    return items;
  }

  /** The same, fetching each page when it is reached. */
  async *each<Target extends Listing>(route: Target, input: Input<Target>): AsyncGenerator<ItemOf<Target>> {
    const given = input as LooseInput;
    const limit = given.query?.limit ?? (route.query?.shape.limit ? PAGE_SIZE : undefined);
    let cursor = given.query?.cursor;
    do {
      const query = { ...given.query, limit, cursor };
      const page = (await this.#send(route, { ...given, query })) as Page<ItemOf<Target>>;
      yield* page.items;
      cursor = page.next;
    } while (cursor !== undefined);
  }

  #attributed(route: Callable, input: LooseInput): LooseInput {
    if (!route.query?.shape.on_behalf_of) return input;
    const { message, onBehalfOf } = this.#attribution;
    return { ...input, query: { message, on_behalf_of: onBehalfOf, ...input.query } };
  }

  /** A caller may hold some grants with a scope and some without, so each route is first tried without. */
  async #send(route: Callable, input: LooseInput): Promise<unknown> {
    if (this.#scoped.has(route)) return this.#sendBelow((await this.#scopePath) ?? '', route, input);
    try {
      return await this.#sendBelow('', route, input);
    } catch (error) {
      if (!(error instanceof GatewayRefusal)) throw error;
      const { url } = await this.findEndpoint();
      this.#scopePath ??= findScopePath(url, async (path) =>
        ROUTES.listScopes.response.parse(await this.#sendBelow(path, ROUTES.listScopes, {})),
      );
      const path = await this.#scopePath.catch((failure: unknown) => {
        this.#scopePath = undefined;
        throw failure;
      });
      if (path === undefined) {
        // The credentials may only have expired, and a dashboard outlives that.
        this.#scopePath = undefined;
        throw error;
      }
      this.#scoped.add(route);
      return this.#sendBelow(path, route, input);
    }
  }

  async #sendBelow(path: string, route: Callable, input: LooseInput): Promise<unknown> {
    const body = input.body === undefined ? undefined : JSON.stringify(input.body);
    const headers: Record<string, string> = { accept: 'application/json' };
    if (body !== undefined) headers['content-type'] = 'application/json';
    // One key for all attempts, so that a change whose response was lost is not made twice.
    if (route.method !== 'GET') headers['idempotency-key'] = input.idempotencyKey ?? crypto.randomUUID();

    return this.retrying(async (endpoint) => {
      const request = { method: route.method, url: urlOf(endpoint, path, route, input), headers, body };
      const authorized = { ...request, headers: await endpoint.authorize(request) };
      const response = await open(authorized)
        .then(readResponse)
        .catch((error: unknown) => {
          throw new TransientError(
            `Slipway at ${endpoint.url} cannot be reached (${causeOf(error)}). ${endpoint.advice}`,
          );
        });
      if (response.status >= 300) throw errorOfResponse(request, response);

      const result = route.response.safeParse(response.body);
      if (!result.success) throw notSlipway(request.url, 'something that this command does not understand');
      return result.data;
    });
  }

  /** Makes a few more attempts after a failure that may be temporary. No response can lengthen the pauses. */
  async retrying<Result>(send: (endpoint: Endpoint) => Promise<Result>): Promise<Result> {
    const startedAt = Date.now();
    for (let failures = 0; ;) {
      const endpoint = await this.findEndpoint();
      try {
        return await send(endpoint);
      } catch (error) {
        if (!(error instanceof TransientError)) throw error;
        const isAtWork =
          error.retryAfterSeconds !== undefined && Date.now() - startedAt < STILL_AT_WORK.limitMs;
        const delay = isAtWork ? STILL_AT_WORK.pauseMs : RETRY_DELAYS_MS[failures++];
        if (delay === undefined) throw error;
        if (isAtWork) this.onWait?.(error.message);
        await sleep(delay);
      }
    }
  }
}

/** Returns the query parameter to leave out, if the service refused the request only for not knowing it. */
function unknownParameter(route: object, error: unknown): string | undefined {
  const parameter = NEWER_PARAMETERS.get(route);
  const [violation, ...others] = error instanceof SlipwayError ? (error.details.violations ?? []) : [];
  const isUnknown = violation?.path[0] === parameter && violation?.message.startsWith('unknown key');
  return isUnknown && others.length === 0 ? parameter : undefined;
}

/** An empty segment, or one of dots, would lead to another route. */
function segmentOf(name: string, value: unknown): string {
  if (typeof value === 'string' && !/^\.{0,2}$/.test(value)) return encodeURIComponent(value);
  throw new SlipwayError('invalid', `The ${name} in a request cannot be ${JSON.stringify(value)}.`);
}

function urlOf(endpoint: Endpoint, below: string, route: Callable, input: LooseInput): URL {
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => segmentOf(name, input[name]));
  const url = new URL(endpoint.url.replace(/\/+$/, '') + below + path);
  // Not URLSearchParams: it spells a space as `+`, and a signature needs `%20`.
  url.search = Object.entries(input.query ?? {})
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`))
    .join('&');
  return url;
}
