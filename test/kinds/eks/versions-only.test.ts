import { describe, expect, it } from 'vitest';
import { group, specWith } from './fixtures.ts';
import { adopted, CHECKED, expectStatus, startScene } from './scene.ts';

describe('manage: versions', () => {
  it('imports by name, and says what Terraform is to ignore', async () => {
    const { slipway, vendor, manifest, accepted } = await startScene();
    const arn = vendor.seed({ name: 'prod-eu', version: '1.32' });
    const wanted = manifest({ manage: 'versions', version: '1.32' });
    const { notes, changes } = await slipway.plan(wanted, { import: 'prod-eu' });
    expect(changes).toEqual([]);
    expect(notes.join()).toMatch(/aws_eks_cluster: +lifecycle \{ ignore_changes = \[version\] \}/);
    expectStatus(await slipway.import(wanted, 'prod-eu'), 'succeeded');
    expect(await slipway.get('shop')).toMatchObject({ status: 'ready', spec: wanted.spec, outputs: { arn } });
    expect([(await slipway.plan(wanted)).type, accepted()]).toEqual(['none', []]);
  });

  it('stores the version that runs if the manifest asks for a newer one', async () => {
    const { slipway, vendor, manifest } = await startScene();
    vendor.seed({ name: 'shop', version: '1.32' });
    expectStatus(
      await slipway.import(manifest({ manage: 'versions', version: '1.34' }), 'shop'),
      'succeeded',
    );
    expect((await slipway.get('shop')).spec).toEqual({ manage: 'versions', version: '1.32' });
  });

  it("does not take another account's ARN for the cluster of that name here", async () => {
    const { slipway, vendor, manifest } = await startScene();
    vendor.seed({ name: 'shop', version: '1.32' });
    const other = vendor.seed({ name: 'shop', version: '1.32', account: '222222222222' });
    await expect(
      slipway.plan(manifest({ manage: 'versions', version: '1.32' }), { import: other }),
    ).rejects.toThrow('has no cluster');
  });

  it('counts no other difference as drift, nor a newer default of an add-on, and applies none', async () => {
    const { slipway, vendor, id, manifest, accepted } = await adopted();
    vendor.actOutside(id, 'change');
    vendor.addonVersions.coredns.unshift({
      version: 'v1.11.9-eksbuild.1',
      clusterVersions: ['1.32'],
      defaultFor: ['1.32'],
    });
    const whole = manifest(specWith({ manage: 'versions', tags: { a: 'b' }, node_groups: [group('other')] }));
    const plan = await slipway.plan(whole);
    expect(plan.steps).toEqual([]);
    expect(plan.notes.join()).toMatch(/has no node-group\/other.*not applied/);
    expectStatus(await slipway.apply(whole), 'succeeded');
    expect([(await slipway.check('shop')).drift?.status, accepted()]).toEqual(['in-sync', []]);
  });

  it('refuses a cluster that is only registered with EKS', async () => {
    const { slipway, vendor, manifest } = await startScene();
    const id = vendor.seed({ name: 'shop', version: '1.32' });
    vendor.edit(id, ({ cluster }) => Object.assign(cluster, { connectorConfig: { provider: 'GKE' } }));
    const { error } = await slipway.import(manifest({ manage: 'versions', version: '1.32' }), 'shop');
    expect(error).toContain('EKS Connector');
  });

  it('never creates or deletes', async () => {
    const { slipway, vendor, id, at, accepted } = await adopted();
    expect((await slipway.run('delete', 'shop')).error).toContain('slipway forget shop');
    await expect(slipway.apply(at('1.32', {}, { expiry: { ttl: '1h' } }))).rejects.toThrow(
      'lifecycle.expiry: is not allowed',
    );
    vendor.removeCluster(id);
    expect((await slipway.apply(at('1.32'))).error).toContain('never creates');
    expectStatus(await slipway.run('forget', 'shop'), 'succeeded');
    expect((await slipway.apply(at('1.32'))).error).toContain('never creates');
    expect(accepted()).toEqual([]);
  });

  it('does not take a new cluster of the same name for its own', async () => {
    const { slipway, vendor, id, at, accepted } = await adopted();
    slipway.once(
      (event: any) => event.phase === 'upgrade',
      () => (vendor.removeCluster(id), slipway.pass(1), vendor.seed({ name: 'shop', version: '1.32' })),
    );
    expect((await slipway.apply(at('1.33'))).status).not.toBe('succeeded');
    expect((await slipway.apply(at('1.33'))).error).toContain('another of that name');
    expect([accepted(), (await slipway.get('shop')).status]).toEqual([[], 'gone']);
  });

  it('becomes manage: all without removing what the manifest omits, or replacing the cluster', async () => {
    const { slipway, manifest, accepted } = await adopted({}, { addons: [{ addon_name: 'coredns' }] });
    const all = (cluster: string) =>
      manifest({
        version: '1.32',
        role_arn: `arn:aws:iam::111111111111:role/${cluster}`,
        vpc_config: specWith().vpc_config,
      });
    await expect(slipway.plan(all('mistyped'), { replace: true })).rejects.toThrow(
      'differs from the cluster in role_arn',
    );
    expect((await slipway.plan(all('eks-cluster'))).notes.join()).toContain(
      'does not list these node groups: main',
    );
    expectStatus(await slipway.apply(all('eks-cluster')), 'succeeded');
    expect(accepted()).toEqual([]);
  });
});

describe('a rollout over 20 clusters in three accounts', () => {
  async function startFleet() {
    const scene = await startScene();
    const { slipway, vendor } = scene;
    const accounts = ['222222222222', '333333333333', '444444444444'];
    for (const account of accounts) await slipway.setConnection(account, vendor.connectionTo(account));
    for (let index = 0; index < 20; index += 1) {
      const account = accounts[index % 3];
      // Each name exists in every account.
      const id = `cluster-${Math.floor(index / 3)}`;
      vendor.seed({ name: id, account, version: '1.32' });
      const spec = { manage: 'versions', version: '1.32' };
      const manifest = {
        kind: 'eks',
        name: `${id}-${account}`,
        connection: account,
        labels: { env: 'prod' },
        spec,
        lifecycle: CHECKED,
      };
      expectStatus(await slipway.import(manifest, id), 'succeeded');
    }
    return scene;
  }

  it("touches only the canary's control plane, which goes back, if the new version breaks the application", async () => {
    const { slipway, vendor, accepted } = await startFleet();
    const before = vendor.clusters();
    vendor.breaksApplicationOn = '1.33';
    const { id } = await slipway.call<any>('POST', 'rollouts', { selector: 'env=prod', version: '1.33' });
    await slipway.idle();

    const { status, waves } = await slipway.call<any>('GET', `rollouts/${id}`);
    expect([status, waves.flat().length]).toEqual(['halted', 20]);
    expect(waves[0]).toMatchObject([{ cluster: 'cluster-0-222222222222', status: 'rolled-back' }]);
    expect(
      accepted().map(({ action, account, cluster, input }) => [
        action,
        account,
        cluster,
        input.version,
        input.force,
      ]),
    ).toEqual([
      ['UpdateClusterVersion', '222222222222', 'cluster-0', '1.33', undefined],
      ['UpdateClusterVersion', '222222222222', 'cluster-0', '1.32', undefined],
    ]);
    expect(vendor.clusters()).toEqual(before);
    expect(before.map(({ nodesReplaced }) => nodesReplaced)).toEqual(Array(20).fill(0));
    expect(await slipway.everythingVisible()).not.toMatch(/sandbox-eks-se(cret|ssion)|k8s-aws-v1/);
  });
});
