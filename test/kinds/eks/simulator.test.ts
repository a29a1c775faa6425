/** The rules that the simulated EKS enforces, as the real SDK clients meet them. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EKS, paginateListClusters } from '@aws-sdk/client-eks';
import { STS } from '@aws-sdk/client-sts';
import { SignatureV4 } from '@smithy/signature-v4';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startEks } from '../../../shared/kinds/eks/simulator/simulator.ts';
import { Clock } from '../../../shared/model/clock.ts';

const START = Date.UTC(2030, 0, 1);
const DAY = 86_400;
const ROLE = 'arn:aws:iam::111111111111:role/some/path';
const name = 'shop';
const clusterName = name;
const main = { clusterName, nodegroupName: 'main' };
const creation = {
  name: 'new',
  version: '1.33',
  roleArn: ROLE,
  resourcesVpcConfig: { subnetIds: ['a', 'b'] },
};

async function begin({ folder, now = START }: { folder?: string; now?: number } = {}) {
  const vendor = await startEks({ clock: new Clock(1, () => now), folder });
  onTestFinished(() => vendor.close());
  const { region, endpoint, access_key_id, secret_access_key } = vendor.connection;
  const credentials = { accessKeyId: access_key_id, secretAccessKey: secret_access_key };
  const config = { region, endpoint, credentials, maxAttempts: 1 };
  const eks = new EKS(config);
  const pass = (seconds: number) => void (now += seconds * 1000);

  async function bearer(cluster = name, keys = credentials) {
    const hostname = 'sts.sandbox.invalid';
    const signer = new SignatureV4({ service: 'sts', region, credentials: keys, sha256: eks.config.sha256 });
    const { query } = await signer.presign(
      {
        method: 'GET',
        protocol: 'https:',
        hostname,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        headers: { host: hostname, 'x-k8s-aws-id': cluster },
      },
      { expiresIn: 60, signingDate: new Date(now) },
    );
    const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>).toString()}`;
    return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
  }

  const actual = () => vendor.clusters()[0]!;
  return {
    vendor,
    config,
    eks,
    pass,
    bearer,
    actual,
    /** Waits out an update, and returns how it ended. */
    finish: async (started: Promise<{ update?: { id?: string } }>, part = {}) => {
      const updateId = (await started).update?.id;
      pass(60);
      return (await eks.describeUpdate({ name, updateId, ...part })).update!;
    },
    kubernetes: async (path: string, { method = 'GET', token = '' } = {}) => {
      const headers = { authorization: `Bearer ${token || (await bearer())}` };
      const response = await fetch(actual().cluster.endpoint + path, { method, headers });
      return { status: response.status, body: (await response.json()) as any };
    },
  };
}

async function seeded(seed = {}) {
  const scene = await begin();
  return { ...scene, id: scene.vendor.seed({ name, version: '1.32', ...seed }) };
}

function outcome(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'accepted',
    (error: Error) => error.name.replace(/Exception$/, ''),
  );
}

