import { describe, expect, onTestFinished, test } from 'vitest';
import { Faults } from '../../../shared/model/faults.ts';
import { startHopsworks } from '../../../shared/kinds/hopsworks/simulator/simulator.ts';
import { startHttpVendor } from '../../../shared/sdk/simulator/http-vendor.ts';
import { HopsworksApi } from '../../../shared/kinds/hopsworks/api/client.ts';
import { specOf } from '../../../shared/kinds/hopsworks/mapping.ts';
import { specSchema } from '../../../shared/kinds/hopsworks/spec/spec.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { TransientError } from '../../../shared/model/errors.ts';
import { autoscale, AWS, AZURE, GCP, onAws, requestFor, RONDB_CLUSTER, workers } from './fixtures.ts';

const signal = new AbortController().signal;
const KEY_ARN = 'arn:aws:kms:us-east-2:123456789012:alias/features';

const FULL_AWS = {
  ...AWS,
  name: 'features',
  version: '3.8.0',
  ssh_key: 'operator',
  head: { instance_type: 'm5.2xlarge', disk_size: 300, ha_enabled: true },
  workers: workers(2, { disk_size: 100, spot_config: { max_price_percent: 60, fall_back_on_demand: false } }),
  rondb: {
    ...RONDB_CLUSTER,
    data_nodes: { instance_type: 'r5.xlarge', count: 3 },
    mysql_nodes: { instance_type: 'c5.large', arrow_flight_with_duckdb: true },
    api_nodes: { instance_type: 'c5.xlarge', count: 1 },
    configuration: {
      ndbd_default: { replication_factor: 3 },
      general: { benchmark: { grant_user_privileges: true } },
    },
  },
  backup_retention_period: 14,
  tags: { team: 'ml' },
  issue_lets_encrypt_certificate: false,
  managed_users: false,
  init_script: '#!/usr/bin/env bash\ntrue\n',
  run_init_script_first: true,
  os: 'centos',
  collect_logs: true,
  cluster_domain_prefix: 'ml',
  custom_hosted_zone: 'clusters.example',
  ...onAws({
    head_instance_profile_arn: 'arn:aws:iam::123456789012:instance-profile/head',
    network: { vpc_id: 'vpc-1', subnet_id: 'subnet-1', security_group_id: 'sg-1' },
    eks_cluster_name: 'jobs',
    ecr_registry_account_id: '210987654321',
    ebs_encryption: { kms_key: 'disks' },
    bucket: {
      name: 'features-data',
      encryption: { mode: 'SSE-KMS', kms_type: 'User', user_key_arn: KEY_ARN, bucket_key: true },
      acl: { bucket_owner_full_control: true },
    },
  }),
};

const FULL_AZURE = {
  ...AZURE,
  name: 'features',
  version: '3.7.0',
  autoscale: autoscale({ instance_type: 'Standard_D4_v3', max_workers: 4, spot_config: {} }),
  deactivate_hopsworksai_log_collection: true,
  azure_attributes: {
    ...AZURE.azure_attributes,
    container: { storage_account: 'featuresdata', name: 'features', encryption: {} },
    network: {
      virtual_network_name: 'vnet',
      subnet_name: 'subnet',
      security_group_name: 'nsg',
      resource_group: 'networks',
      search_domain: 'corp.example',
    },
    aks_cluster_name: 'jobs',
  },
};

const FULL_GCP = {
  ...GCP,
  name: 'features',
  version: '3.7.0',
  attach_public_ip: false,
  gcp_attributes: {
    ...GCP.gcp_attributes,
    network: { network_name: 'net', subnetwork_name: 'subnet' },
    gke_cluster_name: 'jobs',
    disk_encryption: { customer_managed_encryption_key: 'disks' },
  },
};

