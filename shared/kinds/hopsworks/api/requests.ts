/** From the manifest's vocabulary to the service's. An unset string travels as "". */
import { DEFAULT_SEARCH_DOMAIN, type Aws, type Azure, type Gcp } from '../spec/clouds.ts';
import { RONDB_DISK_SIZES, type RonDb } from '../spec/rondb.ts';
import { MARKER_TAG, type Ports, type Spec } from '../spec/spec.ts';
import type { Autoscale, Spot, WorkerGroup } from '../spec/workers.ts';
import { placeOf, registryOf } from '../placement.ts';
import { needsRegistry } from '../versions.ts';
import { mergeGroups } from '../workers.ts';

/** What a create needs, and a spec may leave open. */
export interface Identity {
  readonly name: string;
  readonly version: string;
  readonly marker: string;
}

export function createBody(spec: Spec, { name, version, marker }: Identity): object {
  const { aws_attributes: aws, azure_attributes: azure, gcp_attributes: gcp } = spec;
  const usesRegistry = needsRegistry(version) || aws?.eks_cluster_name || azure?.aks_cluster_name;
  const registry = usesRegistry ? registryOf(spec) : undefined;
  return {
    cloudProvider: placeOf(spec).cloud,
    cluster: {
      name,
      version,
      sshKeyName: spec.ssh_key ?? '',
      clusterConfiguration: {
        head: { ...nodeBody(spec.head), haEnabled: spec.head.ha_enabled },
        workers: workersBody(mergeGroups(spec.workers)),
      },
      autoscale: spec.autoscale && autoscaleBody(spec.autoscale),
      ronDB: rondbBody(spec.rondb),
      backupRetentionPeriod: spec.backup_retention_period,
      tags: Object.entries({ ...spec.tags, [MARKER_TAG]: marker }).map(([name, value]) => ({ name, value })),
      issueLetsEncrypt: spec.issue_lets_encrypt_certificate,
      attachPublicIP: spec.attach_public_ip,
      managedUsers: spec.managed_users,
      initScript: spec.init_script ?? '',
      runInitScriptFirst: spec.run_init_script_first,
      os: spec.os,
      deactivateLogReport: spec.deactivate_hopsworksai_log_collection,
      collectLogs: spec.collect_logs,
      clusterDomainPrefix: spec.cluster_domain_prefix,
      customHostedZone: spec.custom_hosted_zone,
      ...(aws && awsMembers(aws, registry)),
      ...(azure && azureMembers(azure, registry)),
      ...(gcp && gcpMembers(gcp)),
    },
  };
}

export function workersBody(workers: WorkerGroup[]): object[] {
  return workers.map((group) => ({ ...groupBody(group), spotInfo: spotBody(group.spot_config) }));
}

export function autoscaleBody({ non_gpu_workers: workers }: Autoscale): { nonGpu: object } {
  return {
    nonGpu: {
      ...nodeBody(workers),
      minWorkers: workers.min_workers,
      maxWorkers: workers.max_workers,
      standbyWorkers: workers.standby_workers,
      downscaleWaitTime: workers.downscale_wait_time,
      spotInfo: spotBody(workers.spot_config),
    },
  };
}

export function portsBody(ports: Ports): object {
  return {
    featureStore: ports.feature_store,
    onlineFeatureStore: ports.online_feature_store,
    kafka: ports.kafka,
    ssh: ports.ssh,
  };
}

interface Node {
  readonly instance_type: string;
  readonly disk_size: number;
}

function nodeBody(node: Node): object {
  return { instanceType: node.instance_type, diskSize: node.disk_size };
}

function groupBody(group: Node & { count: number }): object {
  return { ...nodeBody(group), count: group.count };
}

function spotBody(spot: Spot | undefined): object | undefined {
  return spot && { maxPrice: spot.max_price_percent, fallBackOnDemand: spot.fall_back_on_demand };
}