describe('the simulated EKS', () => {
  it('keeps accounts apart, and checks keys, signatures, external ids and expiry', async () => {
    const { vendor, config, eks, pass } = await seeded({ account: '222222222222' });
    const sts = new STS(config);
    const request = { RoleArn: vendor.connectionTo('222222222222').role_arn, RoleSessionName: 'test' };
    vendor.externalIds[request.RoleArn] = 'ours';
    expect(await outcome(sts.assumeRole(request))).toBe('AccessDenied');
    const keys = (await sts.assumeRole({ ...request, ExternalId: 'ours' })).Credentials!;
    const credentials = {
      accessKeyId: keys.AccessKeyId!,
      secretAccessKey: keys.SecretAccessKey!,
      sessionToken: keys.SessionToken!,
    };
    const other = new EKS({ ...config, credentials });
    expect((await new STS({ ...config, credentials }).getCallerIdentity()).Account).toBe('222222222222');
    expect([(await eks.listClusters()).clusters, (await other.listClusters()).clusters]).toEqual([
      [],
      [name],
    ]);

    const mistyped = new EKS({ ...config, credentials: { ...credentials, secretAccessKey: 'wrong' } });
    expect(await outcome(mistyped.listClusters())).toBe('InvalidSignature');
    pass(3600);
    expect(await outcome(other.listClusters())).toBe('ExpiredToken');
    expect(vendor.calls.filter(({ mutating }) => mutating)).toEqual([]);
  });

  it('creates a cluster and its parts, with the access entries that EKS makes', async () => {
    const { eks, pass, actual } = await begin();
    const group = { ...main, nodeRole: ROLE, subnets: ['a'] };
    await eks.createCluster({ ...creation, name, accessConfig: { authenticationMode: 'API' } });
    expect(await outcome(eks.createNodegroup(group))).toBe('ResourceInUse');
    pass(20);
    const podIdentityAssociations = [{ serviceAccount: 'dns', roleArn: ROLE }];
    const { addon } = await eks.createAddon({ clusterName, addonName: 'coredns', podIdentityAssociations });
    pass(4);
    expect(actual().addons[0]?.status).toBe('DEGRADED');
    expect(await outcome(eks.createNodegroup({ ...group, amiType: 'AL2_x86_64' }))).toBe('InvalidParameter');
    expect(await outcome(eks.createNodegroup({ ...group, scalingConfig: { minSize: 3 } }))).toBe(
      'InvalidParameter',
    );
    const { nodegroup } = await eks.createNodegroup(group);
    pass(12);
    await eks.tagResource({ resourceArn: nodegroup?.nodegroupArn, tags: { a: '1', 'a b': '2', c: '3' } });
    await eks.untagResource({ resourceArn: nodegroup?.nodegroupArn, tagKeys: ['a b', 'a'] });
    expect(actual().nodeGroups[0]?.tags).toEqual({ c: '3' });
    expect(actual()).toMatchObject({
      addons: [{ status: 'ACTIVE' }],
      kubelets: { main: ['1.33', '1.33'] },
      podIdentityAssociations: [{ ownerArn: addon?.addonArn }],
    });
    expect((await eks.listAccessEntries({ clusterName })).accessEntries).toHaveLength(3);
    const { accessEntry } = await eks.describeAccessEntry({ clusterName, principalArn: ROLE });
    expect(accessEntry?.type).toBe('EC2_LINUX');
  });

  it('associates and disassociates access policies', async () => {
    const { eks } = await seeded();
    const entry = { clusterName, principalArn: ROLE };
    const policy = { ...entry, policyArn: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy' };
    await eks.createAccessEntry(entry);
    expect(await outcome(eks.createAccessEntry(entry))).toBe('ResourceInUse');
    await eks.associateAccessPolicy({ ...policy, accessScope: { type: 'cluster' } });
    expect((await eks.listAssociatedAccessPolicies(entry)).associatedAccessPolicies).toHaveLength(1);
    await eks.disassociateAccessPolicy(policy);
    expect(await outcome(eks.disassociateAccessPolicy(policy))).toBe('ResourceNotFound');
  });

  it('takes one changed category of settings at a time', async () => {
    const { eks, finish } = await seeded();
    const configure = (change: object) => eks.updateClusterConfig({ name, ...change });
    const logging = { clusterLogging: [{ types: ['api'], enabled: true }] };
    expect((await finish(configure({ logging }))).type).toBe('LoggingUpdate');
    for (const change of [
      { logging },
      { resourcesVpcConfig: { endpointPrivateAccess: true, subnetIds: ['x', 'y'] } },
      { accessConfig: { authenticationMode: 'CONFIG_MAP' } },
      { computeConfig: { enabled: true } },
    ])
      expect(await outcome(configure(change))).toBe('InvalidParameter');
    expect((await finish(configure({ accessConfig: { authenticationMode: 'API' } }))).status).toBe(
      'Successful',
    );
  });

  it('runs one update at a time behind a lagging status, and remembers tokens', async () => {
    const { vendor, eks, pass, id, actual } = await seeded();
    const request = { name, version: '1.33', clientRequestToken: 'first' };
    vendor.beginOwnUpdate(id, 10);
    expect(await outcome(eks.updateClusterVersion(request))).toBe('ResourceInUse');
    pass(10);
    expect(await outcome(eks.updateClusterVersion({ name, version: '1.34' }))).toBe('InvalidParameter');
    const { update } = await eks.updateClusterVersion(request);
    expect([actual().cluster.status, vendor.truthOf(id).condition]).toEqual(['ACTIVE', 'busy']);
    pass(3);
    expect(actual().cluster.status).toBe('UPDATING');
    expect((await eks.updateClusterVersion(request)).update?.id).toBe(update?.id);
    expect(vendor.actions.at(-1)).toMatchObject({
      action: 'UpdateClusterVersion',
      cluster: name,
      replayed: true,
    });
    expect(await outcome(eks.updateClusterVersion({ ...request, force: true }))).toBe('InvalidParameter');
    expect(await outcome(eks.updateNodegroupVersion(main))).toBe('ResourceInUse');
    vendor.assumptions.repeatedTokenReturnsFirstUpdate = false;
    expect(await outcome(eks.updateClusterVersion(request))).toBe('ResourceInUse');
  });

  it('fails a node group into mixed kubelets, which block a rollback until they are re-rolled', async () => {
    const { vendor, eks, finish, actual, id } = await seeded();
    const before = actual().nodeGroups[0]!.releaseVersion;
    const roll = (version: string) => finish(eks.updateNodegroupVersion({ ...main, version }), main);
    vendor.faults.arm({ type: 'fail-upgrade' });
    vendor.faults.arm({ type: 'fail-rollback' });
    expect((await finish(eks.updateClusterVersion({ name, version: '1.33' }))).status).toBe('Successful');
    const mismatched = eks.updateNodegroupVersion({ ...main, version: '1.33', releaseVersion: before });
    expect(await outcome(mismatched)).toBe('InvalidParameter');
    expect((await roll('1.33')).errors).toMatchObject([{ errorCode: 'PodEvictionFailure' }]);
    expect(actual()).toMatchObject({
      nodeGroups: [{ version: '1.32', status: 'ACTIVE' }],
      kubelets: { main: ['1.33', '1.32'] },
    });
    expect(await outcome(eks.updateClusterVersion({ name, version: '1.32' }))).toBe('InvalidState');
    expect([(await roll('1.32')).status, (await roll('1.32')).status]).toEqual(['Failed', 'Successful']);
    expect((await finish(eks.updateClusterVersion({ name, version: '1.32' }))).type).toBe('VersionRollback');
    expect(vendor.truthOf(id)).toEqual({ version: '1.32', condition: 'healthy' });
    expect(await outcome(eks.updateClusterVersion({ name, version: '1.31', force: true }))).toBe(
      'InvalidRequest',
    );
  });

  it('lets a node group go back only as assumed, and nothing after seven days', async () => {
    const { vendor, eks, finish, pass, id } = await seeded();
    vendor.actOutside(id, 'upgrade');
    await finish(eks.updateNodegroupVersion({ ...main, version: '1.33' }), main);
    const back = () => outcome(eks.updateNodegroupVersion({ ...main, version: '1.32' }));
    vendor.assumptions.nodeGroupsCanGoBack = false;
    expect(await back()).toBe('InvalidParameter');
    vendor.assumptions.nodeGroupsCanGoBack = true;
    pass(7 * DAY);
    expect(await back()).toBe('InvalidParameter');
    expect(await outcome(eks.updateClusterVersion({ name, version: '1.32', force: true }))).toBe(
      'InvalidRequest',
    );
    vendor.assumptions.nodeRollbackNeedsWindow = false;
    expect(await back()).toBe('accepted');
  });

  it('moves a custom AMI by its template alone', async () => {
    const template = (version: string) => ({ launchTemplate: { name: 'custom', version } });
    const { vendor, eks, finish, actual, id } = await seeded({
      nodeGroups: [{ name: 'main', ...template('1') }],
    });
    vendor.actOutside(id, 'upgrade');
    expect(await outcome(eks.updateNodegroupVersion({ ...main, version: '1.33' }))).toBe('InvalidParameter');
    for (const [version, minor] of [
      ['2', '1.33'],
      ['1', '1.32'],
    ] as const) {
      await finish(eks.updateNodegroupVersion({ ...main, ...template(version) }), main);
      expect(actual().kubelets.main).toEqual([minor, minor]);
    }
  });

  it('holds add-ons to the catalogue, and loses settings that an update omits', async () => {
    const { eks, finish, actual } = await seeded({
      addons: [{ name: 'vpc-cni', configurationValues: '{}' }, { name: 'kube-proxy' }],
    });
    const move = (addonName: string, addonVersion: string) =>
      eks.updateAddon({ clusterName, addonName, addonVersion });
    const { addons } = await eks.describeAddonVersions({ addonName: 'vpc-cni', kubernetesVersion: '1.32' });
    const minors = addons?.[0]?.addonVersions?.map(({ addonVersion }) => addonVersion?.split('.')[1]);
    expect(minors).toEqual(['21', '20', '19', '18', '17']);
    expect(await outcome(move('kube-proxy', 'v1.33.0-eksbuild.2'))).toBe('InvalidParameter');
    expect(await outcome(move('vpc-cni', 'v1.21.2-eksbuild.1'))).toBe('InvalidParameter');
    await finish(move('vpc-cni', 'v1.20.1-eksbuild.1'), { addonName: 'vpc-cni' });
    expect(actual().addons[0]).not.toHaveProperty('configurationValues');
  });

  it('lists stale insights until a refresh completes', async () => {
    const { vendor, eks, pass, id } = await seeded();
    const errors = async () =>
      (await eks.listInsights({ clusterName, filter: { statuses: ['ERROR'] } })).insights?.map(
        (one) => one.name,
      );
    vendor.setInsights(id, [{ name: 'old', status: 'ERROR' }], { isStale: true });
    vendor.setInsights(id, [{ name: 'new', status: 'ERROR' }]);
    await eks.startInsightsRefresh({ clusterName });
    expect(await errors()).toEqual(['old']);
    pass(2);
    expect((await eks.describeInsightsRefresh({ clusterName })).status).toBe('COMPLETED');
    expect(await errors()).toEqual(['new']);
    expect(vendor.calls.filter(({ mutating }) => mutating)).toEqual([]);
    vendor.assumptions.enforcesUpgradeInsights = true;
    expect(await outcome(eks.updateClusterVersion({ name, version: '1.33' }))).toBe('InvalidState');
  });

  it('admits to Kubernetes only a fresh token for this cluster, from a principal with access', async () => {
    const { eks, kubernetes, bearer, pass } = await seeded({ otherNodes: [{ type: 'karpenter' }] });
    const token = await bearer();
    const { body } = await kubernetes('/api/v1/nodes?labelSelector=karpenter.sh/nodepool', { token });
    expect(body.items).toHaveLength(1);
    expect((await kubernetes('/version', { token: await bearer('another') })).status).toBe(401);
    pass(901);
    expect((await kubernetes('/version', { token })).status).toBe(401);
    await eks.deleteAccessEntry({ clusterName, principalArn: 'arn:aws:iam::111111111111:user/slipway' });
    expect((await kubernetes('/version')).status).toBe(401);
  });

  it('breaks the application from the end of an upgrade until the control plane is back', async () => {
    const { vendor, eks, finish, kubernetes } = await seeded();
    vendor.faults.arm({ type: 'break-application' });
    for (const [version, available] of [
      ['1.33', undefined],
      ['1.32', 3],
    ] as const) {
      await finish(eks.updateClusterVersion({ name, version }));
      const { body } = await kubernetes('/apis/apps/v1/namespaces/shop/deployments/storefront');
      expect(body.status.availableReplicas).toBe(available);
    }
  });

  it('deletes only an empty cluster, and counts the load balancers left behind', async () => {
    const loadBalancers = [{ name: 'web' }, { name: 'api', kind: 'Ingress' }];
    const { vendor, eks, pass, kubernetes } = await seeded({
      loadBalancers,
      fargateProfiles: ['jobs'],
      capabilities: ['argo'],
    });
    await kubernetes('/api/v1/namespaces/shop/services/web', { method: 'DELETE' });
    expect((await kubernetes('/api/v1/services')).body.items).toHaveLength(1);
    for (const remove of [
      () => eks.deleteNodegroup(main),
      () => eks.deleteFargateProfile({ clusterName, fargateProfileName: 'jobs' }),
      () => eks.deleteCapability({ clusterName, capabilityName: 'argo' }),
    ]) {
      await remove();
      expect(await outcome(eks.deleteCluster({ name }))).toBe('ResourceInUse');
      pass(12);
    }
    await eks.deleteCluster({ name });
    pass(12);
    expect([vendor.clusters(), vendor.orphanedLoadBalancers]).toEqual([[], 1]);
  });

  it('pages lists, lags and denies on request', async () => {
    const { vendor, eks, pass } = await seeded();
    vendor.pageSize = 1;
    const pages = async () => {
      const all = [];
      for await (const { clusters } of paginateListClusters({ client: eks }, {})) all.push(clusters);
      return all;
    };
    vendor.faults.arm({ type: 'lagging-list' });
    await eks.createCluster(creation);
    expect(await pages()).toEqual([[name]]);
    pass(20);
    expect(await pages()).toEqual([['new'], [name]]);

    vendor.faults.arm({ type: 'stale-reads' });
    await eks.deleteNodegroup(main);
    expect((await eks.describeNodegroup(main)).nodegroup?.status).toBe('ACTIVE');
    vendor.faults.arm({ type: 'false-not-found' });
    expect(await outcome(eks.describeCluster({ name }))).toBe('ResourceNotFound');
    expect(vendor.calls.at(-1)?.rejected).toBe(false);
  });

  it('keeps its work and its support dates over a restart', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'eks-simulator-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const first = await begin({ folder });
    first.vendor.seed({ name, version: '1.32' });
    first.vendor.faults.arm({ type: 'stale-reads' });
    await first.eks.updateClusterVersion({ name, version: '1.33' });
    await first.vendor.close();

    const { eks } = await begin({ folder, now: START + DAY * 1000 });
    expect((await eks.describeCluster({ name })).cluster?.version).toBe('1.33');
    const { clusterVersions } = await eks.describeClusterVersions({
      clusterVersions: ['1.29', '1.30', '1.32'],
    });
    expect(clusterVersions).toMatchObject([
      { versionStatus: 'STANDARD_SUPPORT', endOfStandardSupportDate: new Date(START + 120 * DAY * 1000) },
      { versionStatus: 'EXTENDED_SUPPORT' },
      { versionStatus: 'UNSUPPORTED' },
    ]);
  });
});
