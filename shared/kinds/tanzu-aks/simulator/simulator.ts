/** A simulation of Tanzu Mission Control's API for AKS, as its Terraform provider and Azure's manual describe it. */
import {
  Faults,
  play,
  startHttpVendor,
  type HttpVendorOptions,
  type SimulatedCluster,
  type Simulator,
  type SimulatorOptions,
  type VendorRequest,
} from '../../../sdk/simulator/index.ts';
import { ensure, errorReply } from './protobuf.ts';
import { Identity } from './identity.ts';
import { Organization, type Entry, type View } from './organization.ts';
import { actOutside, truthOf } from './outside.ts';
import { routesOf } from './routes.ts';
import { defaultSettings, type Settings } from './settings.ts';
import type { Existing } from './work.ts';

const PROJECT_ID = 'sandbox-project';

interface Endpoints {
  readonly kind: 'tanzu-aks';
  readonly endpoint: string;
  readonly auth_endpoint: string;
  readonly project_id: string;
}

export interface TanzuSimulator extends Simulator {
  readonly connection: Endpoints & { api_token: string; [field: string]: unknown };
  readonly selfManagedConnection: Endpoints & { username: string; password: string };
  /** They may be changed at any time. */
  readonly settings: Settings;
  clusters(): (SimulatedCluster & View)[];
  /** Edits a cluster and its pools behind the caller's back, and ends whatever they were doing. */
  alterCluster(id: string, edit: (view: View) => void): void;
  /** So many upgrades of the cluster will end in ERROR, showing the new version. */
  jamUpgrades(id: string, times: number): void;
  revokeTokens(): void;
}

export async function startTanzu(
  options: SimulatorOptions & Pick<HttpVendorOptions, 'tls'>,
): Promise<TanzuSimulator> {
  const { clock, tls } = options;
  const faults = new Faults();
  const settings = defaultSettings();
  const identity = new Identity(clock, settings);
  const organization = new Organization({ ...options, faults });
  const world = { organization, clock, faults, settings };

  const { endpoint, ...vendor } = await startHttpVendor({
    faults,
    tls,
    errorReply,
    routes: { ...identity.routes, ...routesOf(world) },
    isMutating: (request) => isForApi(request) && request.method !== 'GET',
    admit(request) {
      if (!isForApi(request)) return;
      identity.admit(request);
      const { 'x-project-id': project = PROJECT_ID, 'content-type': type } = request.headers;
      ensure(project === PROJECT_ID, 'no access to this project', 403);
      ensure(type === 'application/json', 'the Content-Type must be application/json');
    },
  });

  function find(id: string): Existing {
    const view = organization.existing(id);
    return { ...view, entry: organization.get(id) as Entry };
  }

  const endpoints = { kind: 'tanzu-aks', endpoint, auth_endpoint: endpoint, project_id: PROJECT_ID } as const;
  return {
    ...vendor,
    connection: { ...endpoints, api_token: identity.apiToken },
    selfManagedConnection: { ...endpoints, ...identity.user },
    settings,
    clusters: () =>
      organization.all().flatMap(({ id }) => {
        const view = organization.actual(id);
        return view ? { id, name: view.cluster.fullName.name, ...view } : [];
      }),
    removeCluster: (id) => organization.remove(id),
    actOutside: (id, action) => actOutside(world, find(id), action),
    truthOf: (id) => truthOf(world, find(id)),
    revokeTokens: () => identity.revokeTokens(),
    jamUpgrades: (id, jams) => organization.save({ ...find(id).entry, jams }),
    alterCluster(id, edit) {
      const { entry, ...view } = structuredClone(find(id));
      edit(view);
      const pools = view.pools.map((pool) => ({ name: pool.fullName.name, timeline: play(pool, [], clock) }));
      organization.save({
        ...entry,
        cluster: play(view.cluster, [], clock),
        pools,
        busyUntil: 0,
        upgrading: undefined,
      });
    },
  };
}

function isForApi({ path }: VendorRequest): boolean {
  return path.startsWith('/v1alpha1/');
}
