import * as z from 'zod';
import { ApiClient, type ApiRequest } from '../../../sdk/api-client.ts';
import { TransientError, type Context } from '../../../sdk/core.ts';
import { ifFound } from '../../../sdk/rejections.ts';
import type { Ocean } from '../types.ts';
import { envelopeSchema, readError, withoutUserData } from './envelope.ts';
import { clusterSchema, instanceSchema, listedClusterSchema, rollSchema } from './responses.ts';
import type { Cluster, Instance, ListedCluster, Roll } from './responses.ts';

type Caller = Pick<Context<Ocean>, 'connection' | 'signal' | 'clock' | 'state' | 'saveState'>;

const RATE_WINDOW_SECONDS = 60;
const identified = z.object({ id: z.string() });
const logSchema = z.array(z.object({ message: z.string(), severity: z.string() }));

/** Every call that Slipway makes to Spot. */
export class OceanApi {
  readonly #caller: Caller;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  clusters(): Promise<ListedCluster[]> {
    return this.#call({ method: 'GET', path: [] }, z.array(listedClusterSchema));
  }

  /** Returns undefined if Spot says that it has no such cluster. A response with no items does not say so. */
  cluster(id: string): Promise<Cluster | undefined> {
    return ifFound(this.#call({ method: 'GET', path: [id] }, first(clusterSchema)));
  }

  /** Returns the new cluster's id. */
  async create(cluster: object): Promise<string> {
    return (await this.#call({ method: 'POST', path: [], body: { cluster } }, first(identified))).id;
  }

  /** Returns the updated cluster, if the response has it. */
  update(id: string, cluster: object, autoApplyTags: boolean = false): Promise<Cluster | undefined> {
    const query = { autoApplyTags: autoApplyTags ? 'true' : undefined };
    return this.#call({ method: 'PUT', path: [id], query, body: { cluster } }, firstIfAny(clusterSchema));
  }

  async delete(id: string): Promise<void> {
    await this.#call({ method: 'DELETE', path: [id] }, z.unknown());
  }

  instances(id: string): Promise<Instance[]> {
    return this.#call({ method: 'GET', path: [id, 'containerInstances'] }, z.array(instanceSchema));
  }

  rolls(id: string): Promise<Roll[]> {
    return this.#call({ method: 'GET', path: [id, 'roll'] }, z.array(rollSchema));
  }

  /** Throws a `Refusal` for a roll that Spot does not know. */
  roll(id: string, rollId: string): Promise<Roll> {
    const path = [id, 'roll', rollId];
    return this.#call({ method: 'GET', path, isRefusalDefinite: true }, first(rollSchema));
  }

  /** Returns the roll, if the response has it. */
  startRoll(id: string, roll: object): Promise<{ id: string } | undefined> {
    return this.#call({ method: 'POST', path: [id, 'roll'], body: { roll } }, firstIfAny(identified));
  }

  async stopRoll(id: string, rollId: string): Promise<void> {
    const body = { roll: { status: 'STOPPED' } };
    await this.#call({ method: 'PUT', path: [id, 'roll', rollId], body }, z.unknown());
  }

  /** The errors in the cluster's log since an instant, newest first. */
  async errorsSince(id: string, instant: number): Promise<string[]> {
    const query = { fromDate: String(instant), toDate: String(this.#caller.clock.now()), severity: 'ERROR' };
    const entries = await this.#call({ method: 'GET', path: [id, 'log'], query }, logSchema);
    return entries.map(({ message }) => message);
  }

  /** `items` parses the list of items in the response. */
  async #call<T>(request: ApiRequest, items: z.ZodType<T>): Promise<T> {
    const { endpoint, token, account } = this.#caller.connection;
    const route = routeOf(request);
    this.#assertWithinLimit(route);
    return new ApiClient({
      vendor: 'Spot',
      endpoint,
      basePath: ['ocean', 'aws', 'ecs', 'cluster'],
      headers: { authorization: `Bearer ${token}` },
      credentials: `token for account ${account}`,
      signal: this.#caller.signal,
      envelope: envelopeSchema,
      readError: (body) => readError(body, request),
      mask: (text) => withoutUserData(text, request.body),
      onResponse: ({ headers }) => this.#saveLimit(route, headers),
    }).call({ ...request, query: { ...request.query, accountId: account } }, items);
  }

  /** Spot limits the calls to each route. A call beyond the limit prolongs the block, for the whole organisation. */
  #assertWithinLimit(route: string): void {
    const { state, clock } = this.#caller;
    const retryAfterSeconds = Math.ceil(clock.secondsUntil(state.spentUntil?.[route] ?? 0));
    if (retryAfterSeconds <= 0) return;
    const message = `Spot's rate limit allows no more such calls for ${retryAfterSeconds} s.`;
    throw new TransientError(message, { retryAfterSeconds, hadNoEffect: true });
  }

  async #saveLimit(route: string, headers: Record<string, unknown>): Promise<void> {
    const seconds = Number(headers['x-ratelimit-reset']);
    if (headers['x-ratelimit-remaining'] !== '0' || !(seconds > 0)) return;
    const until = this.#caller.clock.after(Math.min(seconds, RATE_WINDOW_SECONDS));
    await this.#caller.saveState({ spentUntil: { ...this.#caller.state.spentUntil, [route]: until } });
  }
}

/** In a path, ids alternate with fixed words. */
function routeOf({ method, path }: ApiRequest): string {
  return `${method} /${path.map((segment, index) => (index % 2 === 0 ? '{id}' : segment)).join('/')}`;
}

function first<Item>(item: z.ZodType<Item>): z.ZodType<Item> {
  return z.tuple([item], z.unknown()).transform((items) => items[0]);
}

function firstIfAny<Item>(item: z.ZodType<Item>): z.ZodType<Item | undefined> {
  return first(item).optional().catch(undefined);
}
