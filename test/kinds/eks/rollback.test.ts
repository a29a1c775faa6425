import { describe, expect, it } from 'vitest';
import { group } from './fixtures.ts';
import { adopted, CHECKED, created, DAY, expectStatus } from './scene.ts';

const TWO_GROUPS = { nodeGroups: [{ name: 'apps' }, { name: 'system' }] };
const ADDON_FAILURE = { errorCode: 'ConfigurationConflict', errorMessage: 'Conflicts found.' };

describe('an automatic rollback', () => {
  it('from the bake is one call, and replaces no node', async () => {
    const { slipway, vendor, at, accepted, running, live } = await adopted(TWO_GROUPS);
    const before = running();
    vendor.faults.arm({ type: 'break-application' });
    const operation = await slipway.apply(at('1.33', {}, CHECKED));
    expectStatus(operation, 'rolled-back');
    expect(operation.error).toMatch(/^Check "storefront" failed 3 times/);
    expect(accepted().map(({ action, input }) => [action, input.version, input.force])).toEqual([
      ['UpdateClusterVersion', '1.33', undefined],
      ['UpdateClusterVersion', '1.32', undefined],
    ]);
    expect([running(), live().nodesReplaced]).toEqual([before, 0]);
    expect((await slipway.get('shop')).rollbackUntil).toBeUndefined();
  });

  it.each([true, false])(
    're-rolls a group whose update failed (EKS reports the old version: %s)',
    async (reportsOld) => {
      const { slipway, vendor, at, sent, running } = await adopted(TWO_GROUPS);
      vendor.assumptions.failedNodeUpdateLeavesOldVersion = reportsOld;
      const before = running();
      vendor.faults.arm({ type: 'fail-upgrade', after: 1 });
      expectStatus(await slipway.apply(at('1.33')), 'rolled-back');
      expect(sent().slice(3)).toEqual([
        'UpdateNodegroupVersion system 1.32',
        'UpdateNodegroupVersion apps 1.32',
        'UpdateClusterVersion 1.32',
      ]);
      expect(running()).toEqual(before);
    },
  );

  it('sends no force and no OVERWRITE that the new manifest has withdrawn', async () => {
    const { slipway, vendor, at, accepted } = await adopted(
      {},
      {
        node_groups: [{ node_group_name: 'main', force_update_version: true }],
        addons: [{ addon_name: 'coredns', resolve_conflicts_on_update: 'OVERWRITE' }],
      },
    );
    vendor.failNext('UpdateAddon', ADDON_FAILURE);
    expectStatus(await slipway.apply(at('1.33')), 'rolled-back');
    expect(JSON.stringify(accepted())).not.toMatch(/"force"|OVERWRITE/);
  });

  it("keeps an add-on's configuration that no manifest had, which is replaced only after the commit", async () => {
    const { slipway, vendor, id, withSpec, live } = await created({
      addons: [{ addon_name: 'coredns' }, { addon_name: 'kube-proxy' }],
    });
    const coredns = (addons: any[]) => addons.find(({ addonName }) => addonName === 'coredns');
    vendor.edit(id, ({ addons }) => (coredns(addons).configurationValues = '{"replicaCount":5}'));
    slipway.once(
      () => coredns(live().addons).status === 'UPDATING',
      () => vendor.failNext('UpdateAddon', ADDON_FAILURE),
    );
    const addons = [
      { addon_name: 'coredns', configuration_values: '{"replicaCount":2}' },
      { addon_name: 'kube-proxy' },
    ];
    expectStatus(await slipway.apply(withSpec({ version: '1.33', addons })), 'rolled-back');
    expect(coredns(live().addons).configurationValues).toBe('{"replicaCount":5}');
    expectStatus(await slipway.run('retry', 'shop'), 'succeeded');
    expect(coredns(live().addons).configurationValues).toBe('{"replicaCount":2}');
  });

  it('does not put the stored configuration over one that the upgrade never touched', async () => {
    const { slipway, vendor, id, manifest, sent } = await created({
      addons: [{ addon_name: 'coredns', configuration_values: '{"a":1}' }],
    });
    vendor.edit(id, ({ addons }) => (addons[0].configurationValues = '{"theirs":3}'));
    vendor.faults.arm({ type: 'break-application' });
    expectStatus(
      await slipway.apply(manifest({ manage: 'versions', version: '1.33' }, CHECKED)),
      'rolled-back',
    );
    expect(sent()).toEqual(['UpdateClusterVersion 1.33', 'UpdateClusterVersion 1.32']);
  });

  it('repairs an add-on whose update failed', async () => {
    const { slipway, vendor, at, running, live } = await adopted();
    const before = running();
    vendor.failNext('UpdateAddon', ADDON_FAILURE);
    expectStatus(await slipway.apply(at('1.33')), 'rolled-back');
    expect(running()).toEqual(before);
    expect(live().addons.map(({ status }) => status)).toEqual(['ACTIVE', 'ACTIVE', 'ACTIVE']);
  });

  it('leaves the control plane alone if EKS will not take a node group back, and a retry goes on', async () => {
    const { slipway, vendor, at, sent, running } = await adopted();
    vendor.assumptions.nodeGroupsCanGoBack = false;
    vendor.failNext('UpdateAddon', ADDON_FAILURE);
    const operation = await slipway.apply(at('1.33'));
    expectStatus(operation, 'needs-attention');
    expect(operation.error).toMatch(
      /cannot be moved to an earlier Kubernetes version\. The control plane is left as it is/,
    );
    expect(sent().filter((call) => call.startsWith('UpdateCluster'))).toEqual(['UpdateClusterVersion 1.33']);
    expect(await slipway.get('shop')).toMatchObject({
      status: 'needs-attention',
      version: '1.32',
      runningVersion: '1.33',
    });

    expectStatus(await slipway.run('retry', 'shop'), 'succeeded');
    expect(running().addons).toEqual({
      coredns: 'v1.12.4-eksbuild.2',
      'kube-proxy': 'v1.33.0-eksbuild.2',
      'vpc-cni': 'v1.21.2-eksbuild.1',
    });
  });

  it('that fails half-way can be asked for again', async () => {
    const { slipway, vendor, at, running } = await adopted(TWO_GROUPS);
    const before = running();
    vendor.faults.arm({ type: 'fail-upgrade', after: 1 });
    vendor.faults.arm({ type: 'fail-rollback', after: 1 });
    expectStatus(await slipway.apply(at('1.33')), 'needs-attention');
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(running()).toEqual(before);
  });

  it('after a cancel waits for the control plane, which cannot be stopped', async () => {
    const { slipway, vendor, at, after, sent, running } = await adopted();
    const before = running();
    vendor.seconds.controlPlane = 900;
    after('UpdateClusterVersion', () => slipway.call('POST', 'clusters/shop/cancel'));
    expectStatus(await slipway.apply(at('1.33')), 'rolled-back');
    expect(sent()).toEqual(['UpdateClusterVersion 1.33', 'UpdateClusterVersion 1.32']);
    slipway.pass(3600);
    expect(running()).toEqual(before);
  });

  it('after a missed deadline waits too, although EKS still shows the old version', async () => {
    const { slipway, vendor, at, running } = await adopted();
    const before = running();
    Object.assign(vendor.seconds, { controlPlane: 1500, statusLag: 1400 });
    expectStatus(await slipway.apply(at('1.33', {}, { deadlines: { upgrade: '5m' } })), 'rolled-back');
    slipway.pass(3600);
    expect(running()).toEqual(before);
  });

  it.each([
    [true, 'needs-attention', '1.33'],
    [false, 'rolled-back', '1.32'],
  ])("with Karpenter's nodes (they follow the upgrade: %s) ends %s", async (follows, status, version) => {
    const { slipway, vendor, at, running } = await adopted({ otherNodes: [{ type: 'karpenter' }] });
    vendor.assumptions.karpenterFollowsUpgrade = follows;
    vendor.faults.arm({ type: 'break-application' });
    expectStatus(await slipway.apply(at('1.33', {}, CHECKED)), status);
    expect(running().controlPlane).toBe(version);
  });

  it.each(['InvalidStateException', 'InvalidRequestException'] as const)(
    'that insights block with %s names them, and is forced only on request',
    async (error) => {
      const { slipway, vendor, id, at, after, accepted, running } = await adopted();
      vendor.assumptions.rollbackBlockedAs = error;
      vendor.faults.arm({ type: 'break-application' });
      after('UpdateClusterVersion', () =>
        vendor.setInsights(id, [{ name: 'API usage', category: 'ROLLBACK_READINESS', status: 'UNKNOWN' }]),
      );
      const operation = await slipway.apply(at('1.33', {}, CHECKED));
      expectStatus(operation, 'needs-attention');
      expect(operation.error).toContain('API usage');
      expect(vendor.actions.filter(({ input }: any) => input?.force)).toEqual([]);

      expectStatus(await slipway.run('rollback', 'shop', { force_rollback: 'control-plane' }), 'succeeded');
      expect([accepted().at(-1).input.force, running().controlPlane]).toEqual([true, '1.32']);
    },
  );

  it('replaces no node if the control plane could not follow', async () => {
    const { slipway, vendor, at, sent } = await adopted({ version: '1.31', supportType: 'STANDARD' });
    vendor.faults.arm({ type: 'fail-upgrade' });
    const operation = await slipway.apply(at('1.32'));
    expectStatus(operation, 'needs-attention');
    expect(operation.error).toMatch(/only if its support_type is EXTENDED.*It cannot be rolled back/);
    expect(sent()).toEqual(['UpdateClusterVersion 1.32', 'UpdateNodegroupVersion main 1.32']);
  });
});

