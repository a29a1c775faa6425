/** A simulation of the Hopsworks.ai API, as its Terraform provider and its manual describe it. */
import { Faults, type Simulator, type SimulatorOptions } from '../../../sdk/simulator/contract.ts';
import { Rejection, startHttpVendor, type VendorRequest } from '../../../sdk/simulator/http-vendor.ts';
import { Account } from './account.ts';
import { newCluster } from './cluster.ts';
import { ensure, errorReply } from './envelope.ts';
import { outsideEdit, truthOf } from './outside.ts';
import { routesOf } from './routes.ts';
import { createRequestSchema, type Backup, type Cluster } from './shapes.ts';

const API_KEY = 'sandbox-hopsworks-key-7f3c9a1e5b8d4026-opens-nothing-real';

export interface HopsworksSimulator extends Simulator {
  readonly connection: { kind: 'hopsworks'; endpoint: string; api_key: string };
  clusters(): Cluster[];
  /** Every backup, those of deleted clusters included. */
  backups(): Backup[];
  /** Adds a running cluster that someone else made, from the body of a create request. Returns its id. */
  seedCluster(request: unknown): string;
  /** Changes a cluster from outside the API, and ends whatever it was doing. */
  alterCluster(id: string, change: Partial<Cluster>): void;
}

export async function startHopsworks(options: SimulatorOptions): Promise<HopsworksSimulator> {
  const faults = new Faults();
  const account = new Account({ ...options, faults });
  const vendor = await startHttpVendor({ faults, routes: routesOf(account, faults), admit, errorReply });

  return {
    ...vendor,
    connection: { kind: 'hopsworks', endpoint: vendor.endpoint, api_key: API_KEY },
    clusters: () => account.allActual(),
    backups: () => account.backups(),
    removeCluster: (id) => account.remove(id),
    seedCluster(request) {
      const cluster = newCluster(createRequestSchema.parse(request), account.epochSeconds);
      account.set({ ...cluster, state: 'running' });
      return cluster.id;
    },
    alterCluster: (id, change) => account.set({ ...account.existing(id), ...change }),
    actOutside(id, action) {
      const cluster = account.existing(id);
      const { change, summary } = outsideEdit(cluster, action);
      account.set({ ...cluster, ...change });
      return summary;
    },
    truthOf: (id) => truthOf(account.existing(id)),
  };
}

function admit({ headers }: VendorRequest): void {
  if (headers['x-api-key'] !== API_KEY) throw new Rejection({ status: 403, body: 'Forbidden' });
  ensure(headers['hopsai-api-version'] === 'v1', 'The hopsai-api-version header must be v1.');
  ensure(headers['content-type'] === 'application/json', 'The Content-Type must be application/json.');
  ensure(headers['user-agent'], 'The User-Agent header is missing.');
}
