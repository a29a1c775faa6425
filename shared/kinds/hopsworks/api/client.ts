import * as z from 'zod';
import type { Ports, Spec } from '../spec/spec.ts';
import type { Autoscale, WorkerGroup } from '../spec/workers.ts';
import { payloads } from './answers.ts';
import type { Backup, Cloud, Cluster, ListedCluster, OfferedTypes, OfferedVersion } from './answers.ts';
import { autoscaleBody, createBody, portsBody, workersBody, type Identity } from './requests.ts';
import { call, Refusal, type Caller, type Request } from './transport.ts';

/** Every call that Slipway makes to Hopsworks. */
export class HopsworksApi {
  readonly #caller: Caller;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  async cluster(id: string): Promise<Cluster | undefined> {
    const answer = await this.#get(['clusters', id], payloads.cluster).catch(unlessNotFound);
    return answer?.cluster;
  }

  async clusters(): Promise<ListedCluster[]> {
    return (await this.#get(['clusters'], payloads.clusters)).clusters;
  }

  async backups(clusterId: string): Promise<Backup[]> {
    return (await this.#get(['backups'], payloads.backups, { clusterId })).backups;
  }

  async versions(cloud: Cloud): Promise<OfferedVersion[]> {
    return (await this.#get(['clusters', 'hopsworks', 'versions', cloud], payloads.versions)).versions;
  }

  /** On GCP, `region` is a zone. */
  async instanceTypes(cloud: Cloud, region: string): Promise<OfferedTypes | undefined> {
    const path = ['clusters', 'nodes', 'supported-types'];
    const { aws, azure, gcp } = await this.#get(path, payloads.types, { cloud, region });
    return { AWS: aws, AZURE: azure, GCP: gcp }[cloud] ?? undefined;
  }

  /** Answers the new cluster's id. */
  async create(spec: Spec, identity: Identity): Promise<string> {
    const request: Request = { method: 'POST', path: ['clusters'], body: createBody(spec, identity) };
    return (await call(this.#caller, request, payloads.created)).id;
  }

  async delete(id: string): Promise<void> {
    await this.#send('DELETE', ['clusters', id]).catch(unlessNotFound);
  }

  start(id: string): Promise<void> {
    return this.#send('PUT', ['clusters', id, 'start']);
  }

  stop(id: string): Promise<void> {
    return this.#send('PUT', ['clusters', id, 'stop']);
  }

  /** The counts are added to what there is, so this must never be sent twice. */
  addWorkers(id: string, workers: WorkerGroup[]): Promise<void> {
    return this.#send('POST', ['clusters', id, 'workers'], { workers: workersBody(workers) });
  }

  /** The counts are taken from what there is, so this must never be sent twice. */
  removeWorkers(id: string, workers: WorkerGroup[]): Promise<void> {
    return this.#send('DELETE', ['clusters', id, 'workers'], { workers: workersBody(workers) });
  }

  setPorts(id: string, ports: Ports): Promise<void> {
    return this.#send('POST', ['clusters', id, 'ports'], { ports: portsBody(ports) });
  }

  enableAutoscale(id: string, autoscale: Autoscale): Promise<void> {
    return this.#send('POST', ['clusters', id, 'autoscale'], { autoscale: autoscaleBody(autoscale) });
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

  #get<T>(path: string[], payload: z.ZodType<T>, query?: Request['query']): Promise<T> {
    return call(this.#caller, { method: 'GET', path, query }, payload);
  }

  async #send(method: Request['method'], path: string[], body?: object): Promise<void> {
    await call(this.#caller, { method, path, body }, z.unknown());
  }
}

function unlessNotFound(error: unknown): undefined {
  if (error instanceof Refusal && error.status === 404) return undefined;
  throw error;
}
