import { describe, expect, it } from 'vitest';
import { role } from './fixtures.ts';
import { adopted, CHECKED, DAY, expectStatus, STOREFRONT } from './scene.ts';

const TWO_GROUPS = { nodeGroups: [{ name: 'apps' }, { name: 'system' }] };
const CUSTOM = { nodeGroups: [{ name: 'gpu', launchTemplate: { name: 'custom-gpu', version: '3' } }] };

describe('an upgrade', () => {
  it('moves the control plane, bakes it, and then moves each node group and the add-ons', async () => {
    const { slipway, vendor, at, sent, running } = await adopted(TWO_GROUPS);
    let nodesMovedAt = 0;
    slipway.once(
      () => vendor.actions.some(({ action }) => action === 'UpdateNodegroupVersion'),
      () => (nodesMovedAt = slipway.clock.now()),
    );
    const upgrade = at('1.33', { node_groups: [{ node_group_name: 'system' }] }, CHECKED);
    const operation = await slipway.apply(upgrade);
    expectStatus(operation, 'succeeded');
    expect(sent()).toEqual([
      'UpdateClusterVersion 1.33',
      'UpdateNodegroupVersion system 1.33',
      'UpdateNodegroupVersion apps 1.33',
      'UpdateAddon coredns v1.12.4-eksbuild.2',
      'UpdateAddon kube-proxy v1.33.0-eksbuild.2',
      'UpdateAddon vpc-cni v1.20.1-eksbuild.1',
      'UpdateAddon vpc-cni v1.21.2-eksbuild.1',
    ]);
    expect(running().kubelets).toEqual({ apps: '1.33', system: '1.33' });
    const controlPlane = operation.steps.find(({ title }) => title.startsWith('Upgrade the control plane'))!;
    expect(nodesMovedAt - Date.parse(controlPlane.finishedAt!)).toBeGreaterThanOrEqual(300_000);
    expect([...new Set(operation.checks![0].results.map(({ stage }) => stage))]).toEqual([
      'before',
      'bake',
      'batch',
      'soak',
    ]);
    expect((await slipway.plan(upgrade)).type).toBe('none');
    expect((await slipway.get('shop')).spec).toEqual(upgrade.spec);
  });

  it('first moves an add-on that the new version cannot run, to one that fits both', async () => {
    const { slipway, at, sent } = await adopted({
      addons: [{ name: 'coredns', version: 'v1.10.4-eksbuild.2' }],
    });
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    expect(sent()).toEqual([
      'UpdateAddon coredns v1.12.4-eksbuild.2',
      'UpdateClusterVersion 1.33',
      'UpdateNodegroupVersion main 1.33',
    ]);
  });

  it("keeps an add-on's configuration, role and edits in the cluster", async () => {
    const settings = { configurationValues: '{"replicaCount":3}', serviceAccountRoleArn: role('dns') };
    const { slipway, at, accepted, live } = await adopted({ addons: [{ name: 'coredns', ...settings }] });
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    expect(accepted().at(-1).input.resolveConflicts).toBe('PRESERVE');
    expect(live().addons).toMatchObject([{ addonVersion: 'v1.12.4-eksbuild.2', ...settings }]);
    expect(await slipway.everythingVisible()).not.toContain('replicaCount');
  });

  it('leaves pinned parts where they are', async () => {
    const pins = {
      node_groups: [{ node_group_name: 'apps', version: '1.32' }],
      addons: [{ addon_name: 'coredns', addon_version: 'v1.11.4-eksbuild.2' }],
    };
    const { slipway, at, running } = await adopted(TWO_GROUPS, pins);
    expect((await slipway.plan(at('1.33', pins))).notes.join()).toContain('apps is pinned to 1.32');
    expectStatus(await slipway.apply(at('1.33', pins)), 'succeeded');
    expect(running()).toMatchObject({
      kubelets: { apps: '1.32', system: '1.33' },
      addons: { coredns: 'v1.11.4-eksbuild.2' },
    });
    await expect(slipway.plan(at('1.34', pins))).rejects.toThrow(
      'EKS does not list v1.11.4-eksbuild.2 of add-on coredns for 1.34',
    );
  });

  it.each([true, false])(
    'goes hop by hop, with the nodes aligned (EKS demands that: %s)',
    async (demands) => {
      const { slipway, vendor, at, sent } = await adopted({
        nodeGroups: [{ name: 'main', version: '1.31' }],
        addons: [],
      });
      vendor.assumptions.demandsMatchingNodeGroups = demands;
      expect((await slipway.plan(at('1.34'))).hops).toEqual(['1.32', '1.33', '1.34']);
      expectStatus(await slipway.apply(at('1.34')), 'succeeded');
      expect(sent()).toEqual([
        'UpdateNodegroupVersion main 1.32',
        'UpdateClusterVersion 1.33',
        'UpdateNodegroupVersion main 1.33',
        'UpdateClusterVersion 1.34',
        'UpdateNodegroupVersion main 1.34',
      ]);
    },
  );

  it('keeps the first hop if the second breaks the application, and a changed pin waits for the last', async () => {
    const { slipway, vendor, at, running } = await adopted();
    vendor.breaksApplicationOn = '1.34';
    const addons = [{ addon_name: 'coredns', addon_version: 'v1.13.4-eksbuild.2' }];
    const operation = await slipway.apply(at('1.34', { addons }, CHECKED));
    expectStatus(operation, 'rolled-back');
    expect(running()).toMatchObject({
      controlPlane: '1.33',
      kubelets: { main: '1.33' },
      addons: { coredns: 'v1.12.4-eksbuild.2' },
    });
    expect(await slipway.check('shop')).toMatchObject({ version: '1.33', drift: { status: 'in-sync' } });
  });

  it('sends no hop a version of the launch template that the manifest has left behind', async () => {
    const pinned = (version: string) => ({
      node_groups: [{ node_group_name: 'main', launch_template: { version } }],
    });
    const nodeGroups = [{ name: 'main', launchTemplate: { name: 'nodes', version: '1' } }];
    const { slipway, vendor, id, at, accepted } = await adopted({ nodeGroups, addons: [] }, pinned('1'));
    vendor.edit(id, (state) => (state.nodeGroups[0].launchTemplate!.version = '2'));
    expectStatus(await slipway.apply(at('1.34', pinned('2'))), 'succeeded');
    expect(accepted().flatMap(({ input }) => input.launchTemplate?.version ?? [])).toEqual(['2']);
  });

  it('upgrades a custom AMI by its template, and will not leave one behind unasked', async () => {
    const { slipway, at, accepted, running } = await adopted({ ...CUSTOM, addons: [] });
    const before = running();
    expect((await slipway.plan(at('1.33'))).refusal).toContain('custom-ami/gpu');
    expect(await slipway.apply(at('1.33'))).toMatchObject({ status: 'failed', errorCode: 'refused' });
    expect(accepted()).toEqual([]);

    const node_groups = [{ node_group_name: 'gpu', launch_template: { version: '4' } }];
    expectStatus(await slipway.apply(at('1.33', { node_groups })), 'succeeded');
    const { version, releaseVersion, launchTemplate } = accepted()[1].input;
    expect([version, releaseVersion, launchTemplate.version]).toEqual([undefined, undefined, '4']);
    expect(running().kubelets).toEqual({ gpu: '1.33' });

    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(running()).toEqual(before);
  });

  it('sends force only where the manifest asks for it', async () => {
    const { slipway, at, accepted } = await adopted({ ...TWO_GROUPS, addons: [] });
    const spec = {
      force_update_version: true,
      node_groups: [{ node_group_name: 'apps', force_update_version: true }],
    };
    expectStatus(await slipway.apply(at('1.33', spec)), 'succeeded');
    expect(accepted().map(({ input }) => input.force)).toEqual([true, true, undefined]);
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(accepted().at(-1)).toMatchObject({
      action: 'UpdateClusterVersion',
      input: expect.not.objectContaining({ force: true }),
    });
  });

  it('does not believe a Successful update that changed nothing', async () => {
    const { slipway, vendor, id, at, after, sent } = await adopted();
    after('UpdateClusterVersion', () =>
      vendor.edit(
        id,
        (state) => (state.pending = state.pending.filter(({ type }) => type !== 'control-plane')),
      ),
    );
    const operation = await slipway.apply(at('1.33'));
    expectStatus(operation, 'needs-attention');
    expect(operation.error).toContain('does not show version 1.33');
    expect(sent()).toEqual(['UpdateClusterVersion 1.33']);
  });

  it('never sends an older version to a control plane that has moved on since the plan', async () => {
    const { slipway, vendor, id, at, sent } = await adopted();
    slipway.once(
      (event: any) => event.phase === 'upgrade',
      () => [1, 2].map(() => vendor.actOutside(id, 'upgrade')),
    );
    expect((await slipway.apply(at('1.33'))).error).toContain('has moved to 1.34 meanwhile');
    expect(sent()).toEqual([]);
  });

  it('bakes again when it is retried after Slipway lost sight of the first bake', async () => {
    const { slipway, vendor, at, sent } = await adopted({ addons: [] });
    slipway.once(
      () =>
        vendor.clusters()[0].cluster.version === '1.33' &&
        vendor.actions.slice(-3).some(({ action }) => action === 'DescribeClusterVersions'),
      () => vendor.faults.arm({ type: 'unauthorized', times: 100_000 }),
    );
    expectStatus(await slipway.apply(at('1.33', {}, CHECKED)), 'needs-attention');
    expect(sent()).toEqual(['UpdateClusterVersion 1.33']);

    vendor.faults.clear();
    const retried = await slipway.run('retry', 'shop');
    expectStatus(retried, 'succeeded');
    expect(retried.checks![0].results.map(({ stage }) => stage)).toContain('bake');
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(vendor.clusters()[0]).toMatchObject({
      cluster: { version: '1.32' },
      kubelets: { main: ['1.32', '1.32'] },
    });
  });
});

