/** From the service's vocabulary back to the manifest's. */
import { isoTime, type Json } from '../../../sdk/core.ts';
import type { Aws, Azure, Gcp } from '../spec/clouds.ts';
import type { RonDb } from '../spec/rondb.ts';
import { MARKER_TAG, type Ports, type Spec } from '../spec/spec.ts';
import type { Autoscale, Spot, WorkerGroup } from '../spec/workers.ts';
import { mergeGroups } from '../workers.ts';
import type { Cluster } from './answers.ts';

export function specOf(cluster: Cluster): Spec {
  const { provider, aws, azure, gcp, clusterConfiguration } = cluster;
  const autoscale = autoscaleOf(cluster);
  const tags = cluster.tags.filter(({ name }) => name !== MARKER_TAG);
  return {
    name: cluster.name,
    version: cluster.version,
    ssh_key: cluster.sshKeyName,
    head: { ...nodeOf(clusterConfiguration.head), ha_enabled: clusterConfiguration.head.haEnabled },
    // The workers that autoscale runs are its business, and no part of a spec.
    workers: autoscale ? [] : workersOf(cluster),
    autoscale,
    rondb: cluster.ronDB ? rondbOf(cluster.ronDB) : {},
    open_ports: portsOf(cluster),
    update_state: 'none',
    backup_retention_period: cluster.backupRetentionPeriod,
    tags: Object.fromEntries(tags.map(({ name, value }) => [name, value])),
    issue_lets_encrypt_certificate: cluster.letsEncryptIssued,
    attach_public_ip: cluster.publicIPAttached,
    managed_users: cluster.managedUsers,
    init_script: cluster.initScript,
    run_init_script_first: cluster.runInitScriptFirst,
    os: cluster.os,
    deactivate_hopsworksai_log_collection: cluster.deactivateLogReport,
    collect_logs: cluster.collectLogs,
    cluster_domain_prefix: cluster.clusterDomainPrefix,
    custom_hosted_zone: cluster.customHostedZone,
    aws_attributes: provider === 'AWS' && aws ? awsOf(aws) : undefined,
    azure_attributes: provider === 'AZURE' && azure ? azureOf(azure) : undefined,
    gcp_attributes: provider === 'GCP' && gcp ? gcpOf(gcp) : undefined,
  };
}

export function outputsOf(cluster: Cluster): Record<string, Json | undefined> {
  const { clusterConfiguration, ronDB, upgradeInProgress: upgrade } = cluster;
  const dateOf = (seconds: number): string | undefined => (seconds > 0 ? isoTime(seconds * 1000) : undefined);
  return {
    cluster_id: cluster.id,
    url: cluster.url,
    version: runningVersionOf(cluster),
    state: cluster.state,
    activation_state: cluster.activationState,
    creation_date: dateOf(cluster.createdOn),
    start_date: dateOf(cluster.startedOn),
    upgrade_in_progress: upgrade ? { from_version: upgrade.from, to_version: upgrade.to } : undefined,
    head_node_id: clusterConfiguration.head.nodeId,
    private_ips: {
      head: clusterConfiguration.head.privateIp,
      workers: clusterConfiguration.workers.flatMap(({ privateIps }) => privateIps),
      ...(ronDB?.allInOne
        ? { single_node: ronDB.ndbd.privateIps }
        : {
            management_nodes: ronDB?.mgmd.privateIps,
            data_nodes: ronDB?.ndbd.privateIps,
            mysql_nodes: ronDB?.mysqld.privateIps,
            api_nodes: ronDB?.api.privateIps,
          }),
    },
  };
}

/** The service shows the new version from the start of an upgrade, and after one that failed. */
export function runningVersionOf({ version, upgradeInProgress }: Cluster): string {
  return upgradeInProgress?.from ?? version;
}

/** Every worker there is, those of autoscale included. */
export function workersOf(cluster: Cluster): WorkerGroup[] {
  return mergeGroups(
    cluster.clusterConfiguration.workers.map((group) => ({
      ...groupOf(group),
      spot_config: spotOf(group.spotInfo),
    })),
  );
}

export function autoscaleOf(cluster: Cluster): Autoscale | undefined {
  const workers = cluster.autoscale?.nonGpu;
  if (!workers) return undefined;
  return {
    non_gpu_workers: {
      ...nodeOf(workers),
      min_workers: workers.minWorkers,
      max_workers: workers.maxWorkers,
      standby_workers: workers.standbyWorkers,
      downscale_wait_time: workers.downscaleWaitTime,
      spot_config: spotOf(workers.spotInfo),
    },
  };
}

