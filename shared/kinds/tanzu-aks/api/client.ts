import * as z from 'zod';
import { clusterSchema, kubeconfigSchema, poolSchema } from './answers.ts';
import type { KubeconfigAnswer, Place, WireCluster, WirePool } from './answers.ts';
import type { Caller } from './http.ts';
import { call, isRefusal, type Request } from './transport.ts';

const CLUSTERS = 'aksclusters';

const oneCluster = z.object({ aksCluster: clusterSchema });
const clusterList = z.object({ aksClusters: z.array(clusterSchema).nullish() });
const poolList = z.object({
  nodepools: z.array(poolSchema).nullish(),
  totalCount: z.coerce.number().catch(0),
});

export class TanzuApi {
  readonly #caller: Caller;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  async servesAks(): Promise<boolean> {
    const request = { method: 'GET', path: [CLUSTERS], query: { 'pagination.size': '1' } } as const;
    return (await this.#unlessMissing(request, z.object({}))) !== undefined;
  }

  async cluster(place: Place): Promise<WireCluster | undefined> {
    const request = { method: 'GET', path: [CLUSTERS, place.name], query: scope('fullName', place) } as const;
    return (await this.#unlessMissing(request, oneCluster))?.aksCluster;
  }

  async clustersWithId(id: string): Promise<WireCluster[]> {
    const query = { query: `uid=${JSON.stringify(id)}` };
    const { aksClusters } = await call(this.#caller, { method: 'GET', path: [CLUSTERS], query }, clusterList);
    return (aksClusters ?? []).filter(({ meta }) => meta.uid === id);
  }

  /** Answers the new cluster's id. */
  async createCluster(aksCluster: object): Promise<string> {
    const request = { method: 'POST', path: [CLUSTERS], body: { aksCluster } } as const;
    const created = z.object({ aksCluster: clusterSchema.pick({ meta: true }) });
    return (await call(this.#caller, request, created)).aksCluster.meta.uid;
  }

  async updateCluster(place: Place, aksCluster: object): Promise<void> {
    await call(
      this.#caller,
      { method: 'PUT', path: [CLUSTERS, place.name], body: { aksCluster } },
      z.unknown(),
    );
  }

  /** Never forced: for other kinds of cluster that only detaches, and leaves the machines running. */
  async deleteCluster(place: Place): Promise<void> {
    const query = { ...scope('fullName', place), force: 'false' };
    await this.#unlessMissing({ method: 'DELETE', path: [CLUSTERS, place.name], query }, z.unknown());
  }

  async pools(place: Place): Promise<WirePool[]> {
    const pools = new Map<string, WirePool>();
    for (;;) {
      const offset = pools.size;
      const query = {
        ...scope('searchScope', place),
        'pagination.offset': offset > 0 ? String(offset) : undefined,
      };
      const page = await this.#unlessMissing({ method: 'GET', path: poolsOf(place), query }, poolList);
      for (const pool of page?.nodepools ?? []) pools.set(pool.fullName.name, pool);
      if (pools.size === offset || pools.size >= (page?.totalCount ?? 0)) return [...pools.values()];
    }
  }

  async createPool(place: Place, nodepool: object): Promise<void> {
    await call(this.#caller, { method: 'POST', path: poolsOf(place), body: { nodepool } }, z.unknown());
  }

  async updatePool(place: Place, name: string, nodepool: object): Promise<void> {
    await call(
      this.#caller,
      { method: 'PUT', path: [...poolsOf(place), name], body: { nodepool } },
      z.unknown(),
    );
  }

  async deletePool(place: Place, name: string): Promise<void> {
    const query = scope('fullName', place);
    await this.#unlessMissing({ method: 'DELETE', path: [...poolsOf(place), name], query }, z.unknown());
  }

  /** Empty while the cluster's agent has yet to register. */
  async kubeconfig({ spec: { agentName } }: WireCluster): Promise<KubeconfigAnswer> {
    if (!agentName) return {};
    const query = {
      cli: 'TANZU_CLI',
      'full_name.managementClusterName': 'aks',
      'full_name.provisionerName': 'aks',
    };
    const request = { method: 'GET', path: ['clusters', agentName, 'kubeconfig'], query } as const;
    return (await this.#unlessMissing(request, kubeconfigSchema)) ?? {};
  }

  async #unlessMissing<T>(request: Request, answer: z.ZodType<T>): Promise<T | undefined> {
    try {
      return await call(this.#caller, request, answer);
    } catch (error) {
      if (isRefusal(error, 404)) return undefined;
      throw error;
    }
  }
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