describe('slipway rollback', () => {
  it('goes back in reverse within the window, whose end is shown', async () => {
    const { slipway, at, sent, running, live } = await adopted(TWO_GROUPS);
    const before = running();
    const startedAt = slipway.clock.now();
    await slipway.apply(at('1.33'));
    const until = Date.parse((await slipway.get('shop')).rollbackUntil!);
    expect((until - startedAt) / 1000 - 7 * DAY).toSatisfy((seconds: number) => seconds >= 0 && seconds < 60);

    sent();
    slipway.pass(6 * DAY);
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(sent()).toEqual([
      'UpdateNodegroupVersion system 1.32',
      'UpdateNodegroupVersion apps 1.32',
      'UpdateAddon kube-proxy v1.32.0-eksbuild.2',
      'UpdateClusterVersion 1.32',
      'UpdateAddon coredns v1.11.4-eksbuild.2',
      'UpdateAddon vpc-cni v1.20.1-eksbuild.1',
      'UpdateAddon vpc-cni v1.19.2-eksbuild.1',
    ]);
    expect([running(), live().cluster.status]).toEqual([before, 'ACTIVE']);
    expect(await slipway.check('shop')).toMatchObject({
      spec: at('1.32').spec,
      drift: { status: 'in-sync' },
    });
  });

  it('is refused after the window, and sends nothing', async () => {
    const { slipway, at, sent } = await adopted();
    await slipway.apply(at('1.33'));
    const { rollbackUntil } = await slipway.get('shop');
    sent();
    slipway.pass(7 * DAY);
    const operation = await slipway.run('rollback', 'shop');
    expectStatus(operation, 'failed');
    expect(operation.error).toContain(`ended at ${rollbackUntil}`);
    expect([sent(), (await slipway.get('shop')).status]).toEqual([[], 'ready']);
  });

  it('still works after a later upgrade was refused by EKS', async () => {
    const { slipway, vendor, at, running } = await adopted({ addons: [] });
    const before = running();
    await slipway.apply(at('1.33'));
    vendor.refuseNext('UpdateClusterVersion', {
      type: 'InvalidRequestException',
      status: 400,
      message: 'No.',
    });
    expectStatus(await slipway.apply(at('1.34')), 'failed');
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(running()).toEqual(before);
  });

  it('leaves a launch template that the upgrade did not move as its owner has set it', async () => {
    const { slipway, vendor, id, at, live } = await adopted({
      nodeGroups: [{ name: 'main', launchTemplate: { name: 'nodes', version: '1' } }],
    });
    await slipway.apply(at('1.33'));
    vendor.edit(id, ({ nodeGroups }) => (nodeGroups[0].launchTemplate!.version = '2'));
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(live().nodeGroups).toMatchObject([{ version: '1.32', launchTemplate: { version: '2' } }]);
  });

  it('takes away the pins that were added since, with the versions that they name', async () => {
    const { slipway, at, running, live } = await adopted();
    const before = running();
    await slipway.apply(at('1.33'));
    const pins = {
      node_groups: [
        { node_group_name: 'main', version: '1.33', release_version: live().nodeGroups[0].releaseVersion },
      ],
      addons: [{ addon_name: 'kube-proxy', addon_version: 'v1.33.0-eksbuild.2' }],
    };
    expectStatus(await slipway.apply(at('1.33', pins)), 'succeeded');
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect([running(), (await slipway.check('shop')).drift?.status]).toEqual([before, 'in-sync']);
  });

  it('that leaves an add-on failed can be followed by a retry, which repairs that before the bake', async () => {
    const { slipway, vendor, at, live } = await adopted({ addons: [{ name: 'coredns' }] });
    await slipway.apply(at('1.33'));
    vendor.failNext('UpdateAddon', ADDON_FAILURE);
    expectStatus(await slipway.run('rollback', 'shop'), 'needs-attention');
    expectStatus(await slipway.run('retry', 'shop'), 'succeeded');
    expect(live()).toMatchObject({ cluster: { version: '1.33' }, addons: [{ status: 'ACTIVE' }] });
  });

  it('keeps a configuration that was applied since, and gives a new group of the name no old template', async () => {
    const dns = (a: number) => [{ addon_name: 'coredns', configuration_values: JSON.stringify({ a }) }];
    const on = (name: string, version: string) => [
      group('main'),
      group('x', { launch_template: { name, version } }),
    ];
    const { slipway, change, live } = await created({ addons: dns(1), node_groups: on('first', '1') });
    await change({ version: '1.33', addons: dns(2), node_groups: on('first', '2') });
    await change({ version: '1.33', addons: dns(3), node_groups: [group('main')] });
    await change({ version: '1.33', addons: dns(3), node_groups: on('other', '9') });

    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(live().addons).toMatchObject([
      { addonVersion: 'v1.11.4-eksbuild.2', configurationValues: '{"a":3}' },
    ]);
    expect(live().nodeGroups[1]).toMatchObject({
      version: '1.32',
      launchTemplate: { name: 'other', version: '9' },
    });
    expect((await slipway.check('shop')).drift?.status).toBe('in-sync');
  });

  it('does not undo an upgrade that someone else has made since', async () => {
    const { slipway, vendor, id, at, sent } = await adopted();
    await slipway.apply(at('1.33'));
    vendor.actOutside(id, 'upgrade');
    sent();
    expect((await slipway.check('shop')).rollbackUntil).toBeUndefined();
    expect((await slipway.run('rollback', 'shop')).error).toContain('runs 1.34');
    expect(sent()).toEqual([]);
  });

  it.each([true, false])('gets the nodes back (EKS takes the saved AMI release: %s)', async (accepts) => {
    const { slipway, vendor, at, accepted, running } = await adopted({ addons: [] });
    vendor.assumptions.nodeRollbackAcceptsRelease = accepts;
    const [[release]] = running().images;
    await slipway.apply(at('1.33'));
    accepted();
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(accepted()[0].input.releaseVersion).toBe(accepts ? release : undefined);
    expect(running()).toMatchObject({ controlPlane: '1.32', kubelets: { main: '1.32' } });
  });

  it.each([
    [true, 'failed', '1.32'],
    [false, 'succeeded', '1.31'],
  ])('of nodes alone (EKS needs an open window: %s) has %s', async (needsWindow, status, version) => {
    const { slipway, vendor, at, running } = await adopted({
      nodeGroups: [{ name: 'main', version: '1.31' }],
    });
    vendor.assumptions.nodeRollbackNeedsWindow = needsWindow;
    expectStatus(await slipway.apply(at('1.32')), 'succeeded');
    expectStatus(await slipway.run('rollback', 'shop'), status);
    expect(running().kubelets).toEqual({ main: version });
  });

  it("takes back a group that was added since, and an add-on's configuration with its version", async () => {
    const dns = (version: string, values: string) => [
      { addon_name: 'coredns', addon_version: version, configuration_values: values },
    ];
    const old = dns('v1.11.4-eksbuild.2', '{"old":1}');
    const { slipway, change, running, live } = await created({ addons: old });
    const node_groups = [group('main'), group('pinned', { version: '1.33' })];
    const upgraded = { version: '1.33', node_groups, addons: dns('v1.12.4-eksbuild.2', '{"new":1}') };
    expect((await change(upgraded)).filter(({ action }) => action === 'UpdateAddon')).toHaveLength(1);
    await change({ ...upgraded, node_groups: [...node_groups, group('later')] });

    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(running()).toMatchObject({
      controlPlane: '1.32',
      kubelets: { main: '1.32', pinned: '1.32', later: '1.32' },
    });
    expect(live().addons).toMatchObject([
      { addonVersion: 'v1.11.4-eksbuild.2', configurationValues: '{"old":1}' },
    ]);
    expect(await slipway.check('shop')).toMatchObject({
      spec: { addons: old },
      drift: { status: 'in-sync' },
    });
  });
});
