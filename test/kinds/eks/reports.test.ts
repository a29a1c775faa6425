/** What users of other tools have run into. Each case names the public report. */
import { expect, it } from 'vitest';
import { group, role, VIEW_POLICY } from './fixtures.ts';
import { adopted, created, expectStatus } from './scene.ts';

it.each([true, false])(
  "waits out AWS's own update behind an ACTIVE status (containers-roadmap 1500; it blocks the parts too: %s)",
  async (excludes) => {
    const { slipway, vendor, id, at, running } = await adopted();
    vendor.assumptions.partsExcludeEachOther = excludes;
    vendor.beginOwnUpdate(id, 1200);
    slipway.once(
      () => running().controlPlane === '1.33' && vendor.truthOf(id).condition === 'healthy',
      () => vendor.beginOwnUpdate(id, 1200),
    );
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    const refused = new Set(
      vendor.actions.filter(({ rejected, mutating }) => rejected && mutating).map(({ action }) => action),
    );
    expect([...refused]).toEqual(['UpdateClusterVersion', ...(excludes ? ['UpdateNodegroupVersion'] : [])]);
  },
);

it.each([
  [true, true],
  [true, false],
  [false, false],
])(
  'never submits a running upgrade again (rancher/eks-operator 547; a token replays: %s, and binds its parameters: %s)',
  async (replays, binds) => {
    const { slipway, vendor, at, accepted } = await adopted({ addons: [] });
    Object.assign(vendor.assumptions, {
      repeatedTokenReturnsFirstUpdate: replays,
      tokenRefusesOtherParameters: binds,
    });
    // The release is refused on the way back, so one step sends two different calls.
    vendor.assumptions.nodeRollbackAcceptsRelease = false;
    vendor.seconds.controlPlane = 600;
    vendor.faults.arm({ type: 'drop-reply', times: 100 });
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expectStatus(await slipway.apply(at('1.33'), { retry: true }), 'succeeded');
    const tokens = accepted().map(({ input }) => input.clientRequestToken);
    expect([tokens.length, new Set(tokens).size]).toEqual([6, 6]);
  },
);

it('repeats a call that never arrived with the same token (rancher/eks-operator 547)', async () => {
  const { slipway, vendor, at } = await adopted({ addons: [] });
  vendor.refuseNext('UpdateClusterVersion', { type: 'ServerException', status: 500, message: 'Oops.' });
  expectStatus(await slipway.apply(at('1.33')), 'succeeded');
  const [first, second, ...more]: any[] = vendor.actions.filter(
    ({ action }) => action === 'UpdateClusterVersion',
  );
  expect([second.input.clientRequestToken, more]).toEqual([first.input.clientRequestToken, []]);
});

it('follows an upgrade whose execution was stopped, and does not submit it again (rancher/eks-operator 547)', async () => {
  const { slipway, vendor, at, after, sent } = await adopted({ addons: [] });
  Object.assign(vendor.seconds, { controlPlane: 3000, statusLag: 2900 });
  after('UpdateClusterVersion', () => slipway.stopExecutions());
  expectStatus(await slipway.apply(at('1.33')), 'needs-attention');
  expectStatus(await slipway.run('retry', 'shop'), 'succeeded');
  expect(sent()).toEqual(['UpdateClusterVersion 1.33', 'UpdateNodegroupVersion main 1.33']);
  expect(vendor.actions.filter(({ rejected, mutating }) => rejected && mutating)).toEqual([]);
});

it('changes the version and the access one after the other (aws-cdk 33452)', async () => {
  const { vendor, change } = await created({ access_config: undefined });
  const policy_associations = [{ policy_arn: VIEW_POLICY, access_scope: { type: 'cluster' } }];
  const calls = await change({
    version: '1.33',
    access_config: { authentication_mode: 'API' },
    access_entries: [{ principal_arn: role('support'), policy_associations }],
  });
  expect(calls.map(({ action, input }) => input.accessConfig?.authenticationMode ?? action).slice(3)).toEqual(
    ['API_AND_CONFIG_MAP', 'API', 'CreateAccessEntry', 'AssociateAccessPolicy'],
  );
  expect(vendor.actions.filter(({ rejected, mutating }) => rejected && mutating)).toEqual([]);
});

