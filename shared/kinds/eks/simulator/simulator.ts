/** A simulation of Amazon EKS and STS in one region, as the API model and the user guide describe them. */
import {
  startHttpVendor,
  type OutsideAction,
  type SimulatedCluster,
  type Simulator,
  type SimulatorOptions,
} from '../../../sdk/simulator/index.ts';
import { accessOperations } from './access.ts';
import { addonOperations } from './addons.ts';
import { attachmentOperations } from './attachments.ts';
import { configOperations } from './cluster-config.ts';
import { clusterOperations } from './clusters.ts';
import { controlPlaneOperations } from './control-plane.ts';
import { routesOf } from './dispatch.ts';
import { awsError } from './errors.ts';
import { REGION, roleArn } from './ids.ts';
import { insightOperations, toInsight } from './insights.ts';
import { kubernetesRoutes } from './kubernetes.ts';
import { nodeGroupOperations } from './node-groups.ts';
import { rollOperations } from './node-roll.ts';
import { actOutside, beginOwnUpdate, truthOf } from './outside.ts';
import { Region, type Action, type Refusal } from './region.ts';
import { CALLER_ROLE, seedCluster, type Seed } from './seed.ts';
import { defaultSettings, type Settings } from './settings.ts';
import { BASE_KEY, secretOf } from './signature.ts';
import type { ClusterState, Failure, InsightSeed } from './state.ts';
import { serveSts } from './sts.ts';
import { tagOperations } from './tags.ts';
import { updateOperations } from './updates.ts';

const OPERATIONS = {
  ...clusterOperations,
  ...configOperations,
  ...controlPlaneOperations,
  ...updateOperations,
  ...nodeGroupOperations,
  ...rollOperations,
  ...addonOperations,
  ...accessOperations,
  ...tagOperations,
  ...attachmentOperations,
  ...insightOperations,
};
/** STS, and the POSTs about insights. */
const READING_POSTS = /^\/(clusters\/[^/]+\/insights(-refresh)?)?$/;

type Connection = Record<'kind' | 'region' | 'endpoint' | 'access_key_id' | 'secret_access_key', string>;
type Shown =
  | 'account'
  | 'cluster'
  | 'nodeGroups'
  | 'addons'
  | 'accessEntries'
  | 'podIdentityAssociations'
  | 'kubelets'
  | 'nodesReplaced';

export interface EksSimulator extends Simulator, Settings {
  readonly connection: Connection;
  /** The most recent calls to EKS and STS, oldest first. */
  readonly actions: readonly Action[];
  /** How many Services and Ingresses still had a load balancer when their cluster was deleted. */
  readonly orphanedLoadBalancers: number;
  connectionTo(account: string): Connection & { role_arn: string };
  clusters(): (SimulatedCluster & Pick<ClusterState, Shown>)[];
  /** Adds an ACTIVE cluster, and returns its ARN. */
  seed(seed: Seed): string;
  /** Changes the actual state in place. Work under way carries on. */
  edit(id: string, change: (state: ClusterState) => void): void;
  /** Sets what a refresh will find or, with `isStale`, what is listed until one. */
  setInsights(id: string, insights: readonly InsightSeed[], options?: { isStale?: boolean }): void;
  /** AWS updates the platform version, while the cluster reads ACTIVE. */
  beginOwnUpdate(id: string, seconds: number): void;
  /** The next such call is accepted, and its work then fails. */
  failNext(action: string, failure: Failure): void;
  refuseNext(action: string, refusal: Refusal, times?: number): void;
}

export async function startEks(options: SimulatorOptions): Promise<EksSimulator> {
  const settings = defaultSettings();
  const region = new Region(options, settings);
  const { store } = region;
  const { endpoint, ...vendor } = await startHttpVendor({
    faults: region.faults,
    folder: options.folder,
    routes: {
      'POST /': (request) => serveSts(region, request),
      ...routesOf(region, OPERATIONS),
      ...kubernetesRoutes(region),
    },
    errorReply: (status, message) =>
      awsError(status === 401 ? 'UnrecognizedClientException' : 'UnknownOperationException', status, message),
    isMutating: ({ method, path }) => method !== 'GET' && !READING_POSTS.test(path),
  });
  region.endpoint = endpoint;
  // After a restart, the port may be another.
  for (const { id, account, cluster } of store.allActual()) {
    const address = region.kubernetesEndpoint(account, cluster.name);
    if (cluster.endpoint !== address) region.edit(id, (state) => (state.cluster.endpoint = address));
  }

  const keys = { access_key_id: BASE_KEY, secret_access_key: secretOf(BASE_KEY) };
  const connection = { kind: 'eks', region: REGION, endpoint, ...keys };
  const controls: Omit<EksSimulator, keyof Settings> = {
    ...vendor,
    connection,
    actions: region.actions,
    get orphanedLoadBalancers() {
      return region.orphanedLoadBalancers;
    },
    connectionTo: (account) => ({ ...connection, role_arn: roleArn(account, CALLER_ROLE) }),
    clusters: () => store.allActual().map(show),
    removeCluster: (id) => store.remove(id),
    truthOf: (id) => truthOf(store.existing(id)),
    actOutside(id: string, action: OutsideAction) {
      let sentence = '';
      region.edit(id, (state) => (sentence = actOutside(state, region, action)));
      return sentence;
    },
    seed: (seed) => seedCluster(region, seed),
    edit: (id, change) => region.edit(id, change),
    setInsights: (id, insights, { isStale } = {}) =>
      region.edit(id, (state) => {
        if (isStale) state.insights = insights.map((seed) => toInsight(state, region, seed));
        else state.findings = [...insights];
      }),
    beginOwnUpdate: (id, seconds) => region.edit(id, (state) => beginOwnUpdate(state, region, seconds)),
    failNext: (action, failure) => void region.failures.push({ action, failure }),
    refuseNext: (action, refusal, times = 1) => void region.refusals.push({ action, refusal, times }),
  };
  // The simulator is the settings object itself, so that the region sees whatever a test assigns to it.
  return Object.defineProperties(settings, Object.getOwnPropertyDescriptors(controls)) as EksSimulator;
}

function show(state: ClusterState): ReturnType<EksSimulator['clusters']>[number] {
  const { id, account, cluster, nodeGroups, addons, accessEntries, podIdentityAssociations } = state;
  const parts = {
    cluster,
    nodeGroups,
    addons,
    accessEntries,
    podIdentityAssociations,
    kubelets: state.kubelets,
  };
  return { id, name: cluster.name, account, nodesReplaced: state.nodesReplaced, ...structuredClone(parts) };
}
