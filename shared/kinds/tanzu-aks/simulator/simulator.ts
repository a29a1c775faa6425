/** A simulation of Tanzu Mission Control's API for AKS, as its Terraform provider and Azure's manual describe it. */
import {
  allowIf,
  Faults,
  play,
  startHttpVendor,
  type ClusterTruth,
  type HttpVendorOptions,
  type OutsideAction,
  type SimulatedCluster,
  type Simulator,
  type SimulatorOptions,
  type Timeline,
} from '../../../sdk/simulator/index.ts';
import { imageFor, versionAfter } from './azure.ts';
import { ensure, errorReply } from './protobuf.ts';
import { Identity } from './identity.ts';
import { kubernetesRoutes } from './kubernetes.ts';
import { Organization, type Entry, type View } from './organization.ts';
import { routesOf } from './routes.ts';
import type { Cluster, Pool } from './schemas.ts';
import type { Settings } from './settings.ts';
import { hasFailed, nextMeta } from './work.ts';

const API = '/v1alpha1/';
const PROJECT_ID = 'sandbox-project';
const OUT_OF_SERVICE = ['OVER_LIMIT', 'STOPPING', 'STOPPED', 'PENDING_UNMANAGE'];

export interface TanzuSimulator extends Simulator {
  readonly connection: Simulator['connection'] & { api_token: string };
  readonly selfManagedConnection: Simulator['connection'] & { username: string; password: string };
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
  const organization = new Organization({ ...options, faults });
  const { settings } = organization;
  const identity = new Identity(clock, settings);

  const { endpoint, ...vendor } = await startHttpVendor({
    faults,
    tls,
    errorReply,
    routes: {
      ...identity.routes,
      ...routesOf(organization, tls ? 'https' : 'http'),
      ...kubernetesRoutes(organization),
    },
    isMutating: ({ path, method }) => path.startsWith(API) && method !== 'GET',
    admit(request) {
      if (!request.path.startsWith(API)) return;
      identity.admit(request);
      const { 'x-project-id': project = PROJECT_ID, 'content-type': type } = request.headers;
      ensure(project === PROJECT_ID, 'no access to this project', 403);
      ensure(type === 'application/json', 'the Content-Type must be application/json');
    },
  });

  const endpoints = { kind: 'tanzu-aks', endpoint, auth_endpoint: endpoint, project_id: PROJECT_ID };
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
    actOutside: (id, action) => actOutside(organization, id, action),
    truthOf: (id) => truthOf(organization, id),
    revokeTokens: () => identity.revokeTokens(),
    jamUpgrades: (id, jams) => organization.save({ ...organization.withId(id).entry, jams }),
    alterCluster(id, edit) {
      const { entry, ...view } = structuredClone(organization.withId(id));
      edit(view);
      const pools = view.pools.map((pool) => ({ name: pool.fullName.name, timeline: play(pool, [], clock) }));
      const cluster = play(view.cluster, [], clock);
      organization.save({ ...entry, cluster, pools, busyUntil: 0, upgrading: undefined });
    },
  };
}

function actOutside(organization: Organization, id: string, action: OutsideAction): string {
  const { entry, ...view } = organization.withId(id);
  const { name } = view.cluster.fullName;
  const save = (change: Partial<Entry>): void => organization.put({ ...entry, ...change });
  const withSpec = (edit: (spec: Cluster['spec']) => Cluster['spec']): Timeline<Cluster> => {
    const meta = nextMeta(organization, view.cluster.meta, view.cluster.meta);
    return throughout(entry.cluster, (cluster) => ({ ...cluster, meta, spec: edit(cluster.spec) }));
  };

  switch (action) {
    case 'change': {
      const clusterGroupName = `${view.cluster.spec.clusterGroupName}-moved`;
      save({ cluster: withSpec((spec) => ({ ...spec, clusterGroupName })) });
      return `Moved ${name} to the cluster group ${clusterGroupName}.`;
    }
    case 'upgrade': {
      const { condition } = truthOf(organization, id);
      allowIf(condition === 'healthy', `${name} is ${condition}, so it cannot be upgraded now.`);
      const version = versionAfter(view.cluster.spec.config.version);
      allowIf(version !== undefined, `${name} is on the newest minor version already.`);
      const onNewImage = (pool: Pool): Pool =>
        organization.settings.poolsFollowUpgrades
          ? { ...pool, spec: { ...pool.spec, nodeImageVersion: imageFor(version) } }
          : pool;
      save({
        cluster: withSpec((spec) => ({ ...spec, config: { ...spec.config, version } })),
        pools: entry.pools.map((pool) => ({ ...pool, timeline: throughout(pool.timeline, onNewImage) })),
      });
      return `Upgraded ${name} to Kubernetes ${version}.`;
    }
    case 'break':
      save({ isBroken: true });
      return `Broke the control plane of ${name}, which now stays in ERROR.`;
    case 'repair':
      allowIf(entry.isBroken, `${name} has no break to undo.`);
      save({ isBroken: undefined });
      return `Repaired the control plane of ${name}.`;
  }
}

function truthOf(organization: Organization, id: string): ClusterTruth {
  const { entry, cluster, pools } = organization.withId(id);
  const now = organization.clock.now();
  const version = organization.runningVersion(id);
  const parts = [cluster, ...pools];
  if (entry.isBroken || parts.some(hasFailed) || OUT_OF_SERVICE.includes(cluster.status?.phase ?? ''))
    return { version, condition: 'broken' };
  const isIdle = now >= entry.busyUntil && parts.every(({ status }) => status?.phase === 'READY');
  return { version, condition: isIdle ? 'healthy' : 'busy' };
}

/** Work under way carries on, with the edit in it. */
function throughout<T>(timeline: Timeline<T>, edit: (value: T) => T): Timeline<T> {
  return timeline.map(({ from, value }) => ({ from, value: value && edit(value) }));
}
