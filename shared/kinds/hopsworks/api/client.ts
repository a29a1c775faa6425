import * as z from 'zod';
import { ApiClient, type ApiRequest } from '../../../sdk/api-client.ts';
import { unreadable, type Context } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import type { ClusterEntry } from '../../../sdk/ownership.ts';
import { ifFound, isRejection, NotFound, Refusal } from '../../../sdk/rejections.ts';
import { AUTOSCALED_WORKERS, createBody, PORTS, WORKER_GROUP, type CompleteSpec } from '../mapping.ts';
import type { Place } from '../placement.ts';
import type { Ports } from '../spec/spec.ts';
import type { Autoscale, WorkerGroup } from '../spec/workers.ts';
import type { Hopsworks } from '../types.ts';
import { envelopeSchema, payloads } from './responses.ts';
import type { Backup, Cloud, Cluster, OfferedTypes, OfferedVersion } from './responses.ts';

/** Every call to Hopsworks goes through here. */
export class HopsworksApi extends ApiClient {
  constructor({ connection, signal }: Pick<Context<Hopsworks>, 'connection' | 'signal'>) {
    super({
      vendor: 'Hopsworks',
      endpoint: connection.endpoint,
      basePath: ['api'],
      headers: { 'x-api-key': connection.api_key, 'hopsai-api-version': 'v1' },
      credentials: 'API key',
      signal,
      envelope: envelopeSchema,
      readError(body, status) {
        const error = envelopeSchema.safeParse(body).data;
        return error && { message: error.message ?? 'no reason given', isNotFound: status === 404 };
      },
    });
  }

  /** Returns undefined if Hopsworks says that it has no such cluster. */
  async cluster(id: string): Promise<Cluster | undefined> {
    const found = await this.find(['clusters', id], payloads.cluster);
    // An unknown route gets the same code, so the endpoint has to show that it serves the API.
    if (!found) await this.versions('AWS');
    return found?.cluster;
  }

  async clusters(): Promise<ClusterEntry[]> {
    return (await this.#list(['clusters'], payloads.clusters)).clusters;
  }

  async backups(clusterId: string): Promise<Backup[]> {
    return (await this.#list(['backups'], payloads.backups, { clusterId })).backups;
  }

  async versions(cloud: Cloud): Promise<OfferedVersion[]> {
    return (await this.#list(['clusters', 'hopsworks', 'versions', cloud], payloads.versions)).versions;
  }

  /** On GCP, the list is the zone's. Returns undefined if it is refused: a change is possible without it. */
  async instanceTypes({ cloud, region, zone }: Place): Promise<OfferedTypes | undefined> {
    const path = ['clusters', 'nodes', 'supported-types'];
    const query = { cloud, region: zone ?? region };
    try {
      const request = { method: 'GET', path, query, isRefusalDefinite: true } as const;
      const { aws, azure, gcp } = await this.call(request, payloads.types);
      return { AWS: aws, AZURE: azure, GCP: gcp }[cloud] ?? undefined;
    } catch (error) {
      if (isRejection(error)) return undefined;
      throw error;
    }
  }

  /** Returns the new cluster's id. */
  create(spec: CompleteSpec, marker: string): Promise<string> {
    return this.post(['clusters'], payloads.createdId, createBody(spec, marker)).catch((error: unknown) => {
      // What is missing is something that the spec names, so waiting will not help.
      throw error instanceof NotFound ? new Refusal(error.message, error) : error;
    });
  }

  /** Returns false if Hopsworks says that it has no such cluster. */
  async delete(id: string): Promise<boolean> {
    return (await ifFound(this.change('DELETE', [id]).then(() => true))) ?? false;
  }

  /** Sends a change to one cluster. `path` starts with its id. */
  async change(method: ApiRequest['method'], path: string[], body?: object): Promise<void> {
    await this.call({ method, path: ['clusters', ...path], body }, z.unknown());
  }

  /** The counts are added to what there is, or taken from it, so this must never be sent twice. */
  changeWorkers(method: 'POST' | 'DELETE', id: string, groups: WorkerGroup[]): Promise<void> {
    const workers = groups.map((group) => toWire(WORKER_GROUP, group));
    return this.change(method, [id, 'workers'], { workers });
  }

  /** The call replaces the whole object, so members that Slipway does not know are sent back. */
  setPorts({ id, ports: held }: Cluster, ports: Ports): Promise<void> {
    return this.change('POST', [id, 'ports'], { ports: { ...held, ...toWire(PORTS, ports) } });
  }

  /** The call replaces the whole object, so members that Slipway does not know are sent back. */
  enableAutoscale({ id, autoscale: held }: Cluster, autoscale: Autoscale): Promise<void> {
    const nonGpu = {
      ...held?.nonGpu,
      spotInfo: undefined,
      ...toWire(AUTOSCALED_WORKERS, autoscale.non_gpu_workers),
    };
    return this.change('POST', [id, 'autoscale'], { autoscale: { ...held, nonGpu } });
  }

  /** Reads something that every account has, so that not-found says nothing about a cluster. */
  #list<T>(path: string[], payload: z.ZodType<T>, query?: ApiRequest['query']): Promise<T> {
    return this.get(path, payload, query).catch((error: unknown) => {
      throw error instanceof NotFound
        ? unreadable(`Check the connection's endpoint. ${error.message}`)
        : error;
    });
  }
}
