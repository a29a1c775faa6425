import * as z from 'zod';
import { TransientError, unreadable } from '../../../sdk/core.ts';
import { ifFound, NotFound, Refusal } from '../../../sdk/rejections.ts';
import { VENDOR, type Caller } from '../types.ts';
import { clusterSchema, kubeconfigSchema, listedClusterSchema, poolSchema } from './schemas.ts';
import type { KubeconfigResponse, ListedCluster, Place, WireCluster, WirePool } from './schemas.ts';
import { call } from './transport.ts';

const CLUSTERS = 'aksclusters';

interface Page<Item> {
  readonly items: Item[];
  readonly total: number;
}

const oneCluster = z.object({ aksCluster: clusterSchema });
const onePool = z.object({ nodepool: poolSchema });
const clusterPage = pageOf('aksClusters', listedClusterSchema);
const poolPage = pageOf('nodepools', poolSchema);
/** The response to a change holds its subject. Any other 200 may be a proxy's. */
const acceptedCluster = z.object({ aksCluster: z.object({}) });
const acceptedPool = z.object({ nodepool: z.object({}) });

/** A change throws `NotFound` for the vendor's not-found, and a read of one object returns undefined. */
export class TanzuApi {
  readonly #caller: Caller;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  async servesAks(): Promise<boolean> {
    return (await this.#find([CLUSTERS], { 'pagination.size': '1' }, clusterPage)) !== undefined;
  }

  async cluster(place: Place): Promise<WireCluster | undefined> {
    return (await this.#find([CLUSTERS, place.name], scope('fullName', place), oneCluster))?.aksCluster;
  }

  allClusters(): Promise<ListedCluster[]> {
    return this.#clusters({ includeTotalCount: 'true' });
  }

  /** The API's only way to ask for a uid. An empty list is its not-found. */
  async clustersWithId(id: string): Promise<ListedCluster[]> {
    const listed = await this.#clusters({ query: `uid=${JSON.stringify(id)}` });
    return listed.filter(({ meta }) => meta.uid === id);
  }

  /** Returns the new cluster's id. */
  async createCluster(aksCluster: object): Promise<string> {
    const request = { method: 'POST', path: [CLUSTERS], body: { aksCluster } } as const;
    const created = z.object({ aksCluster: clusterSchema.pick({ meta: true }) });
    try {
      return (await call(this.#caller, request, created)).aksCluster.meta.uid;
    } catch (error) {
      // What is missing is something that the spec names, such as its credential.
      throw error instanceof NotFound ? new Refusal(error.message, error) : error;
    }
  }

  async updateCluster(place: Place, aksCluster: object): Promise<void> {
    const request = { method: 'PUT', path: [CLUSTERS, place.name], body: { aksCluster } } as const;
    await call(this.#caller, request, acceptedCluster);
  }

  /** Never forced: for other kinds of cluster that only detaches, and leaves the machines running. */
  async deleteCluster(place: Place): Promise<void> {
    const query = { ...scope('fullName', place), force: 'false' };
    await call(this.#caller, { method: 'DELETE', path: [CLUSTERS, place.name], query }, z.object({}));
  }

  pools(place: Place): Promise<WirePool[] | undefined> {
    const query = scope('searchScope', place);
    return ifFound(this.#list(poolsOf(place), query, poolPage, ({ fullName }) => fullName.name));
  }

  async pool(place: Place, name: string): Promise<WirePool | undefined> {
    return (await this.#find([...poolsOf(place), name], scope('fullName', place), onePool))?.nodepool;
  }

  async createPool(place: Place, nodepool: object): Promise<void> {
    await call(this.#caller, { method: 'POST', path: poolsOf(place), body: { nodepool } }, acceptedPool);
  }

  async updatePool(place: Place, name: string, nodepool: object): Promise<void> {
    const request = { method: 'PUT', path: [...poolsOf(place), name], body: { nodepool } } as const;
    await call(this.#caller, request, acceptedPool);
  }

  async deletePool(place: Place, name: string): Promise<void> {
    const query = scope('fullName', place);
    await call(this.#caller, { method: 'DELETE', path: [...poolsOf(place), name], query }, z.object({}));
  }

  /** Empty while the cluster's agent has yet to register. */
  async kubeconfig({ spec: { agentName } }: WireCluster): Promise<KubeconfigResponse> {
    if (!agentName) return {};
    const query = {
      cli: 'TANZU_CLI',
      'full_name.managementClusterName': 'aks',
      'full_name.provisionerName': 'aks',
    };
    return (await this.#find(['clusters', agentName, 'kubeconfig'], query, kubeconfigSchema)) ?? {};
  }

  #find<T>(path: string[], query: Record<string, string>, schema: z.ZodType<T>): Promise<T | undefined> {
    return ifFound(call(this.#caller, { method: 'GET', path, query }, schema));
  }

  async #clusters(query: Record<string, string>): Promise<ListedCluster[]> {
    const listed = await ifFound(this.#list([CLUSTERS], query, clusterPage, ({ meta }) => meta.uid));
    if (listed) return listed;
    // The route is missing, which says nothing about any cluster.
    throw unreadable(
      `${this.#caller.connection.endpoint} has no API for AKS clusters. Check the connection's endpoint.`,
    );
  }

  async #list<Item>(
    path: string[],
    filter: Record<string, string>,
    page: z.ZodType<Page<Item>>,
    keyOf: (item: Item) => string,
  ): Promise<Item[]> {
    const found = new Map<string, Item>();
    let expected = 0;
    for (;;) {
      const offset = found.size;
      const query = { ...filter, 'pagination.offset': offset > 0 ? String(offset) : undefined };
      const { items, total } = await call(this.#caller, { method: 'GET', path, query }, page);
      for (const item of items) found.set(keyOf(item), item);
      // A total that shrinks between pages means that an item has slipped past the offset.
      expected = Math.max(expected, total);
      if (found.size >= expected) return [...found.values()];
      if (found.size === offset)
        throw new TransientError(`${VENDOR} listed only ${found.size} of ${expected} ${path.at(-1)}.`);
    }
  }
}

/** Protobuf leaves out an empty list and a zero, so `{}` is a page. An object with only other members is not. */
function pageOf<Item>(member: string, item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z
    .record(z.string(), z.unknown())
    .refine(
      (body) => Object.keys(body).length === 0 || member in body || 'totalCount' in body,
      'is not a list',
    )
    .transform((body): unknown => ({ items: body[member] ?? [], total: body.totalCount }))
    .pipe(z.object({ items: z.array(item), total: z.coerce.number().catch(0) }));
}

function poolsOf({ name }: Place): string[] {
  return [CLUSTERS, name, 'nodepools'];
}

function scope(prefix: string, place: Place): Record<string, string> {
  return {
    [`${prefix}.credentialName`]: place.credentialName,
    [`${prefix}.subscriptionId`]: place.subscriptionId,
    [`${prefix}.resourceGroupName`]: place.resourceGroupName,
  };
}
