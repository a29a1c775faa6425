/** Creating, reading and deleting clusters. */
import { LATEST_VERSION, VERSIONS } from './catalogue.ts';
import { ensureAutoModeIsWhole, ensureReachable, loggingWith } from './cluster-config.ts';
import { grantBuiltInAccess } from './entries.ts';
import { ensure, parse } from './errors.ts';
import { clusterArn, REGION, sha256 } from './ids.ts';
import { page, read, write, type ApiCall, type Operations } from './operation.ts';
import type { Region } from './region.ts';
import { createCluster, type CreateCluster } from './requests.ts';
import type { Caller } from './signature.ts';
import type { Cluster, ClusterState } from './state.ts';
import { ensureNoUpdate, healthAfter } from './updates.ts';

// The Kubernetes API is served over plain HTTP, so nothing verifies this.
const AUTHORITY = '-----BEGIN CERTIFICATE-----\nc2FuZGJveA==\n-----END CERTIFICATE-----\n';

export function newCluster(
  region: Region,
  { account, principal }: Caller,
  request: CreateCluster,
): ClusterState {
  const { name, accessConfig, kubernetesNetworkConfig: network } = request;
  const arn = clusterArn(account, name);
  const digest = sha256(arn);
  const cluster: Cluster = {
    version: LATEST_VERSION,
    upgradePolicy: { supportType: 'EXTENDED' },
    deletionProtection: false,
    tags: {},
    ...request,
    arn,
    createdAt: region.creationTime(arn),
    platformVersion: 'eks.1',
    status: 'CREATING',
    endpoint: region.kubernetesEndpoint(account, name),
    certificateAuthority: { data: Buffer.from(AUTHORITY).toString('base64') },
    identity: {
      oidc: { issuer: `https://oidc.eks.${REGION}.amazonaws.com/id/${digest.slice(0, 32).toUpperCase()}` },
    },
    resourcesVpcConfig: {
      securityGroupIds: [],
      endpointPublicAccess: true,
      endpointPrivateAccess: false,
      publicAccessCidrs: ['0.0.0.0/0'],
      ...request.resourcesVpcConfig,
      vpcId: `vpc-${sha256(account).slice(0, 17)}`,
      clusterSecurityGroupId: `sg-${digest.slice(0, 17)}`,
    },
    kubernetesNetworkConfig: {
      ipFamily: 'ipv4',
      ...(network?.ipFamily !== 'ipv6' && { serviceIpv4Cidr: '10.100.0.0/16' }),
      elasticLoadBalancing: { enabled: false },
      ...network,
    },
    logging: loggingWith(request.logging),
    accessConfig: { authenticationMode: accessConfig?.authenticationMode ?? 'CONFIG_MAP' },
    health: { issues: [] },
  };
  const state: ClusterState = {
    id: arn,
    account,
    cluster,
    nodeGroups: [],
    addons: [],
    accessEntries: [],
    podIdentityAssociations: [],
    fargateProfiles: [],
    capabilities: [],
    kubelets: {},
    nodesReplaced: 0,
    otherNodes: [],
    loadBalancers: [],
    customImages: {},
    editedAddons: [],
    updates: [],
    insights: [],
    findings: [],
    administrator: accessConfig?.bootstrapClusterCreatorAdminPermissions === false ? undefined : principal,
    tokens: [],
    pending: [],
    idsIssued: 0,
  };
  grantBuiltInAccess(state, region.epochSeconds);
  return state;
}

function create({ region, caller, input, action }: ApiCall): ClusterState {
  const request = parse(createCluster, input);
  const { version = LATEST_VERSION } = request;
  const { status } = region.supportOf(version);
  ensure(VERSIONS.includes(version) && status !== 'UNSUPPORTED', `unsupported Kubernetes version ${version}`);
  ensure(
    status === 'STANDARD_SUPPORT' || request.upgradePolicy?.supportType !== 'STANDARD',
    `Version ${version} is in extended support, so the support type must be EXTENDED.`,
  );
  const mode = request.accessConfig?.authenticationMode ?? 'CONFIG_MAP';
  ensure(
    mode !== 'CONFIG_MAP' || request.accessConfig?.bootstrapClusterCreatorAdminPermissions !== false,
    'bootstrapClusterCreatorAdminPermissions must be true if the authentication mode is CONFIG_MAP.',
  );
  ensureReachable(request.resourcesVpcConfig);
  ensureAutoModeIsWhole(request, mode);

  const state = newCluster(region, caller, request);
  const failure = region.takeFailure(action);
  const change = failure ? { status: 'FAILED', health: healthAfter(failure) } : { status: 'ACTIVE' };
  region.schedule(state, region.settings.seconds.createCluster, { type: 'cluster', change });
  return state;
}

function remove(state: ClusterState, { region }: ApiCall): object {
  const { cluster } = state;
  if (cluster.status === 'DELETING') return { cluster };
  const inUse = 'ResourceInUseException';
  ensure(
    !cluster.deletionProtection,
    'The cluster has deletion protection enabled.',
    'InvalidRequestException',
  );
  ensure(cluster.status !== 'CREATING', 'The cluster is being created.', inUse);
  ensureNoUpdate(state, () => true);
  ensure(state.nodeGroups.length === 0, 'Cluster has nodegroups attached', inUse);
  ensure(state.fargateProfiles.length === 0, 'Cluster has Fargate profiles attached', inUse);
  const { capabilitiesBlockDelete } = region.settings.assumptions;
  ensure(
    state.capabilities.length === 0 || !capabilitiesBlockDelete,
    'Cluster has capabilities attached',
    inUse,
  );
  cluster.status = 'DELETING';
  region.orphanLoadBalancers(state);
  region.schedule(state, region.settings.seconds.deleteCluster, { type: 'gone' });
  return { cluster };
}

/** A cluster has no endpoint or certificate until it has been created. */
function describeCluster(cluster: Cluster): Partial<Cluster> {
  const { endpoint: _, certificateAuthority: __, ...early } = cluster;
  return cluster.status === 'CREATING' ? early : cluster;
}

export const clusterOperations: Operations = {
  CreateCluster: { route: 'POST /clusters', scope: 'create', run: create },
  DescribeCluster: read('GET /clusters/:name', ({ cluster }) => ({ cluster: describeCluster(cluster) })),
  DeleteCluster: write('DELETE /clusters/:name', remove),
  ListClusters: {
    route: 'GET /clusters',
    scope: 'account',
    run(call) {
      const { store } = call.region;
      const listed = store.listed(store.withKey(call.caller.account).map(({ id }) => id));
      return page(call, 'clusters', listed.map(({ cluster }) => cluster.name).sort());
    },
  },
};