describe('preflight', () => {
  const removedApi = {
    name: 'Deprecated APIs removed in Kubernetes v1.33',
    status: 'ERROR',
    reason: 'Usage found.',
  } as const;
  const waiver = 'insight/deprecated-apis-removed-in-kubernetes-v1.33';

  it.each([true, false])(
    'stops at an error that only a refresh shows (EKS enforces insights: %s)',
    async (enforces) => {
      const { slipway, vendor, id, at, sent } = await adopted();
      vendor.assumptions.enforcesUpgradeInsights = enforces;
      vendor.setInsights(id, [removedApi]);
      await slipway.plan(at('1.33'));
      expect(vendor.actions.map(({ action }) => action)).not.toContain('StartInsightsRefresh');

      const operation = await slipway.apply(at('1.33'));
      expect(operation).toMatchObject({ status: 'failed', errorCode: 'refused' });
      expect(operation.error).toContain(`slipway retry shop --waive ${waiver}`);
      expect(operation.error).toContain('Nothing was changed.');
      expect([sent(), (await slipway.get('shop')).status]).toEqual([[], 'ready']);

      // A waiver is not `force`.
      const waived = await slipway.run('retry', 'shop', { waive: waiver });
      expectStatus(waived, enforces ? 'failed' : 'succeeded');
    },
  );

  it('judges the add-ons once it has moved those that go first', async () => {
    const { slipway, vendor, id, at, sent } = await adopted({
      addons: [{ name: 'coredns', version: 'v1.10.4-eksbuild.2' }],
    });
    vendor.setInsights(id, [removedApi]);
    expect((await slipway.apply(at('1.33'))).error).not.toContain('compatibility');
    expect(sent()).toEqual([]);

    vendor.setInsights(id, [{ name: 'EKS add-on version compatibility', status: 'ERROR' }]);
    expectStatus(await slipway.apply(at('1.33')), 'rolled-back');
    expect(sent()).toEqual([
      'UpdateAddon coredns v1.12.4-eksbuild.2',
      'UpdateAddon coredns v1.10.4-eksbuild.2',
    ]);
  });

  it('is not stopped by a stale error, or by a warning, or by an error about a later version', async () => {
    const { slipway, vendor, id, at } = await adopted();
    vendor.setInsights(id, [removedApi], { isStale: true });
    vendor.setInsights(id, [
      { name: 'Amazon Linux 2 compatibility', status: 'WARNING' },
      { ...removedApi, name: 'Deprecated APIs removed in Kubernetes v1.35', kubernetesVersion: '1.35' },
    ]);
    const { refusal, readiness } = await slipway.plan(at('1.33'));
    expect(refusal).toBeUndefined();
    expect(readiness?.findings).toContainEqual(expect.objectContaining({ name: waiver, severity: 'warn' }));
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
  });

  it('shows an error as a block in `slipway readiness`', async () => {
    const { slipway, vendor, id } = await adopted();
    vendor.setInsights(id, [removedApi], { isStale: true });
    const preview = await slipway.call<any>('POST', 'clusters/shop/upgrade-readiness', undefined, {
      to: '1.33',
    });
    await expect
      .poll(async () => (await slipway.call<any>('GET', `plans/${preview.id}`)).readiness?.findings[0], {
        timeout: 60_000,
      })
      .toMatchObject({ name: waiver, severity: 'block' });
  });

  it('stops if EKS cannot refresh the insights, unless that is waived', async () => {
    const { slipway, vendor, at } = await adopted();
    vendor.failNext('StartInsightsRefresh', { errorCode: 'Unknown', errorMessage: 'Internal error' });
    const operation = await slipway.apply(at('1.33'));
    expectStatus(operation, 'failed');
    expect(operation.error).toContain('--waive insights/refresh');
    expectStatus(await slipway.run('retry', 'shop', { waive: 'insights/refresh' }), 'succeeded');
  });

  it('refuses a cluster that is unhealthy already, and a version that EKS lacks', async () => {
    const { slipway, vendor, id, at } = await adopted();
    await expect(slipway.plan(at('1.40'))).rejects.toThrow('EKS does not offer 1.40 here');
    vendor.actOutside(id, 'break');
    expect((await slipway.plan(at('1.33'))).refusal).toMatch(
      /unhealthy\/cluster: Node group main is DEGRADED/,
    );
  });

  it('stops at a pin whose part does not exist, as the one that was meant would move', async () => {
    const { slipway, at } = await adopted();
    const { refusal, notes } = await slipway.plan(
      at('1.33', { node_groups: [{ node_group_name: 'mian', version: '1.32' }] }),
    );
    expect(refusal).toContain('absent/node-group/mian');
    expect(notes.join()).not.toContain('is pinned');
  });

  it('says what cannot be taken back', async () => {
    const otherNodes = [{ type: 'karpenter' }, { type: 'self-managed' }, { type: 'auto' }] as const;
    const { slipway, at } = await adopted({ otherNodes, fargateProfiles: ['jobs'] });
    const { readiness } = await slipway.plan(at('1.33'));
    expect(
      readiness!.findings.map(({ name }) => name).filter((name) => name.startsWith('other-nodes')),
    ).toEqual(['auto-mode', 'fargate', 'karpenter', 'self-managed'].map((owner) => `other-nodes/${owner}`));
  });

  it('says that it could not look for such nodes, if the Kubernetes API refuses', async () => {
    const { slipway, vendor, id, at } = await adopted();
    vendor.edit(id, (state) => (state.accessEntries = []));
    const { readiness } = await slipway.plan(at('1.33'));
    expect(readiness!.notChecked.map(({ source }) => source)).toContain('Karpenter and self-managed nodes');
    // A check that cannot be run refuses the upgrade.
    const operation = await slipway.apply(at('1.33', {}, { upgrade: { checks: [STOREFRONT] } }));
    expect(operation).toMatchObject({ status: 'failed', errorCode: 'refused' });
  });

  it.each([
    ['1.30', '1.31', 'EXTENDED', /1\.31 is in extended support, at \$0\.60 a cluster-hour/],
    ['1.31', '1.32', 'EXTENDED', /The upgrade ends that, and a rollback resumes it/],
    [
      '1.32',
      '1.33',
      'EXTENDED',
      /Standard support for 1\.33 ends on 2030-\d\d-\d\d\. Extended support then costs \$0\.60/,
    ],
    ['1.32', '1.33', 'STANDARD', /AWS then upgrades the control plane by itself/],
    [
      '1.31',
      '1.32',
      'STANDARD',
      /cannot be rolled back once the control plane has moved.*only if its support_type is EXTENDED/,
    ],
  ] as const)('from %s to %s under %s support, says %s', async (version, to, supportType, note) => {
    const { slipway, at } = await adopted({ version, supportType });
    expect((await slipway.plan(at(to))).notes.join('\n')).toMatch(note);
  });
});

