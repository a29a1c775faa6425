/** A simulation of CAST AI, of the parts of Azure that onboarding touches, and of the AKS cluster, on one port. */
import * as z from 'zod';
import { SlipwayError, type Tool } from '../../../sdk/core.ts';
import {
  allowIf,
  startHttpVendor,
  type ClusterTruth,
  type OutsideAction,
  type Simulator,
  type SimulatorOptions,
  type VendorRequest,
} from '../../../sdk/simulator/index.ts';
import { clusterRoutes } from './clusters.ts';
import { CALLER, graphRoutes, loginRoutes } from './entra.ts';
import { addRevision, helmRoutes, helmStandIn } from './helm.ts';
import { kubernetesRoutes } from './kubernetes.ts';
import { castaiError, mounted } from './replies.ts';
import { resourceManagerRoutes } from './resource-manager.ts';
import { settingsRoutes } from './settings.ts';
import { World, type Registration, type Release } from './world.ts';

const API_TOKEN = 'sandbox-castai-key-2b9e64d07a1f5c38-opens-nothing-real';
const READ_ONLY_POSTS = /\/(oauth2\/v2\.0\/token|listCluster\w+Credential|impersonation-service-account)$/;

const proxySchema = z.looseObject({ noProxy: z.array(z.string()).catch([]) }).catch({ noProxy: [] });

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

/** What someone with CAST AI's console and kubectl might do to a cluster. */
function actOutside(world: World, id: string, action: OutsideAction): string {
  const cluster = liveCluster(world, id);
  if (action === 'change') {
    // Every manifest controls the proxy, even one that does not mention it.
    const proxy = proxySchema.parse(cluster.aks.httpProxyConfig);
    const host = `added-by-hand-${proxy.noProxy.length + 1}.example.com`;
    const httpProxyConfig = { ...proxy, noProxy: [...proxy.noProxy, host] };
    world.registrations.put({ ...cluster, aks: { ...cluster.aks, httpProxyConfig } });
    return `Added ${host} to no_proxy.`;
  }

  const aks = world.aks(cluster.name);
  const agent = world.agentOf(cluster);
  const head = agent?.revisions.at(-1);
  allowIf(agent && head, 'The cluster has no castai-agent release yet.');
  if (action === 'upgrade') {
    const version = head.version.replace(/\.(\d+)\..*/, (_match, minor: string) => `.${Number(minor) + 1}.0`);
    addRevision(world, aks, agent, { ...head, version }).rollout.endsAt = world.clock.now();
    world.kubernetes.save(aks);
    return `Upgraded castai-agent from ${head.version} to ${version}.`;
  }
  agent.crashes = action === 'break';
  world.kubernetes.save(aks);
  return agent.crashes ? 'The pods of castai-agent now crash.' : 'The pods of castai-agent no longer crash.';
}

function truthOf(world: World, id: string): ClusterTruth {
  const cluster = liveCluster(world, id);
  const { releases } = world.aks(cluster.name);
  const { status, agentStatus } = world.statusOf(cluster);
  const hasFailed = (release: Release): boolean =>
    release.crashes || world.hasStalled(release) || release.revisions.at(-1)?.status === 'failed';
  const revisions = world.agentOf(cluster)?.revisions;
  const version = revisions?.findLast((each) => ['deployed', 'superseded'].includes(each.status))?.version;
  if (['failed', 'deleted'].includes(status) || releases.some(hasFailed))
    return { version, condition: 'broken' };
  const isSettled =
    status === 'ready' && agentStatus === 'online' && releases.every((release) => world.isRolledOut(release));
  return { version, condition: isSettled ? 'healthy' : 'busy' };
}

function liveCluster({ registrations }: World, id: string): Registration {
  const cluster = registrations.get(id);
  if (cluster && !cluster.isArchived) return cluster;
  throw new SlipwayError('not-found', `The simulated CAST AI has no cluster ${id}.`);
}
