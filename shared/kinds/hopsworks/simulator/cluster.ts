/** How a create request becomes a cluster, and how a cluster reads back. The two differ in shape. */
import { randomUUID } from 'node:crypto';
import { ensureSupported, isAfter300 } from './catalogue.ts';
import { ensure } from './envelope.ts';
import * as shapes from './shapes.ts';
import type { Cluster, CreateRequest } from './shapes.ts';

export function newCluster(request: CreateRequest, epochSeconds: number): Cluster {
  const { cloudProvider, cluster } = request;
  const { head } = cluster.clusterConfiguration;
  const workers = cluster.clusterConfiguration.workers.filter(({ count }) => count > 0);
  const { allInOne, mgmd, ndbd, mysqld, api } = cluster.ronDB;
  const databaseNodes = allInOne ? [ndbd] : [mgmd, ndbd, mysqld, api].filter(({ count }) => count > 0);
  const autoscaled = cluster.autoscale ? [cluster.autoscale.nonGpu] : [];
  ensureSupported(cloudProvider, [head, ...workers, ...databaseNodes, ...autoscaled]);
  ensure(!cluster.autoscale || workers.length === 0, 'A cluster has either workers or autoscale.');

  const id = randomUUID();
  return {
    ...shapes.settingsSchema.parse(cluster),
    ...cloudResources(request, id.slice(0, 8)),
    id,
    provider: cloudProvider,
    state: 'pending',
    createdOn: epochSeconds,
    startedOn: epochSeconds,
    head,
    workers,
    ports: { featureStore: false, onlineFeatureStore: false, kafka: false, ssh: false },
    publicIPAttached: cluster.attachPublicIP,
    letsEncryptIssued: cluster.issueLetsEncrypt,
    backupPipelineInProgress: false,
  };
}

/** The service makes whatever part of the network the request leaves empty. */
function cloudResources(request: CreateRequest, suffix: string): Pick<Cluster, 'aws' | 'azure' | 'gcp'> {
  const needsRegistry = isAfter300(request.cluster.version);
  switch (request.cloudProvider) {
    case 'AWS': {
      const aws = shapes.awsSchema.parse(request.cluster);
      ensure(
        aws.ecrRegistryAccountId || !(needsRegistry || aws.eksClusterName),
        'The ECR account is missing.',
      );
      aws.vpcId ||= `vpc-${suffix}`;
      aws.subnetId ||= `subnet-${suffix}`;
      aws.securityGroupId ||= `sg-${suffix}`;
      return { aws };
    }
    case 'AZURE': {
      const azure = shapes.azureSchema.parse(request.cluster);
      ensure(azure.acrRegistryName || !(needsRegistry || azure.aksClusterName), 'The ACR name is missing.');
      ensure(request.cluster.sshKeyName, 'An SSH key is required on Azure.');
      ensure(!request.cluster.collectLogs, 'Logs cannot be collected on Azure.');
      azure.networkResourceGroup ||= azure.resourceGroup;
      azure.virtualNetworkName ||= `vnet-${suffix}`;
      azure.subnetName ||= `subnet-${suffix}`;
      azure.securityGroupName ||= `nsg-${suffix}`;
      return { azure };
    }
    case 'GCP': {
      const gcp = shapes.gcpSchema.parse(request.cluster);
      gcp.networkName ||= `network-${suffix}`;
      gcp.subNetworkName ||= `subnetwork-${suffix}`;
      return { gcp };
    }
  }
}

export function activationStateOf(cluster: Cluster): 'stoppable' | 'startable' | 'terminable' {
  if (cluster.upgradeInProgress || cluster.backupPipelineInProgress) return 'terminable';
  if (cluster.state === 'running') return 'stoppable';
  return ['stopped', 'externally-stopped'].includes(cluster.state) ? 'startable' : 'terminable';
}

export function viewOf(cluster: Cluster): object {
  const { head, workers, ronDB, ...rest } = cluster;
  // An upgrade that fails early leaves a head with no disk on record.
  const diskSize = cluster.state === 'error' && cluster.upgradeInProgress ? 0 : head.diskSize;
  return {
    ...rest,
    url: `https://${cluster.id}.hopsworks.example/hopsworks`,
    activationState: activationStateOf(cluster),
    initializationStage: cluster.state,
    clusterConfiguration: {
      head: { ...head, diskSize, nodeId: `head-${cluster.id.slice(0, 8)}`, privateIp: '10.0.0.4' },
      workers: workers.map((group, index) => withAddresses(group, 10 + index)),
    },
    ronDB: {
      ...ronDB,
      mgmd: withAddresses(ronDB.mgmd, 1),
      ndbd: withAddresses(ronDB.ndbd, 2),
      mysqld: withAddresses(ronDB.mysqld, 3),
      api: withAddresses(ronDB.api, 4),
    },
  };
}

function withAddresses(group: { count: number }, subnet: number): object {
  // One subnet's worth at most, so that an absurd count costs nothing.
  const length = Math.min(group.count, 250);
  return { ...group, privateIps: Array.from({ length }, (_, host) => `10.0.${subnet % 256}.${host + 4}`) };
}
