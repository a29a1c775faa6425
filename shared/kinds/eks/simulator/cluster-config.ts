/** Changes to a cluster's settings, one category at a time. */
import { ensure, parse } from './errors.ts';
import { write, type ApiCall, type Operations } from './operation.ts';
import * as requests from './requests.ts';
import { AUTHENTICATION_MODES, LOG_TYPES, type ClusterConfig } from './requests.ts';
import type { Region } from './region.ts';
import type { Cluster, ClusterState } from './state.ts';
import { beginUpdate, ensureCanUpdate } from './updates.ts';

interface Category {
  readonly type: string;
  readonly params: Record<string, unknown>;
  readonly change: Partial<Cluster>;
}

/** A log type that no setup names stays as it was, and a later setup overrides an earlier one. */
export function loggingWith(...settings: ClusterConfig['logging'][]): Cluster['logging'] {
  const setups = settings.flatMap((logging) => logging?.clusterLogging ?? []);
  const isOn = (type: (typeof LOG_TYPES)[number]): boolean =>
    setups.findLast(({ types }) => types.includes(type))?.enabled ?? false;
  const clusterLogging = [true, false]
    .map((enabled) => ({ types: LOG_TYPES.filter((type) => isOn(type) === enabled), enabled }))
    .filter(({ types }) => types.length > 0);
  return { clusterLogging };
}

export function ensureReachable(vpc: NonNullable<ClusterConfig['resourcesVpcConfig']>): void {
  const { endpointPublicAccess = true, endpointPrivateAccess = false } = vpc;
  ensure(
    endpointPublicAccess || endpointPrivateAccess,
    'Private and public endpoint access cannot both be false.',
  );
}

export function ensureAutoModeIsWhole(config: ClusterConfig, authenticationMode: string): void {
  const switches = [
    config.computeConfig,
    config.storageConfig?.blockStorage,
    config.kubernetesNetworkConfig?.elasticLoadBalancing,
  ].map((part) => part?.enabled ?? false);
  ensure(
    new Set(switches).size === 1,
    'For EKS Auto Mode, compute, storage and load balancing must be switched together.',
  );
  ensure(!switches[0] || authenticationMode !== 'CONFIG_MAP', 'EKS Auto Mode needs access entries.');
}

function vpcCategories(cluster: Cluster, vpc: ClusterConfig['resourcesVpcConfig'] = {}): Category[] {
  const change = { resourcesVpcConfig: { ...cluster.resourcesVpcConfig, ...vpc } };
  ensureReachable(change.resourcesVpcConfig);
  const access = {
    EndpointPublicAccess: vpc.endpointPublicAccess,
    EndpointPrivateAccess: vpc.endpointPrivateAccess,
    PublicAccessCidrs: vpc.publicAccessCidrs,
  };
  return [
    { type: 'EndpointAccessUpdate', params: access, change },
    {
      type: 'VpcConfigUpdate',
      params: { Subnets: vpc.subnetIds, SecurityGroups: vpc.securityGroupIds },
      change,
    },
  ];
}

function autoModeCategory(cluster: Cluster, request: ClusterConfig): Category {
  const { computeConfig, storageConfig, kubernetesNetworkConfig: network } = request;
  const change = {
    computeConfig,
    storageConfig,
    kubernetesNetworkConfig: {
      ...cluster.kubernetesNetworkConfig,
      elasticLoadBalancing: network?.elasticLoadBalancing,
    },
  };
  const params = {
    ComputeConfig: computeConfig,
    StorageConfig: storageConfig,
    KubernetesNetworkConfig: network,
  };
  return { type: 'AutoModeUpdate', params, change };
}