describe("AWS's own upgrade", () => {
  async function leftBehind(name: string) {
    const scene = await adopted({ addons: [{ name }, { name: 'kube-proxy' }] });
    for (const _minor of [1, 2]) scene.vendor.actOutside(scene.id, 'upgrade');
    return scene;
  }

  it('blocks the rest before a node is replaced, if vpc-cni would have to skip a version', async () => {
    const { slipway, at, sent } = await leftBehind('vpc-cni');
    const { error } = await slipway.apply(at('1.34'));
    expect(error).toContain('addon-path/vpc-cni: It would go from v1.19.2-eksbuild.1 straight to');
    expect(sent()).toEqual([]);
  });

  it('says that an add-on cannot go back, takes back all else, and then offers no rollback', async () => {
    const { slipway, vendor, at, running } = await leftBehind('coredns');
    vendor.assumptions.nodeRollbackNeedsWindow = false;
    const { readiness } = await slipway.plan(at('1.34'));
    expect(readiness!.findings).toContainEqual(
      expect.objectContaining({ name: 'no-rollback/addon/coredns', severity: 'warn' }),
    );
    expectStatus(await slipway.apply(at('1.34')), 'succeeded');

    const operation = await slipway.run('rollback', 'shop');
    expectStatus(operation, 'needs-attention');
    expect(operation.error).toContain('It cannot be rolled back.');
    expect(running()).toMatchObject({
      kubelets: { main: '1.32' },
      addons: { coredns: 'v1.13.4-eksbuild.2', 'kube-proxy': 'v1.32.0-eksbuild.2' },
    });
  });

  it('is drift, and no request to go back; the new version then brings the rest along', async () => {
    const { slipway, vendor, id, at, sent, running } = await adopted({}, {});
    vendor.actOutside(id, 'upgrade');
    expect((await slipway.check('shop')).drift).toMatchObject({
      status: 'drifted',
      fields: [{ path: 'spec.version', wanted: '1.32', found: '1.33' }],
    });
    expect((await slipway.apply(at('1.32'))).error).toContain('not taken as a request to go back');
    await expect(slipway.run('rollback', 'shop')).rejects.toThrow('no upgrade to roll back');
    expect(sent()).toEqual([]);

    const before = running();
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    expect(running()).toMatchObject({
      kubelets: { main: '1.33' },
      addons: { coredns: 'v1.12.4-eksbuild.2' },
    });
    // Only what Slipway moved goes back.
    expect((await slipway.get('shop')).rollbackUntil).toBeUndefined();
    expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
    expect(running()).toEqual(before);
    expect((await slipway.get('shop')).spec).toEqual(at('1.33').spec);
  });
});

describe('the end of standard support', () => {
  it('is shown, and announced 90 and 30 days ahead and once it has passed', async () => {
    const { slipway, at } = await adopted();
    const start = slipway.clock.now();
    const endsAt = new Date(start + 120 * DAY * 1000).toISOString();
    expect((await slipway.get('shop')).supportEndsAt).toBe(endsAt);
    const announced = () => slipway.events.filter(({ type }) => type === 'support.ending');

    const counts: number[] = [];
    for (const day of [29, 31, 32, 89, 91, 92, 121, 122]) {
      await slipway.tickAt(start + day * DAY * 1000);
      counts.push(announced().length);
    }
    expect(counts).toEqual([0, 1, 1, 1, 2, 2, 3, 3]);
    expect(announced()[0]).toMatchObject({
      cluster: 'shop',
      version: '1.32',
      endsAt,
      needsPerson: true,
      summary: `shop runs 1.32, whose standard support ends on ${endsAt.slice(0, 10)}.`,
    });
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    expect((await slipway.get('shop')).supportEndsAt! > endsAt).toBe(true);
  });
});
