/** A simulation of the Hopsworks.ai API, as its Terraform provider and its manual describe it. */
import { allowIf, Faults, Rejection, startHttpVendor } from '../../../sdk/simulator/index.ts';
import type { Simulator, SimulatorOptions, VendorRequest } from '../../../sdk/simulator/index.ts';
import type { ClusterTruth, OutsideAction } from '../../../sdk/simulator/contract.ts';
import { Account } from './account.ts';
import { rankOf, VERSIONS } from './catalogue.ts';
import { activationStateOf, newCluster } from './cluster.ts';
import { ensure, errorReply } from './envelope.ts';
import { routesOf } from './routes.ts';
import { createRequestSchema, portsSchema, type Backup, type Cluster } from './shapes.ts';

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
    actOutside: (id, action) => actOutside(account, id, action),
    truthOf: (id) => truthOf(account.existing(id)),
  };
}

function admit({ headers }: VendorRequest): void {
  if (headers['x-api-key'] !== API_KEY) throw new Rejection({ status: 403, body: 'Forbidden' });
  ensure(headers['hopsai-api-version'] === 'v1', 'The hopsai-api-version header must be v1.');
  ensure(headers['content-type'] === 'application/json', 'The Content-Type must be application/json.');
  ensure(headers['user-agent'], 'The User-Agent header is missing.');
}

function truthOf(cluster: Cluster): ClusterTruth {
  // Reads show the new version from the start of an upgrade, though it runs only at the end.
  const version = cluster.upgradeInProgress?.from ?? cluster.version;
  if (/error|failed|warning|externally-(shutting|terminated)/.test(cluster.state)) {
    return { version, condition: 'broken' };
  }
  return { version, condition: activationStateOf(cluster) === 'terminable' ? 'busy' : 'healthy' };
}

/** What someone at the Hopsworks console might do to a cluster. */
function actOutside(account: Account, id: string, action: OutsideAction): string {
  const cluster = account.existing(id);
  const { name, state, version, ports } = cluster;
  const { condition } = truthOf(cluster);
  allowIf(condition !== 'busy', `Hopsworks is at work on ${name} (${state}).`);
  allowIf(!cluster.upgradeInProgress, `${name} has a failed upgrade, which has to be rolled back first.`);

  switch (action) {
    case 'change': {
      const port = portsSchema.keyof().options.find((candidate) => !ports[candidate]) ?? 'ssh';
      account.set({ ...cluster, ports: { ...ports, [port]: !ports[port] } });
      return `${ports[port] ? 'Closed' : 'Opened'} the ${port} port of ${name}.`;
    }
    case 'upgrade': {
      const next = VERSIONS[rankOf(version) + 1]?.version;
      allowIf(condition === 'healthy', `${name} is broken, and has to be repaired first.`);
      allowIf(next !== undefined, `${name} runs ${version}, which is the newest version.`);
      account.set({ ...cluster, version: next });
      return `Upgraded ${name} from ${version} to ${next}.`;
    }
    case 'break':
      allowIf(state === 'running', `${name} is not running (${state}).`);
      account.set({
        ...cluster,
        state: 'error',
        errorMessage: 'The head node does not respond (simulated).',
      });
      return `Broke the head node of ${name}.`;
    case 'repair':
      allowIf(condition === 'broken', `${name} is not broken.`);
      account.set({ ...cluster, state: 'running', errorMessage: undefined });
      return `Repaired ${name}.`;
  }
}
