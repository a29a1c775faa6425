import { describe, expect, it } from 'vitest';
import { register } from '../../../shared/kinds/castai-aks/simulator/clusters.ts';
import { BASE, SUBNET, SUBSCRIPTION } from './fixtures.ts';
import { begin } from './scene.ts';

const AKS = {
  region: BASE.aks_cluster_region,
  subscriptionId: SUBSCRIPTION,
  nodeResourceGroup: BASE.node_resource_group,
};
const WAITING = { wait_for_cluster_ready: true };

describe('registering', () => {
  it('holds the spec to what Azure says of the cluster', async () => {
    const { world, plan } = await begin();
    const describeAs = (aks: object) => world.kubernetes.save({ ...world.aks('shop'), aks });
    describeAs({ location: 'westeurope', nodeResourceGroup: 'MC_shop' });
    await expect(plan({})).rejects.toThrow('node_resource_group is "shop-nodes", but Azure says "MC_shop"');
    expect((await plan({ aks_cluster_region: 'West Europe', node_resource_group: 'mc_shop' })).type).toBe(
      'create',
    );
    describeAs({ podCidr: '' });
    await expect(plan({ install_omni: true })).rejects.toThrow(
      'install_omni needs a cluster with a pod CIDR',
    );
    describeAs({ isGone: true });
    await expect(plan({})).rejects.toThrow('Azure has no AKS cluster');
  });

  it("keeps the cluster's id when getting its token fails", async () => {
    const { slipway, vendor, connect, apply, run } = await begin();
    slipway.once(
      () => vendor.clusters().length > 0,
      () => connect({ api_token: 'a-revoked-key' }),
    );
    expect((await apply({}, 'failed')).error).toContain('"Get a cluster token" failed');
    await connect({});
    await run('retry');
    expect(vendor.clusters()).toHaveLength(1);
  });

  it('does not take a later registration by somebody else for its own lost one', async () => {
    const { slipway, vendor, world, apply, plan } = await begin();
    vendor.faults.arm({ type: 'drop-reply' });
    slipway.once(
      () => vendor.clusters().length > 0,
      () => (vendor.removeCluster(vendor.clusters()[0].id), slipway.call('POST', 'clusters/shop/cancel')),
    );
    await apply({}, 'cancelled');
    slipway.pass(3600);
    register(world, { name: 'shop', aks: AKS });
    await expect(plan({})).rejects.toThrow('slipway import');
  });

  it('does not call an agent missing whose install was cancelled, and then came up', async () => {
    const { slipway, vendor, world, apply } = await begin();
    world.seconds.rollout = 3600;
    slipway.once(
      () => vendor.calls.some(({ summary }) => summary.includes('castai-agent/upgrade')),
      () => slipway.call('POST', 'clusters/shop/cancel'),
    );
    await apply({}, 'cancelled');
    slipway.pass(3600);
    expect(await slipway.check('shop')).toMatchObject({ status: 'failed', health: { status: 'healthy' } });
  });

  it('registers anew for another node resource group, which CAST AI cannot change', async () => {
    const { apply, cluster, head, world } = await begin({});
    const moved = { node_resource_group: 'other-nodes' };
    expect((await apply(moved, 'failed')).error).toContain('Pass --replace');
    await apply(moved, 'succeeded', { replace: true });
    expect(cluster().aks.nodeResourceGroup).toBe('other-nodes');
    expect(head('castai-agent').values.apiKey).toBe(cluster().tokens[0]);
    expect(world.applications.all()).toHaveLength(1);
  });
});

describe('the readiness wait', () => {
  it('waits for the cluster and for its agent, after a change too', async () => {
    const { world, apply, status, cluster } = await begin();
    world.seconds.reconcile = 400;
    await apply(WAITING);
    expect(status()).toEqual({ status: 'ready', agentStatus: 'online' });

    cluster().tokens = [];
    expect((await apply({ ...WAITING, no_proxy: ['localhost'] }, 'failed')).error).toContain(
      'as ready, and its agent as waiting-connection',
    );
  });

  it('ends as soon as the cluster has failed, and a retry has CAST AI try again', async () => {
    const { slipway, world, apply, run, cluster } = await begin();
    world.seconds.reconcile = 400;
    slipway.once(
      (event) => event.phase === 'verify',
      () => (cluster().failure = 'the subnet is full'),
    );
    const begunAt = slipway.clock.now();
    expect((await apply(WAITING, 'failed')).error).toContain(
      'CAST AI reports the cluster as failed: the subnet is full',
    );
    expect(slipway.clock.secondsSince(begunAt)).toBeLessThan(400);
    expect((await run('retry')).steps.map(({ title }) => title)).toEqual([
      'Have CAST AI try the cluster again',
    ]);
  });
});

