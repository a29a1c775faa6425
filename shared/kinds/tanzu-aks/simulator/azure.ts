/** Azure's part: what it fills in, and what it refuses. */
import ipaddr from 'ipaddr.js';
import { sameJson, valueAt } from '../../../sdk/core.ts';
import { ensure, sparse } from './protobuf.ts';
import { fixedInPool, type Cluster, type Pool } from './schemas.ts';

type Config = Cluster['spec']['config'];

/** A made-up catalogue: the newest patch of each minor. */
const NEWEST_PATCH: Record<string, number> = { 26: 12, 27: 16, 28: 15, 29: 11, 30: 7, 31: 3, 32: 2, 33: 1 };
const SPOT_KEY = 'kubernetes.azure.com/scalesetpriority';

const FIXED_IN_CLUSTER = [
  'location',
  'nodeResourceGroupName',
  'diskEncryptionSetId',
  'linuxConfig',
  'networkConfig',
  'apiServerAccessConfig.enablePrivateCluster',
];

export function imageFor(version: string): string {
  return `AKSUbuntu-2204gen2containerd-2024${version.split('.')[1]}.01.0`;
}

/** The newest patch of the next minor, if the catalogue has one. */
export function versionAfter(version: string): string | undefined {
  const minor = numbersOf(version)[0] + 1;
  return minor in NEWEST_PATCH ? resolveVersion(`1.${minor}`) : undefined;
}

export function completeConfig({ fullName, spec: { config } }: Cluster): Config {
  const network = config.networkConfig;
  const { networkPlugin = 'kubenet', networkPluginMode } = network;
  const hasPodRange = networkPlugin === 'kubenet' || networkPluginMode === 'overlay';
  ensure(!networkPluginMode || networkPlugin === 'azure', 'overlay mode needs the azure network plugin');
  ensure(hasPodRange || !network.podCidrs?.length, 'pod CIDRs need kubenet or overlay mode');

  const serviceCidrs = network.serviceCidrs?.length ? network.serviceCidrs : ['10.0.0.0/16'];
  const dnsServiceIp = network.dnsServiceIp ?? serviceCidrs[0]?.replace(/\d*\/\d+$/, '10') ?? '';
  const isInRange = serviceCidrs.some((range) => contains(range, dnsServiceIp));
  ensure(isInRange, 'the DNS service IP is outside the service CIDR');

  return {
    nodeResourceGroupName: `MC_${fullName.resourceGroupName}_${fullName.name}_${config.location}`,
    storageConfig: { enableDiskCsiDriver: true, enableFileCsiDriver: true, enableSnapshotController: true },
    ...config,
    version: resolveVersion(config.version),
    sku: { name: 'BASIC', tier: 'FREE', ...config.sku },
    tags: { ...config.tags, 'account.tmc.cloud.vmware.com': fullName.credentialName },
    networkConfig: {
      loadBalancerSku: 'standard',
      networkDataplane: 'azure',
      ...network,
      networkPlugin,
      serviceCidrs,
      dnsServiceIp,
      podCidrs: hasPodRange && !network.podCidrs?.length ? ['10.244.0.0/16'] : network.podCidrs,
    },
  };
}

export function checkConfigChange(from: Config, to: Config): void {
  ensureUnchanged(FIXED_IN_CLUSTER, from, to);
  const [[oldMinor, oldPatch], [minor, patch]] = [numbersOf(from.version), numbersOf(to.version)];
  const move = `from ${from.version} to ${to.version}`;
  ensure(minor === oldMinor ? patch >= oldPatch : minor > oldMinor, `downgrading ${move} is not allowed`);
  ensure(minor <= oldMinor + 1, `upgrading ${move} skips a minor version`);
}

export function completePool({ fullName, spec }: Pool, { networkConfig, version }: Config): Pool['spec'] {
  const { count = 0, autoScaling, podSubnetId } = spec;
  const isFlat = networkConfig.networkPlugin === 'azure' && !networkConfig.networkPluginMode;
  ensure(/^[a-z][a-z0-9]{0,11}$/.test(fullName.name), 'the node pool name is not valid');
  ensure(spec.mode === 'USER' || count >= 1, 'a system pool needs at least one node');
  ensure(!podSubnetId || (isFlat && spec.vnetSubnetId), 'a pod subnet needs Azure CNI and a node subnet');
  const { enabled, minCount = 0, maxCount = 0 } = autoScaling ?? {};
  const isInBounds = minCount >= (spec.mode === 'SYSTEM' ? 1 : 0) && minCount <= count && count <= maxCount;
  ensure(!enabled || isInBounds, 'count must lie within minCount and maxCount');
  return {
    type: 'VIRTUAL_MACHINE_SCALE_SETS',
    osType: 'LINUX',
    osDiskType: 'MANAGED',
    scaleSetPriority: 'REGULAR',
    nodeImageVersion: imageFor(version),
    maxPods: isFlat ? 30 : 110,
    ...spec,
    osDiskSizeGb: spec.osDiskSizeGb || 128,
    autoScaling: enabled ? autoScaling : undefined,
    ...spotSettings(spec),
  };
}

export function checkPoolChange(from: Pool['spec'], to: Pool['spec']): void {
  ensureUnchanged(Object.keys(fixedInPool), from, to);
  ensure(
    from.nodeImageVersion === to.nodeImageVersion || (from.count ?? 0) === (to.count ?? 0),
    'a node pool cannot be upgraded and scaled at once',
  );
}

function spotSettings(spec: Pool['spec']): Partial<Pool['spec']> {
  if (spec.scaleSetPriority !== 'SPOT') {
    const hasSpotSettings = spec.scaleSetEvictionPolicy || spec.spotMaxPrice;
    ensure(!hasSpotSettings, 'only spot pools have a price or an eviction policy');
    return {};
  }
  ensure(spec.mode === 'USER' && spec.type !== 'AVAILABILITY_SET', 'a spot pool must be a user scale set');
  return {
    scaleSetEvictionPolicy: spec.scaleSetEvictionPolicy ?? 'DELETE',
    spotMaxPrice: Math.fround(spec.spotMaxPrice || -1),
    nodeLabels: { ...spec.nodeLabels, [SPOT_KEY]: 'spot' },
    nodeTaints: [
      ...(spec.nodeTaints ?? []).filter(({ key }) => key !== SPOT_KEY),
      { key: SPOT_KEY, value: 'spot', effect: 'NO_SCHEDULE' },
    ],
  };
}

function resolveVersion(version: string): string {
  const [, minor = '', patch] = version.split('.');
  const newest = NEWEST_PATCH[minor] ?? -1;
  ensure(Number(patch ?? 0) <= newest, `version ${version} is not supported in this region`);
  return `1.${minor}.${patch ?? newest}`;
}

function numbersOf(version: string): [minor: number, patch: number] {
  const [, minor = 0, patch = 0] = version.split('.').map(Number);
  return [minor, patch];
}

function contains(range: string, address: string): boolean {
  if (!ipaddr.isValidCIDR(range) || !ipaddr.isValid(address)) return false;
  const [network, parsed] = [ipaddr.parseCIDR(range), ipaddr.parse(address)];
  return network[0].kind() === parsed.kind() && parsed.match(network);
}

function ensureUnchanged(paths: string[], from: object, to: object): void {
  const [before, after] = [sparse(from), sparse(to)];
  for (const path of paths) {
    const keys = path.split('.');
    ensure(sameJson(valueAt(before, keys), valueAt(after, keys)), `changing ${path} is not allowed`);
  }
}
