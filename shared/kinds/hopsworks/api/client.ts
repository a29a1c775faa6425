import * as z from 'zod';
import { ApiClient, type ApiRequest } from '../../../sdk/api-client.ts';
import { unreadable, type Context } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import type { ClusterEntry } from '../../../sdk/ownership.ts';
import { ifFound, isRejection, NotFound, Refusal } from '../../../sdk/rejections.ts';
import { AUTOSCALED_WORKERS, PORTS, WORKER_GROUP } from '../mapping.ts';
import type { Ports, Spec } from '../spec/spec.ts';
import type { Autoscale, WorkerGroup } from '../spec/workers.ts';
import type { Hopsworks } from '../types.ts';
import { envelopeSchema, payloads } from './responses.ts';
import type { Backup, Cloud, Cluster, OfferedTypes, OfferedVersion } from './responses.ts';
import { createBody, type Identity } from './wire.ts';

/** Every call that Slipway makes to Hopsworks. */
export class HopsworksApi {
  readonly #api: ApiClient;

  constructor({ connection, signal }: Pick<Context<Hopsworks>, 'connection' | 'signal'>) {
    this.#api = new ApiClient({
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
    const found = await this.#api.find(['clusters', id], payloads.cluster);
    // An unknown route gets the same code, so the endpoint has to show that it serves the API.
    if (!found) await this.versions('AWS');
    return found?.cluster;
  }

  async clusters(): Promise<ClusterEntry[]> {
    return (await this.#get(['clusters'], payloads.clusters)).clusters;
  }

  async backups(clusterId: string): Promise<Backup[]> {
    return (await this.#get(['backups'], payloads.backups, { clusterId })).backups;
  }

  async versions(cloud: Cloud): Promise<OfferedVersion[]> {
    return (await this.#get(['clusters', 'hopsworks', 'versions', cloud], payloads.versions)).versions;
  }

  /** On GCP, `region` is a zone. Returns undefined if the list is refused: a change is possible without it. */
  async instanceTypes(cloud: Cloud, region: string): Promise<OfferedTypes | undefined> {
    const path = ['clusters', 'nodes', 'supported-types'];
    try {
      const request = { method: 'GET', path, query: { cloud, region }, isRefusalDefinite: true } as const;
      const { aws, azure, gcp } = await this.#api.call(request, payloads.types);
      return { AWS: aws, AZURE: azure, GCP: gcp }[cloud] ?? undefined;
    } catch (error) {
      if (isRejection(error)) return undefined;
      throw error;
    }
  }

  /** Returns the new cluster's id. */
  create(spec: Spec, identity: Identity): Promise<string> {
    const request = { method: 'POST', path: ['clusters'], body: createBody(spec, identity) } as const;
    return this.#api.call(request, payloads.createdId).catch((error: unknown) => {
      // What is missing is something that the spec names, so waiting will not help.
      throw error instanceof NotFound ? new Refusal(error.message, error) : error;
    });
  }

  /** Returns false if Hopsworks says that it has no such cluster. */
  async delete(id: string): Promise<boolean> {
    return (await ifFound(this.#send('DELETE', ['clusters', id]).then(() => true))) ?? false;
  }

  start(id: string): Promise<void> {
    return this.#send('PUT', ['clusters', id, 'start']);
  }

  stop(id: string): Promise<void> {
    return this.#send('PUT', ['clusters', id, 'stop']);
  }

  /** The counts are added to what there is, so this must never be sent twice. */
  addWorkers(id: string, workers: WorkerGroup[]): Promise<void> {
    return this.#send('POST', ['clusters', id, 'workers'], workersBody(workers));
  }

  /** The counts are taken from what there is, so this must never be sent twice. */
  removeWorkers(id: string, workers: WorkerGroup[]): Promise<void> {
    return this.#send('DELETE', ['clusters', id, 'workers'], workersBody(workers));
  }

  /** The call replaces the whole object, so members that Slipway does not know are sent back. */
  setPorts({ id, ports: held }: Cluster, ports: Ports): Promise<void> {
    return this.#send('POST', ['clusters', id, 'ports'], { ports: { ...held, ...toWire(PORTS, ports) } });
  }

  /** The call replaces the whole object, so members that Slipway does not know are sent back. */
  enableAutoscale({ id, autoscale: held }: Cluster, autoscale: Autoscale): Promise<void> {
    const nonGpu = {
      ...held?.nonGpu,
      spotInfo: undefined,
      ...toWire(AUTOSCALED_WORKERS, autoscale.non_gpu_workers),
    };
    return this.#send('POST', ['clusters', id, 'autoscale'], { autoscale: { ...held, nonGpu } });
  }

  disableAutoscale(id: string): Promise<void> {
    return this.#send('DELETE', ['clusters', id, 'autoscale']);
  }

  resize(id: string, nodeType: string, instanceType: string): Promise<void> {
    const nodeInfo = { nodeType, instanceType };
    return this.#send('PUT', ['clusters', id, 'nodes', 'modify-instance-type'], { nodeInfo });
  }

  backUp(clusterId: string, backupName: string): Promise<void> {
    return this.#send('POST', ['backups'], { backup: { clusterId, backupName } });
  }

  upgrade(id: string, version: string, dockerRegistryAccount: string | undefined): Promise<void> {
    return this.#send('POST', ['clusters', id, 'upgrade'], { version, dockerRegistryAccount });
  }

  rollBack(id: string): Promise<void> {
    return this.#send('PUT', ['clusters', id, 'upgrade', 'rollback']);
  }

  /** Reads something that every account has, so that not-found says nothing about a cluster. */
  #get<T>(path: string[], payload: z.ZodType<T>, query?: ApiRequest['query']): Promise<T> {
    return this.#api.get(path, payload, query).catch((error: unknown) => {
      throw error instanceof NotFound
        ? unreadable(`Check the connection's endpoint. ${error.message}`)
        : error;
    });
  }

  async #send(method: ApiRequest['method'], path: string[], body?: object): Promise<void> {
    await this.#api.call({ method, path, body }, z.unknown());
  }
}

function workersBody(workers: WorkerGroup[]): object {
  return { workers: workers.map((group) => toWire(WORKER_GROUP, group)) };
}