describe('deleting', () => {
  const FULL = {
    delete_nodes_on_disconnect: true,
    autoscaler_settings: { enabled: true },
    node_configurations: { general: { subnets: [SUBNET] } },
    node_templates: { spot: { configuration_name: 'general' } },
  };

  it('keeps the identity through a long disconnect, which it can resume', async () => {
    const { slipway, world, run, cluster, status, mutations, resources } = await begin(FULL);
    const sent = mutations().length;
    world.seconds.disconnect = 1800;
    slipway.once(
      () => status().status === 'deleting',
      () => slipway.call('POST', 'clusters/shop/cancel'),
    );
    await run('delete', 'cancelled');
    expect(resources('roleAssignments')).toHaveLength(2);
    expect(cluster().disconnection.deletesNodes).toBe(true);

    await run('retry');
    const subjects = mutations()
      .slice(sent)
      .map(
        ({ summary }) =>
          /node-\w+|policies|uninstall|disconnect|role[A-Z]\w+|applications|clusters(?=\/[\w-]+$)/.exec(
            summary,
          )![0],
      );
    expect([...new Set(subjects)].join(' ')).toBe(
      'policies node-templates node-configurations uninstall disconnect clusters roleAssignments roleDefinitions applications',
    );
    expect(mutations(/disconnect/)).toHaveLength(1);
    expect([...slipway.secrets.keys()].filter((name) => name.startsWith('clusters/'))).toEqual([]);
  });

  it('removes the identity and the releases of a cluster that was deleted at CAST AI', async () => {
    const { vendor, world, run, cluster } = await begin({});
    vendor.removeCluster(cluster().id);
    await run('delete');
    expect([world.applications.all(), world.resources.all(), world.aks('shop').releases]).toEqual([
      [],
      [],
      [],
    ]);
  });

  it('leaves the releases to whoever has registered the cluster since', async () => {
    const { vendor, world, run, cluster, helmRuns } = await begin({});
    vendor.removeCluster(cluster().id);
    register(world, { name: 'shop', aks: AKS });
    await run('delete');
    expect([helmRuns('uninstall'), world.applications.all(), vendor.clusters().length]).toEqual([[], [], 1]);
  });

  it('goes through when the AKS cluster, or a part of the identity, is already gone', async () => {
    const { vendor, world, run, resources } = await begin({});
    world.aks('shop').aks.isGone = true;
    world.resources.remove(resources('roleAssignments')[0].id);
    await run('delete');
    expect([vendor.clusters(), world.resources.all()]).toEqual([[], []]);
  });
});

describe('importing', () => {
  it("stores what it finds, works on with the agent's token, and never deletes the identity", async () => {
    const found = {
      agent_version: '0.5.0',
      node_configurations: { general: { subnets: [SUBNET], min_disk_size: 50 } },
    };
    const { slipway, world, manifest, apply, run, cluster, head, mutations } = await begin(found);
    await run('forget');
    const { credentials, tokens } = structuredClone(cluster());
    const sent = mutations(/ \/(graph|subscriptions)/).length;

    const wanted = {
      agent_version: '0.6.0',
      node_configurations: { general: { subnets: [SUBNET] } },
      install_live: true,
      no_proxy: ['localhost'],
    };
    expect(await slipway.import(manifest(wanted), cluster().id)).toMatchObject({ status: 'succeeded' });
    expect((await slipway.get('shop')).spec).toMatchObject({ ...found, install_live: false, no_proxy: [] });

    await apply(wanted);
    expect(cluster()).toMatchObject({
      credentials,
      tokens,
      aks: { httpProxyConfig: { noProxy: ['localhost'] } },
    });
    expect(head('castai-live').values.castai.apiKey).toBe(tokens[0]);

    await run('delete');
    expect(world.aks('shop').releases).toEqual([]);
    expect(mutations(/ \/(graph|subscriptions)/)).toHaveLength(sent);
    expect(await slipway.everythingVisible()).not.toContain(tokens[0]);
  });

  it('completes a cluster that was only connected to be read', async () => {
    const { slipway, world, manifest, apply, deployByHand, cluster, status } = await begin();
    const { id } = register(world, { name: 'shop', aks: AKS });
    deployByHand('castai-agent', { values: { apiKeySecretRef: 'made-by-a-script' } });
    expect(await slipway.import(manifest({}), id)).toMatchObject({ status: 'succeeded' });
    await apply(WAITING);
    expect(cluster().credentials.fields.clientId).toBe(world.applications.all()[0].appId);
    expect(status().agentStatus).toBe('online');
  });
});
