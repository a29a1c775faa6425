import * as z from 'zod';
import { clusterNotFound, unreadable } from '../../../sdk/core.ts';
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

  /** Returns undefined if Hopsworks says that it has no such cluster. */
  async cluster(id: string): Promise<Cluster | undefined> {
    try {
      return (await call(this.#caller, { method: 'GET', path: ['clusters', id] }, payloads.cluster)).cluster;
    } catch (error) {
      if (!isNotFound(error)) throw asUnknown(error);
    }
    // An unknown route gets the same code, so the endpoint has to show that it serves the API.
    await this.versions('AWS');
    return undefined;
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

  /** On GCP, `region` is a zone. Returns undefined if the list is refused: a change is possible without it. */
  async instanceTypes(cloud: Cloud, region: string): Promise<OfferedTypes | undefined> {
    const path = ['clusters', 'nodes', 'supported-types'];
    try {
      const request: Request = { method: 'GET', path, query: { cloud, region } };
      const { aws, azure, gcp } = await call(this.#caller, request, payloads.types);
      return { AWS: aws, AZURE: azure, GCP: gcp }[cloud] ?? undefined;
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  /** Answers the new cluster's id. */
  async create(spec: Spec, identity: Identity): Promise<string> {
    const request: Request = { method: 'POST', path: ['clusters'], body: createBody(spec, identity) };
    return (await call(this.#caller, request, payloads.created)).id;
  }

  /** Returns false if Hopsworks says that it has no such cluster. */
  async delete(id: string): Promise<boolean> {
    try {
      await call(this.#caller, { method: 'DELETE', path: ['clusters', id] }, z.unknown());
      return true;
    } catch (error) {
      if (isNotFound(error)) return false;
      throw error;
    }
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

  /** The call replaces the whole object, so members that Slipway does not know are sent back. */
  setPorts({ id, ports: held }: Cluster, ports: Ports): Promise<void> {
    return this.#send('POST', ['clusters', id, 'ports'], { ports: { ...held, ...portsBody(ports) } });
  }

  /** The call replaces the whole object, so members that Slipway does not know are sent back. */
  enableAutoscale({ id, autoscale: held }: Cluster, autoscale: Autoscale): Promise<void> {
    const nonGpu = { ...held?.nonGpu, ...autoscaleBody(autoscale).nonGpu };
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

  #get<T>(path: string[], payload: z.ZodType<T>, query?: Request['query']): Promise<T> {
    return call(this.#caller, { method: 'GET', path, query }, payload).catch((error: unknown) => {
      throw asUnknown(error);
    });
  }

  /** Changes a cluster that should exist. */
  async #send(method: Request['method'], path: string[], body?: object): Promise<void> {
    await call(this.#caller, { method, path, body }, z.unknown()).catch((error: unknown) => {
      throw isNotFound(error) ? clusterNotFound('Hopsworks') : error;
    });
  }
}

function isNotFound(error: unknown): boolean {
  return error instanceof Refusal && error.status === 404;
}

/** A read that is turned down says nothing about the cluster. */
function asUnknown(error: unknown): unknown {
  if (!(error instanceof Refusal)) return error;
  return unreadable(isNotFound(error) ? `Check the connection's endpoint. ${error.message}` : error.message);
}
