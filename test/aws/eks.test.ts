import { EKS } from '@aws-sdk/client-eks';
import { STS } from '@aws-sdk/client-sts';
import { expect, it, onTestFinished } from 'vitest';
import { expectStatus } from '../../infra/testing/conformance/scene.ts';
import { group, role, SUBNETS } from '../kinds/eks/fixtures.ts';
import { startHarness } from '../support/harness.ts';
import { startEksProxy } from './eks-proxy.ts';
import { startMoto } from './tools.ts';

const [REGION, VERSION] = ['eu-west-1', '1.33'];
const KEY = { accessKeyId: 'test', secretAccessKey: 'test' };

/** By default, moto gives a node group Amazon Linux 2 and an old version, where EKS gives it the cluster's. */
const linux = (name: string, more = {}) =>
  group(name, { version: VERSION, ami_type: 'AL2023_x86_64_STANDARD', ...more });

const manifest = (more: object) => ({
  kind: 'eks',
  name: 'shop',
  connection: 'moto',
  spec: { version: VERSION, role_arn: role('cluster'), vpc_config: { subnet_ids: SUBNETS }, ...more },
});

/** Clients that go straight to moto: one in the role's account, and one in the key's own. */
async function witnesses(endpoint: string) {
  const settings = { region: REGION, endpoint, credentials: KEY };
  const { Credentials: issued } = await new STS(settings).assumeRole({
    RoleArn: role('witness'),
    RoleSessionName: 'witness',
  });
  const credentials = {
    accessKeyId: issued!.AccessKeyId!,
    secretAccessKey: issued!.SecretAccessKey!,
    sessionToken: issued!.SessionToken,
  };
  return { eks: new EKS({ ...settings, credentials }), withoutRole: new EKS(settings) };
}

it("creates, changes and deletes a cluster in moto's EKS, through a role in another account", async () => {
  const moto = await startMoto();
  onTestFinished(() => void moto.stop());
  const proxy = await startEksProxy(moto.url, VERSION);
  onTestFinished(proxy.stop);
  const { eks, withoutRole } = await witnesses(moto.url);
  const clusterName = 'shop';
  const cluster = async () => (await eks.describeCluster({ name: clusterName })).cluster!;
  const nodeGroup = async (nodegroupName: string) =>
    (await eks.describeNodegroup({ clusterName, nodegroupName })).nodegroup!;

  const slipway = await startHarness({ simulate: [] });
  await slipway.setConnection('moto', {
    kind: 'eks',
    region: REGION,
    endpoint: proxy.url,
    role_arn: role('slipway'),
    access_key_id: KEY.accessKeyId,
    secret_access_key: KEY.secretAccessKey,
  });
  await slipway.call('POST', 'connections/moto/check');

  const created = manifest({
    tags: { team: 'retail', trial: 'yes' },
    node_groups: [
      linux('main', { instance_types: ['m5.large'], labels: { tier: 'web', trial: 'yes' } }),
      linux('old'),
    ],
  });
  expectStatus(await slipway.apply(created), 'succeeded');
  expect(await cluster()).toMatchObject({
    arn: `arn:aws:eks:${REGION}:111111111111:cluster/shop`,
    version: VERSION,
    roleArn: role('cluster'),
    resourcesVpcConfig: { subnetIds: SUBNETS },
    tags: { team: 'retail', trial: 'yes' },
  });
  expect(await nodeGroup('main')).toMatchObject({
    nodeRole: role('node'),
    instanceTypes: ['m5.large'],
    scalingConfig: { minSize: 1, maxSize: 4, desiredSize: 2 },
  });
  expect((await withoutRole.listClusters({})).clusters).toEqual([]);
  expect((await slipway.plan(created)).steps).toEqual([]);
  expect(await slipway.everythingVisible()).not.toContain((await cluster()).endpoint);

  const changed = manifest({
    tags: { team: 'search' },
    enabled_cluster_log_types: ['audit'],
    node_groups: [
      linux('main', {
        instance_types: ['m5.large'],
        labels: { tier: 'api' },
        taint: [{ key: 'dedicated', value: 'api', effect: 'NO_SCHEDULE' }],
        scaling_config: { min_size: 3, max_size: 6 },
      }),
      linux('new', { capacity_type: 'SPOT' }),
    ],
  });
  expectStatus(await slipway.apply(changed, { replace: true }), 'succeeded');
  const { tags, logging } = await cluster();
  expect(tags).toEqual({ team: 'search', 'slipway:marker': expect.any(String) });
  expect(logging!.clusterLogging).toContainEqual({ enabled: true, types: ['audit'] });
  const { labels, taints, scalingConfig } = await nodeGroup('main');
  expect({ labels, taints, scalingConfig }).toEqual({
    labels: { tier: 'api' },
    taints: [{ key: 'dedicated', value: 'api', effect: 'NO_SCHEDULE' }],
    scalingConfig: { minSize: 3, maxSize: 6, desiredSize: 3 },
  });
  expect((await eks.listNodegroups({ clusterName })).nodegroups).toEqual(['main', 'new']);
  expect((await slipway.plan(changed)).steps).toEqual([]);

  await eks.createFargateProfile({
    clusterName,
    fargateProfileName: 'jobs',
    podExecutionRoleArn: role('pods'),
    selectors: [{ namespace: 'jobs' }],
  });
  // moto has no Kubernetes API in which to look for load balancers.
  expectStatus(await slipway.run('delete', 'shop', { leave: 'load-balancers' }), 'succeeded');
  expect((await eks.listClusters({})).clusters).toEqual([]);

  expect(proxy.actions).toEqual({
    moto: new Set([
      'AssumeRole',
      'ListClusters',
      'CreateCluster',
      'DescribeCluster',
      'UpdateClusterConfig',
      'DeleteCluster',
      'ListNodegroups',
      'CreateNodegroup',
      'DescribeNodegroup',
      'UpdateNodegroupConfig',
      'DeleteNodegroup',
      'ListFargateProfiles',
      'DescribeFargateProfile',
      'DeleteFargateProfile',
      'TagResource',
      'UntagResource',
    ]),
    madeUp: new Set([
      'DescribeClusterVersions',
      'ListAddons',
      'ListCapabilities',
      'ListUpdates',
      'DescribeUpdate',
    ]),
    refused: new Set(),
  });
});
