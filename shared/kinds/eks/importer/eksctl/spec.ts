/** What a ClusterConfig says, in a spec's words. */
import type { Attributes } from '../../../../sdk/importer/contract.ts';
import { LOG_TYPES } from '../../spec/spec.ts';
import type { Config, NodeGroupConfig } from './config.ts';

/** For x86 and for Arm. */
const AMI_TYPES = new Map([
  ['amazonlinux2023', ['AL2023_x86_64_STANDARD', 'AL2023_ARM_64_STANDARD']],
  ['amazonlinux2', ['AL2_x86_64', 'AL2_ARM_64']],
  ['bottlerocket', ['BOTTLEROCKET_x86_64', 'BOTTLEROCKET_ARM_64']],
]);
const ARM = /^(a1|[a-z]+\d+g[a-z]*)\./;
const ACCELERATED = /^(p|g|gr|inf|trn)\d/;

export function specOf(config: Config): Attributes {
  const {
    metadata,
    iam,
    accessConfig: access,
    autoModeConfig: auto,
    kubernetesNetworkConfig: network,
  } = config;
  const logs = config.cloudWatch?.clusterLogging?.enableTypes;
  const autoSwitch = auto?.enabled ? { enabled: true } : undefined;
  return {
    name: metadata.name,
    version: /^(latest|auto|default)$/.test(metadata.version ?? '') ? undefined : metadata.version,
    force_update_version: metadata.forceUpdateVersion,
    role_arn: iam?.serviceRoleARN,
    vpc_config: vpcOf(config),
    kubernetes_network_config: ifAny({
      ip_family: network?.ipFamily?.toLowerCase(),
      service_ipv4_cidr: network?.serviceIPv4CIDR,
      elastic_load_balancing: autoSwitch,
    }),
    access_config: ifAny({
      authentication_mode: access?.authenticationMode,
      bootstrap_cluster_creator_admin_permissions: access?.bootstrapClusterCreatorAdminPermissions,
    }),
    enabled_cluster_log_types: logs?.some((type) => type === '*' || type === 'all') ? [...LOG_TYPES] : logs,
    upgrade_policy: ifAny({ support_type: config.upgradePolicy?.supportType }),
    encryption_config: ifAny({ provider: ifAny({ key_arn: config.secretsEncryption?.keyARN }) }),
    zonal_shift_config: ifAny({ enabled: config.zonalShiftConfig?.enabled }),
    compute_config: autoSwitch && {
      ...autoSwitch,
      node_pools: auto?.nodePools ?? ['general-purpose', 'system'],
      node_role_arn: auto?.nodeRoleARN,
    },
    storage_config: ifAny({ block_storage: autoSwitch }),
    tags: metadata.tags,
    node_groups: config.managedNodeGroups?.map((group) => groupOf(group, config)),
    addons: config.addons?.map((addon) => ({
      addon_name: addon.name,
      configuration_values: addon.configurationValues,
      service_account_role_arn: addon.serviceAccountRoleARN,
      pod_identity_association: addon.podIdentityAssociations?.map((identity) => ({
        service_account: identity.serviceAccountName,
        role_arn: identity.roleARN,
      })),
      resolve_conflicts_on_create: /^preserve$/i.test(addon.resolveConflicts ?? '')
        ? undefined
        : addon.resolveConflicts,
      resolve_conflicts_on_update: addon.resolveConflicts,
    })),
    access_entries: access?.accessEntries?.map((entry) => ({
      principal_arn: entry.principalARN,
      type: entry.type === 'STANDARD' ? undefined : entry.type,
      kubernetes_groups: entry.kubernetesGroups,
      user_name: entry.kubernetesUsername,
      policy_associations: entry.accessPolicies?.map((policy) => ({
        policy_arn: policy.policyARN,
        access_scope: policy.accessScope,
      })),
    })),
    pod_identity_associations: iam?.podIdentityAssociations?.map((identity) => ({
      namespace: identity.namespace,
      service_account: identity.serviceAccountName,
      role_arn: identity.roleARN,
      target_role_arn: identity.targetRoleARN,
      disable_session_tags: identity.disableSessionTags,
    })),
  };
}

function vpcOf({ vpc, privateCluster }: Config): Attributes | undefined {
  const { private: inner, public: outer } = vpc?.subnets ?? {};
  const subnets = [inner, vpc?.controlPlaneOnPrivateSubnets ? {} : outer].flatMap((each) =>
    Object.values(each ?? {}),
  );
  const endpoints = privateCluster?.enabled
    ? { publicAccess: false, privateAccess: true }
    : vpc?.clusterEndpoints;
  return ifAny({
    subnet_ids: vpc?.controlPlaneSubnetIDs ?? allOrNone(subnets.map(({ id }) => id)),
    security_group_ids: vpc?.controlPlaneSecurityGroupIDs ?? allOrNone([vpc?.securityGroup]),
    endpoint_public_access: endpoints?.publicAccess,
    endpoint_private_access: endpoints?.privateAccess,
    public_access_cidrs: vpc?.publicAccessCIDRs,
  });
}

function groupOf(group: NodeGroupConfig, config: Config): Attributes {
  const types = group.instanceTypes ?? allOrNone([group.instanceType]);
  return {
    node_group_name: group.name,
    launch_template: group.launchTemplate,
    node_role_arn: group.iam?.instanceRoleARN,
    subnet_ids: subnetsOf(group, config),
    scaling_config: ifAny({
      min_size: group.minSize,
      max_size: group.maxSize,
      desired_size: group.desiredCapacity,
    }),
    instance_types: types,
    ami_type: amiTypeOf(group, types ?? []),
    capacity_type: group.spot ? 'SPOT' : undefined,
    labels: group.labels,
    taint: group.taints?.map((taint) => ({
      ...taint,
      effect: taint.effect.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase(),
    })),
    update_config: ifAny({
      max_unavailable: group.updateConfig?.maxUnavailable,
      max_unavailable_percentage: group.updateConfig?.maxUnavailablePercentage,
    }),
    node_repair_config: ifAny({ enabled: group.nodeRepairConfig?.enabled }),
    tags: group.tags,
  };
}

/** A group names its subnets by id, by their key under `vpc.subnets`, by zone, or not at all. */
function subnetsOf(group: NodeGroupConfig, { vpc }: Config): string[] | undefined {
  const usable = Object.entries(vpc?.subnets?.[group.privateNetworking ? 'private' : 'public'] ?? {});
  if (group.subnets)
    return allOrNone(
      group.subnets.map(
        (name) => usable.find(([key]) => key === name)?.[1].id ?? /^subnet-\w+$/.exec(name)?.[0],
      ),
    );
  const inZones = usable.filter(([key, { az = key }]) => group.availabilityZones?.includes(az) ?? true);
  return allOrNone(inZones.map(([, { id }]) => id));
}

/** Undefined where it takes more than the file to tell. */
function amiTypeOf(
  { amiFamily = '', ami, launchTemplate }: NodeGroupConfig,
  types: readonly string[],
): string | undefined {
  const [first] = types;
  if (ami || launchTemplate || first === undefined || types.some((type) => ACCELERATED.test(type)))
    return undefined;
  return AMI_TYPES.get(amiFamily.toLowerCase())?.[ARM.test(first) ? 1 : 0];
}

function allOrNone(ids: readonly (string | undefined)[]): string[] | undefined {
  const known = ids.filter((id) => id !== undefined);
  return known.length > 0 && known.length === ids.length ? known : undefined;
}

function ifAny(block: Attributes): Attributes | undefined {
  return Object.values(block).some((value) => value !== undefined) ? block : undefined;
}