describe('a create request', () => {
  test('spells out an AWS cluster', () => {
    expect(requestFor(FULL_AWS, { marker: 'ours' })).toEqual({
      cloudProvider: 'AWS',
      cluster: {
        name: 'features',
        version: '3.8.0',
        sshKeyName: 'operator',
        clusterConfiguration: {
          head: { instanceType: 'm5.2xlarge', diskSize: 300, haEnabled: true },
          workers: [
            {
              instanceType: 'm5.xlarge',
              diskSize: 100,
              count: 2,
              spotInfo: { maxPrice: 60, fallBackOnDemand: false },
            },
          ],
        },
        ronDB: {
          allInOne: false,
          configuration: {
            ndbdDefault: { replicationFactor: 3 },
            general: { benchmark: { grantUserPrivileges: true } },
          },
          mgmd: { instanceType: 't3a.medium', diskSize: 30, count: 1 },
          ndbd: { instanceType: 'r5.xlarge', diskSize: 512, count: 3 },
          mysqld: { instanceType: 'c5.large', diskSize: 128, count: 1, arrowFlight: true },
          api: { instanceType: 'c5.xlarge', diskSize: 30, count: 1 },
        },
        backupRetentionPeriod: 14,
        tags: [
          { name: 'team', value: 'ml' },
          { name: 'slipway-marker', value: 'ours' },
        ],
        issueLetsEncrypt: false,
        attachPublicIP: true,
        managedUsers: false,
        initScript: '#!/usr/bin/env bash\ntrue\n',
        runInitScriptFirst: true,
        os: 'centos',
        deactivateLogReport: false,
        collectLogs: true,
        clusterDomainPrefix: 'ml',
        customHostedZone: 'clusters.example',
        region: 'us-east-2',
        bucketName: 'features-data',
        bucketConfiguration: {
          encryption: { mode: 'SSE-KMS', kmsType: 'User', userKeyArn: KEY_ARN, bucketKey: true },
          acl: { bucketOwnerFullControl: true },
        },
        instanceProfileArn: 'arn:aws:iam::123456789012:instance-profile/hopsworks',
        headInstanceProfileArn: 'arn:aws:iam::123456789012:instance-profile/head',
        vpcId: 'vpc-1',
        subnetId: 'subnet-1',
        securityGroupId: 'sg-1',
        eksClusterName: 'jobs',
        ecrRegistryAccountId: '210987654321',
        ebsEncryption: { kmsKey: 'disks' },
      },
    });
  });

  test('spells out an Azure cluster', () => {
    expect(requestFor(FULL_AZURE)).toMatchObject({
      cloudProvider: 'AZURE',
      cluster: {
        location: 'northeurope',
        resourceGroup: 'features',
        managedIdentity: 'hopsworks',
        storageAccount: 'featuresdata',
        blobContainerName: 'features',
        containerConfiguration: { encryption: { mode: 'None' } },
        networkResourceGroup: 'networks',
        virtualNetworkName: 'vnet',
        subnetName: 'subnet',
        securityGroupName: 'nsg',
        searchDomain: 'corp.example',
        aksClusterName: 'jobs',
        acrRegistryName: 'featuresimages',
        deactivateLogReport: true,
        autoscale: { nonGpu: { minWorkers: 0, maxWorkers: 4, standbyWorkers: 0.5, downscaleWaitTime: 300 } },
      },
    });
    expect(requestFor(AZURE).cluster.searchDomain).toBe('internal.cloudapp.net');
  });

  test('spells out a GCP cluster', () => {
    expect(requestFor(FULL_GCP)).toMatchObject({
      cloudProvider: 'GCP',
      cluster: {
        project: 'features',
        region: 'europe-north1',
        zone: 'europe-north1-a',
        serviceAccountEmail: 'hopsworks@features.example',
        bucketName: 'features-data',
        networkName: 'net',
        subNetworkName: 'subnet',
        gkeClusterName: 'jobs',
        diskEncryption: { customerManagedKey: 'disks' },
        attachPublicIP: false,
      },
    });
  });

  test('puts a single RonDB node among the data nodes, and sends the other groups without a type', () => {
    expect(requestFor(AWS).cluster.ronDB).toMatchObject({
      allInOne: true,
      configuration: { ndbdDefault: { replicationFactor: 1 } },
      mgmd: { instanceType: '', diskSize: 30, count: 1 },
      ndbd: { instanceType: 't3a.xlarge', diskSize: 512, count: 1 },
      mysqld: { instanceType: '', diskSize: 128, count: 1 },
      api: { instanceType: '', diskSize: 30, count: 0 },
    });
  });

  test.each([
    ['3.0.0', {}, ''],
    ['3.0.0_hotfix', {}, ''],
    ['3.0.0', { eks_cluster_name: 'jobs' }, '123456789012'],
    ['3.10.0', {}, '123456789012'],
  ])('for %s with %j names the registry %j', (version, attributes, registry) => {
    expect(requestFor({ ...AWS, version, ...onAws(attributes) }).cluster.ecrRegistryAccountId).toBe(registry);
  });
});

test.each([
  ['AWS', FULL_AWS],
  ['Azure', FULL_AZURE],
  ['GCP', FULL_GCP],
])('a cluster on %s reads back as the spec that made it, without the marker', async (_cloud, written) => {
  const simulator = await startHopsworks({ clock: new Clock() });
  onTestFinished(() => simulator.close());
  const id = simulator.seedCluster(requestFor(written));
  const cluster = await new HopsworksApi({ connection: simulator.connection, signal }).cluster(id);
  expect(specOf(cluster!)).toEqual(specSchema.parse(written));
});

