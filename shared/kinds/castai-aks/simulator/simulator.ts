/** A simulation of CAST AI, of the parts of Azure that onboarding touches, and of the AKS cluster, on one port. */
import type { Tool } from '../../../sdk/core.ts';
import {
  startHttpVendor,
  type Simulator,
  type SimulatorOptions,
  type VendorRequest,
} from '../../../sdk/simulator/index.ts';
import { clusterRoutes } from './clusters.ts';
import { CALLER, graphRoutes, loginRoutes } from './entra.ts';
import { helmRoutes, helmStandIn } from './helm.ts';
import { kubernetesRoutes } from './kubernetes.ts';
import { actOutside, truthOf } from './outside.ts';
import { castaiError, mounted } from './replies.ts';
import { resourceManagerRoutes } from './resource-manager.ts';
import { settingsRoutes } from './settings.ts';
import { World } from './world.ts';

const API_TOKEN = 'sandbox-castai-key-2b9e64d07a1f5c38-opens-nothing-real';
const READ_ONLY_POSTS = /\/(oauth2\/v2\.0\/token|listCluster\w+Credential|impersonation-service-account)$/;

export interface CastaiAksSimulator extends Simulator {
  readonly connection: {
    kind: 'castai-aks';
    endpoint: string;
    api_token: string;
    chart_repository: string;
    azure: Record<keyof typeof CALLER | `${'login' | 'management' | 'graph'}_endpoint`, string>;
  };
  readonly tools: { helm: Tool };
  /** For tests to read, and to change without going through an API. */
  readonly world: World;
}

export async function startCastaiAks(options: SimulatorOptions): Promise<CastaiAksSimulator> {
  const world = new World(options);
  const { endpoint, ...vendor } = await startHttpVendor({
    faults: world.faults,
    // The endpoint is among the releases' values, so a new one would read as an upgrade.
    folder: options.folder,
    routes: {
      ...kubernetesRoutes(world),
      ...mounted('', admitApiKey, { ...clusterRoutes(world), ...settingsRoutes(world) }),
      ...helmRoutes(world),
      ...loginRoutes,
      ...graphRoutes(world),
      ...resourceManagerRoutes(world),
    },
    isMutating: ({ method, path }) => method !== 'GET' && !READ_ONLY_POSTS.test(path),
    errorReply: (status, message) => castaiError(status, message).reply,
  });

  return {
    ...vendor,
    connection: {
      kind: 'castai-aks',
      endpoint,
      api_token: API_TOKEN,
      chart_repository: `${endpoint}/charts`,
      azure: {
        ...CALLER,
        login_endpoint: `${endpoint}/login`,
        management_endpoint: endpoint,
        graph_endpoint: `${endpoint}/graph/v1.0`,
      },
    },
    tools: { helm: helmStandIn(world, endpoint) },
    world,
    clusters: () => world.liveClusters().map(({ id, name }) => ({ id, name })),
    removeCluster: (id) => world.registrations.remove(id),
    actOutside: (id, action) => actOutside(world, id, action),
    truthOf: (id) => truthOf(world, id),
  };
}

function admitApiKey({ headers }: VendorRequest): void {
  if (headers['x-api-key'] !== API_TOKEN) throw castaiError(401, 'Unauthorized');
}