/** The service wants all four groups. One that the spec lacks is sent with its defaults and no type. */
function rondbBody(rondb: RonDb): object {
  const typeless = (disk_size: number, count: number): Node & { count: number } => ({
    instance_type: '',
    disk_size,
    count,
  });
  return {
    allInOne: rondb.single_node !== undefined,
    configuration: {
      ndbdDefault: { replicationFactor: rondb.configuration?.ndbd_default.replication_factor ?? 1 },
      general: {
        benchmark: {
          grantUserPrivileges: rondb.configuration?.general.benchmark.grant_user_privileges ?? false,
        },
      },
    },
    mgmd: groupBody(rondb.management_nodes ?? typeless(RONDB_DISK_SIZES.management, 1)),
    ndbd: groupBody({ ...typeless(RONDB_DISK_SIZES.data, 1), ...(rondb.single_node ?? rondb.data_nodes) }),
    mysqld: {
      ...groupBody(rondb.mysql_nodes ?? typeless(RONDB_DISK_SIZES.mysql, 1)),
      arrowFlight: rondb.mysql_nodes?.arrow_flight_with_duckdb ?? false,
    },
    api: groupBody(rondb.api_nodes ?? typeless(RONDB_DISK_SIZES.api, 0)),
  };
}

function awsMembers(aws: Aws, registry: string | undefined): object {
  const { encryption, acl } = aws.bucket;
  return {
    region: aws.region,
    bucketName: aws.bucket.name,
    bucketConfiguration: {
      encryption: {
        mode: encryption?.mode ?? 'None',
        kmsType: encryption?.kms_type ?? 'Managed',
        userKeyArn: encryption?.user_key_arn ?? '',
        bucketKey: encryption?.bucket_key ?? false,
      },
      acl: acl?.bucket_owner_full_control ? { bucketOwnerFullControl: true } : undefined,
    },
    instanceProfileArn: aws.instance_profile_arn,
    headInstanceProfileArn: aws.head_instance_profile_arn ?? '',
    vpcId: aws.network?.vpc_id ?? '',
    subnetId: aws.network?.subnet_id ?? '',
    securityGroupId: aws.network?.security_group_id ?? '',
    eksClusterName: aws.eks_cluster_name ?? '',
    ecrRegistryAccountId: registry ?? '',
    ebsEncryption: aws.ebs_encryption && { kmsKey: aws.ebs_encryption.kms_key ?? '' },
  };
}

function azureMembers(azure: Azure, registry: string | undefined): object {
  return {
    location: azure.location,
    resourceGroup: azure.resource_group,
    managedIdentity: azure.user_assigned_managed_identity,
    storageAccount: azure.container.storage_account,
    blobContainerName: azure.container.name ?? '',
    containerConfiguration: { encryption: { mode: 'None' } },
    networkResourceGroup: azure.network?.resource_group ?? '',
    virtualNetworkName: azure.network?.virtual_network_name ?? '',
    subnetName: azure.network?.subnet_name ?? '',
    securityGroupName: azure.network?.security_group_name ?? '',
    searchDomain: azure.network?.search_domain ?? DEFAULT_SEARCH_DOMAIN,
    aksClusterName: azure.aks_cluster_name ?? '',
    acrRegistryName: registry ?? '',
  };
}

function gcpMembers(gcp: Gcp): object {
  const customerManagedKey = gcp.disk_encryption?.customer_managed_encryption_key;
  return {
    project: gcp.project_id,
    region: gcp.region,
    zone: gcp.zone,
    serviceAccountEmail: gcp.service_account_email,
    bucketName: gcp.bucket.name,
    networkName: gcp.network?.network_name ?? '',
    subNetworkName: gcp.network?.subnetwork_name ?? '',
    gkeClusterName: gcp.gke_cluster_name ?? '',
    diskEncryption: customerManagedKey === undefined ? undefined : { customerManagedKey },
  };
}