describe('a response', () => {
  /** A client of a server that gives one response to everything. */
  async function responding(status, body, routes = {}) {
    const server = await startHttpVendor({
      faults: new Faults(),
      routes,
      admit: () => {},
      errorReply: () => ({ status, body }),
    });
    onTestFinished(server.close);
    return new HopsworksApi({ connection: { endpoint: server.endpoint, api_key: 'key' }, signal });
  }

  test.each([404, 200])(
    'defect 9: "not found" under HTTP %i is tolerated only by get and delete',
    async (status) => {
      const versions = () => ({ status: 200, body: { code: 200, payload: { versions: [] } } });
      const routes = { 'GET /api/clusters/hopsworks/versions/:cloud': versions };
      const api = await responding(status, { code: 404, message: 'no such thing' }, routes);
      await expect(api.cluster('1')).resolves.toBeUndefined();
      await expect(api.delete('1')).resolves.toBe(false);
      await expect(api.clusters()).rejects.toThrow('no such thing');
      await expect(api.change('PUT', ['1', 'stop'])).rejects.toMatchObject({ reply: 'not-found' });
      const spec = { ...specSchema.parse(AWS), name: 'features', version: '3.7.0' };
      await expect(api.create(spec, 'ours')).rejects.toThrow('no such thing');
    },
  );

  test("that is some web server's 404 does not mean that the cluster is gone", async () => {
    const api = await responding(404, '<h1>Not Found</h1>');
    await expect(api.cluster('1')).rejects.toThrow("Check the connection's endpoint");
  });

  test('of "not found" to every route does not mean that the cluster is gone', async () => {
    const api = await responding(404, { code: 404, message: 'no such route' });
    await expect(api.cluster('1')).rejects.toMatchObject({ reply: 'unreadable' });
  });

  test('that lacks its list is not an empty list', async () => {
    const api = await responding(200, { code: 200, payload: {} });
    await expect(api.clusters()).rejects.toMatchObject({ reply: 'unreadable' });
  });

  test("of 403 is a refusal only if it is the service's own, to a change", async () => {
    const api = await responding(403, { code: 403, message: 'not allowed' });
    await expect(api.change('PUT', ['1', 'stop'])).rejects.not.toBeInstanceOf(TransientError);
    await expect(api.cluster('1')).rejects.toMatchObject({ reply: 'unreadable' });
  });

  test('with ports and autoscale settings that Slipway does not know keeps them through a change', async () => {
    const cluster = {
      id: '1',
      name: 'features',
      provider: 'AWS',
      version: '3.7.0',
      state: 'running',
      clusterConfiguration: { head: {} },
      ports: { ssh: true, jupyter: true },
      autoscale: { gpu: { maxWorkers: 2 }, nonGpu: { maxWorkers: 1, zone: 'a', spotInfo: { maxPrice: 50 } } },
    };
    const sent: any[] = [];
    const record = ({ body }) => (sent.push(body), { status: 200, body: { code: 200 } });
    const api = await responding(
      200,
      { code: 200, payload: { cluster } },
      { 'POST /api/clusters/1/:part': record },
    );
    const spec = specSchema.parse({ ...AWS, autoscale: autoscale({ max_workers: 4 }) });
    const held = (await api.cluster('1'))!;
    await api.setPorts(held, spec.open_ports);
    await api.enableAutoscale(held, spec.autoscale!);
    expect(sent).toMatchObject([
      { ports: { ssh: false, jupyter: true } },
      { autoscale: { gpu: { maxWorkers: 2 }, nonGpu: { maxWorkers: 4, zone: 'a' } } },
    ]);
    expect(sent[1].autoscale.nonGpu).not.toHaveProperty('spotInfo');
  });

  test('of 403 points to the connection', async () => {
    const api = await responding(403, 'Forbidden');
    await expect(api.clusters()).rejects.toThrow(/API key.*slipway connection set/);
  });

  test.each([
    ['a server error in the envelope', { code: 503, message: 'later' }],
    ['unreadable, to a call that may have acted', 'OK'],
  ])('that is %s may pass', async (_what, body) => {
    const api = await responding(200, body);
    await expect(api.change('PUT', ['1', 'stop'])).rejects.toBeInstanceOf(TransientError);
  });

  test('may leave out, or send null for, whatever is unset', async () => {
    const cluster = {
      id: '1',
      name: 'features',
      provider: 'AWS',
      version: '3.7.0',
      state: 'running',
      tags: null,
      autoscale: {},
      clusterConfiguration: { head: { instanceType: 'm5.2xlarge', diskSize: 512 }, workers: null },
      ronDB: { allInOne: true, ndbd: { instanceType: 't3a.xlarge', diskSize: 512 } },
      aws: { region: 'us-east-2', vpcId: '' },
      azure: { location: '' },
    };
    const api = await responding(200, { code: 200, payload: { cluster } });
    const spec = specOf((await api.cluster('1'))!);
    expect(spec).toMatchObject({ tags: {}, workers: [], aws_attributes: { region: 'us-east-2' } });
    for (const path of ['autoscale', 'aws_attributes.network', 'azure_attributes'])
      expect(spec).not.toHaveProperty(path);
  });
});