export function portsOf({ ports }: Cluster): Ports {
  return {
    feature_store: ports?.featureStore ?? false,
    online_feature_store: ports?.onlineFeatureStore ?? false,
    kafka: ports?.kafka ?? false,
    ssh: ports?.ssh ?? false,
  };
}

type Part<Name extends keyof Cluster> = NonNullable<Cluster[Name]>;
type Group = Part<'ronDB'>['ndbd'];
type SpotInfo = Part<'clusterConfiguration'>['workers'][number]['spotInfo'];

function nodeOf(node: Pick<Group, 'instanceType' | 'diskSize'>): {
  instance_type: string;
  disk_size: number;
} {
  return { instance_type: node.instanceType, disk_size: node.diskSize };
}

function groupOf(group: Group): { instance_type: string; disk_size: number; count: number } {
  return { ...nodeOf(group), count: group.count };
}

function spotOf(spot: SpotInfo): Spot | undefined {
  return spot ? { max_price_percent: spot.maxPrice, fall_back_on_demand: spot.fallBackOnDemand } : undefined;
}

function rondbOf({ allInOne, configuration, mgmd, ndbd, mysqld, api }: Part<'ronDB'>): RonDb {
  if (allInOne) return { single_node: nodeOf(ndbd) };
  return {
    management_nodes: { ...nodeOf(mgmd), count: 1 },
    data_nodes: groupOf(ndbd),
    mysql_nodes: { ...groupOf(mysqld), arrow_flight_with_duckdb: mysqld.arrowFlight },
    api_nodes: api.instanceType === '' ? undefined : groupOf(api),
    configuration: {
      ndbd_default: { replication_factor: configuration?.ndbdDefault?.replicationFactor ?? 2 },
      general: {
        benchmark: { grant_user_privileges: configuration?.general?.benchmark?.grantUserPrivileges ?? false },
      },
    },
  };
}

function awsOf(aws: Part<'aws'>): Aws {
  const { encryption, acl } = aws.bucketConfiguration ?? {};
  return {
    region: aws.region,
    bucket: {
      name: aws.bucketName,
      encryption: {
        mode: encryption?.mode ?? 'None',
        kms_type: encryption?.kmsType ?? 'Managed',
        user_key_arn: encryption?.userKeyArn,
        bucket_key: encryption?.bucketKey ?? false,
      },
      acl: { bucket_owner_full_control: acl?.bucketOwnerFullControl ?? false },
    },
    instance_profile_arn: aws.instanceProfileArn,
    head_instance_profile_arn: aws.headInstanceProfileArn,
    network:
      aws.vpcId && aws.subnetId
        ? { vpc_id: aws.vpcId, subnet_id: aws.subnetId, security_group_id: aws.securityGroupId }
        : undefined,
    eks_cluster_name: aws.eksClusterName,
    ecr_registry_account_id: aws.ecrRegistryAccountId,
    ebs_encryption: aws.ebsEncryption ? { kms_key: aws.ebsEncryption.kmsKey } : undefined,
  };
}

function azureOf(azure: Part<'azure'>): Azure {
  return {
    location: azure.location,
    resource_group: azure.resourceGroup,
    user_assigned_managed_identity: azure.managedIdentity,
    container: {
      storage_account: azure.storageAccount,
      name: azure.blobContainerName,
      encryption: { mode: 'None' },
    },
    network:
      azure.virtualNetworkName && azure.subnetName
        ? {
            virtual_network_name: azure.virtualNetworkName,
            subnet_name: azure.subnetName,
            security_group_name: azure.securityGroupName,
            resource_group: azure.networkResourceGroup,
            search_domain: azure.searchDomain,
          }
        : undefined,
    aks_cluster_name: azure.aksClusterName,
    acr_registry_name: azure.acrRegistryName,
  };
}

function gcpOf(gcp: Part<'gcp'>): Gcp {
  return {
    project_id: gcp.project,
    region: gcp.region,
    zone: gcp.zone,
    service_account_email: gcp.serviceAccountEmail,
    bucket: { name: gcp.bucketName },
    network:
      gcp.networkName && gcp.subNetworkName
        ? { network_name: gcp.networkName, subnetwork_name: gcp.subNetworkName }
        : undefined,
    gke_cluster_name: gcp.gkeClusterName,
    disk_encryption: { customer_managed_encryption_key: gcp.diskEncryption?.customerManagedKey },
  };
}
