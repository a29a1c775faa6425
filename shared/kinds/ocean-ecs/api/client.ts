import * as z from 'zod';
import { ApiClient, type ApiRequest } from '../../../sdk/api-client.ts';
import { ifFound } from '../../../sdk/rejections.ts';
import { readError, withoutUserData } from './errors.ts';
import { assertWithinLimit, saveLimit, type Caller } from './rate-limit.ts';
import {
  clusterSchema,
  envelopeSchema,
  instanceSchema,
  listedClusterSchema,
  rollSchema,
} from './responses.ts';
import type { Cluster, Instance, ListedCluster, Roll } from './responses.ts';

export interface RollRequest {
  readonly comment: string;
  readonly batchSizePercentage: number;
  readonly batchMinHealthyPercentage: number | undefined;
}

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
    return this.#call(
      { method: 'GET', path: [id, 'roll', rollId], isRefusalDefinite: true },
      first(rollSchema),
    );
  }

  /** Returns the roll's id, if the response has it. */
  async startRoll(id: string, roll: RollRequest): Promise<string | undefined> {
    return (await this.#call({ method: 'POST', path: [id, 'roll'], body: { roll } }, firstIfAny(identified)))
      ?.id;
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
    const caller = this.#caller;
    const { endpoint, token, account } = caller.connection;
    assertWithinLimit(caller, request);
    return new ApiClient({
      vendor: 'Spot',
      endpoint,
      basePath: ['ocean', 'aws', 'ecs', 'cluster'],
      headers: { authorization: `Bearer ${token}` },
      credentials: `token for account ${account}`,
      signal: caller.signal,
      envelope: envelopeSchema,
      readError: (body) => readError(body, request),
      mask: (text) => withoutUserData(text, request.body),
      onResponse: (response) => saveLimit(caller, request, response),
    }).call({ ...request, query: { ...request.query, accountId: account } }, items);
  }
}

function first<Item>(item: z.ZodType<Item>): z.ZodType<Item> {
  return z.tuple([item], z.unknown()).transform((items) => items[0]);
}

function firstIfAny<Item>(item: z.ZodType<Item>): z.ZodType<Item | undefined> {
  return first(item).optional().catch(undefined);
}