it('moves a pinned kube-proxy after the control plane (terraform-aws-eks 2570)', async () => {
  const { slipway, vendor, at, sent } = await adopted({ addons: [{ name: 'kube-proxy' }] });
  // Even if EKS were to list it for the old version.
  vendor.addonVersions['kube-proxy']
    .find(({ version }) => version.startsWith('v1.33'))!
    .clusterVersions.push('1.32');
  const addons = [{ addon_name: 'kube-proxy', addon_version: 'v1.33.0-eksbuild.2' }];
  expectStatus(await slipway.apply(at('1.33', { addons })), 'succeeded');
  expect(sent()).toEqual([
    'UpdateClusterVersion 1.33',
    'UpdateNodegroupVersion main 1.33',
    'UpdateAddon kube-proxy v1.33.0-eksbuild.2',
  ]);
});

it('sends an AMI release with its own version, and refuses one of another (eksctl 7976)', async () => {
  const { slipway, at, accepted, running } = await adopted({ addons: [] });
  const old = running().images[0][0]!;
  const pinned = (release_version: string) =>
    at('1.33', { node_groups: [{ node_group_name: 'main', release_version }] });
  await expect(slipway.plan(pinned(old))).rejects.toThrow(
    `pins the AMI release ${old}, which is not one for 1.33`,
  );

  const release = old.replace('1.32', '1.33');
  expectStatus(await slipway.apply(pinned(release)), 'succeeded');
  expect(accepted()[1].input).toMatchObject({ version: '1.33', releaseVersion: release });
});

it('names the nodes that a disruption budget held (eksctl 3397)', async () => {
  const { slipway, vendor, at } = await adopted();
  vendor.failNext('UpdateNodegroupVersion', {
    errorCode: 'PodEvictionFailure',
    errorMessage: 'Reached max retries while trying to evict pods.',
    resourceIds: ['ip-10-0-1-17'],
  });
  const { error } = await slipway.apply(at('1.33'));
  expect(error).toContain(
    'PodEvictionFailure: Reached max retries while trying to evict pods (ip-10-0-1-17).',
  );
});

it('lets one insight be waived, and still enforces the others (containers-roadmap 2569)', async () => {
  const { slipway, vendor, id, at } = await adopted();
  vendor.setInsights(id, [
    { name: 'Deprecated APIs', status: 'ERROR' },
    { name: 'Add-on compatibility', status: 'ERROR' },
  ]);
  const { error } = await slipway.apply(at('1.33'), { waive: 'insight/deprecated-apis' });
  expect(error).toMatch(/have errors\. "Add-on compatibility" is ERROR: Issues found\. To upgrade/);
  const both = 'insight/deprecated-apis,insight/add-on-compatibility';
  expectStatus(await slipway.apply(at('1.33'), { waive: both }), 'succeeded');
});

it('refuses Amazon Linux 2 on 1.33 before anything moves, even two hops ahead (terraform-aws-eks 3373)', async () => {
  const { slipway, at, sent } = await adopted({
    version: '1.31',
    nodeGroups: [{ name: 'old', amiType: 'AL2_x86_64' }],
  });
  const operation = await slipway.apply(at('1.33'), { waive: 'no-image/old' });
  expect(operation).toMatchObject({ status: 'failed', errorCode: 'refused' });
  expect(operation.error).toContain(
    'Node group old uses AL2_x86_64, and Amazon Linux 2 has no image for 1.33',
  );
  expect(sent()).toEqual([]);
});

it('says that the subnets are full, and sends nothing to go back (containers-roadmap 1693)', async () => {
  const { slipway, vendor, at, sent } = await adopted();
  vendor.failNext('UpdateClusterVersion', {
    errorCode: 'InsufficientFreeAddresses',
    errorMessage: 'Five free addresses are needed',
    resourceIds: ['subnet-0a1b2c3d'],
  });
  const { error, steps } = await slipway.apply(at('1.33'));
  expect(error).toContain('InsufficientFreeAddresses: Five free addresses are needed (subnet-0a1b2c3d).');
  expect(steps.filter(({ phase }) => phase === 'rollback')).toEqual([]);
  expect(sent()).toEqual(['UpdateClusterVersion 1.33']);
  expect(await slipway.get('shop')).toMatchObject({ status: 'ready', runningVersion: '1.32' });
});

it('raises the desired size with the minimum, in the same call (terraform-aws-eks 835)', async () => {
  const { change } = await created({
    node_groups: [group('main', { scaling_config: { min_size: 1, max_size: 6 } })],
  });
  const calls = await change({
    node_groups: [group('main', { scaling_config: { min_size: 3, max_size: 6 } })],
  });
  expect(calls.map(({ input }) => input.scalingConfig)).toEqual([{ minSize: 3, maxSize: 6, desiredSize: 3 }]);
});