/** The categories that the request touches. */
function categoriesOf(cluster: Cluster, request: ClusterConfig): Category[] {
  const { logging, upgradePolicy, zonalShiftConfig, deletionProtection } = request;
  const authenticationMode = request.accessConfig?.authenticationMode;
  const categories: Category[] = [
    ...vpcCategories(cluster, request.resourcesVpcConfig),
    autoModeCategory(cluster, request),
    {
      type: 'LoggingUpdate',
      params: { ClusterLogging: logging },
      change: { logging: loggingWith(cluster.logging, logging) },
    },
    {
      type: 'AccessConfigUpdate',
      params: { AuthenticationMode: authenticationMode },
      change: { accessConfig: authenticationMode && { authenticationMode } },
    },
    { type: 'UpgradePolicyUpdate', params: { UpgradePolicy: upgradePolicy }, change: { upgradePolicy } },
    {
      type: 'ZonalShiftConfigUpdate',
      params: { ZonalShiftConfig: zonalShiftConfig },
      change: { zonalShiftConfig },
    },
    {
      type: 'DeletionProtectionUpdate',
      params: { DeletionProtection: deletionProtection },
      change: { deletionProtection },
    },
  ];
  return categories.filter(({ params }) => Object.values(params).some((value) => value !== undefined));
}

/** Equal for values that differ only in the order of their members or elements. */
function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const parts = Array.isArray(value)
    ? value.map(canonical)
    : Object.entries(value).flatMap(([key, member]) =>
        member === undefined ? [] : `${key}:${canonical(member)}`,
      );
  return `{${parts.sort().join()}}`;
}

function ensureAllowed(region: Region, cluster: Cluster, { type, change }: Category): void {
  const next = { ...cluster, ...change };
  ensure(
    canonical(next) !== canonical(cluster),
    'No changes needed: the cluster is already at the desired configuration.',
  );
  const from = cluster.accessConfig.authenticationMode;
  const to = next.accessConfig.authenticationMode;
  const distance = AUTHENTICATION_MODES.indexOf(to) - AUTHENTICATION_MODES.indexOf(from);
  ensure(distance === 0 || distance === 1, `Unsupported authentication mode update from ${from} to ${to}`);
  ensure(
    change.upgradePolicy?.supportType !== 'STANDARD' ||
      region.supportOf(cluster.version).status === 'STANDARD_SUPPORT',
    `Version ${cluster.version} is past standard support, so the support type must be EXTENDED.`,
  );
  if (type !== 'AutoModeUpdate') return;
  ensure(
    change.computeConfig && change.storageConfig,
    'An Auto Mode update needs computeConfig and storageConfig.',
  );
  ensureAutoModeIsWhole(next, to);
  const roles = [cluster, next].flatMap(({ computeConfig }) => computeConfig?.nodeRoleArn ?? []);
  ensure(new Set(roles).size <= 1, 'The nodeRoleArn of Auto Mode cannot be changed.');
}

function begin(state: ClusterState, { region, action }: ApiCall, { type, params, change }: Category): object {
  const failure = region.takeFailure(action);
  const seconds = region.settings.seconds.config;
  return beginUpdate(state, region, {
    type,
    params,
    seconds,
    failure,
    steps: failure ? [] : [{ type: 'cluster', change }],
  });
}

export const configOperations: Operations = {
  UpdateClusterConfig: write('POST /clusters/:name/update-config', (state, call) => {
    const request = parse(requests.clusterConfig, call.input);
    ensureCanUpdate(state, call.region);
    const [category, another] = categoriesOf(state.cluster, request);
    ensure(category, 'The type for cluster update was not provided.');
    ensure(!another, 'Only one type of update can be allowed.');
    ensureAllowed(call.region, state.cluster, category);
    return begin(state, call, category);
  }),
  AssociateEncryptionConfig: write(
    'POST /clusters/:clusterName/encryption-config/associate',
    (state, call) => {
      const change = parse(requests.associateEncryption, call.input);
      ensureCanUpdate(state, call.region);
      ensure(!state.cluster.encryptionConfig?.length, 'Encryption is already enabled for the cluster.');
      return begin(state, call, {
        type: call.action,
        params: { EncryptionConfig: change.encryptionConfig },
        change,
      });
    },
  ),
};
