import { describe, expect, it } from 'vitest';
import { markEdits } from '../../../shared/kinds/k0s/node-marks.ts';
import { at, begin, controller, expectStatus, host, manifest, NAME, node, PATCH, worker } from './scene.ts';

describe("a node's identity", () => {
  it('is what its kubelet runs as, whatever an imported manifest says', async () => {
    const { slipway, cluster, world } = await begin([host('single', 1)]);
    const named = manifest([host('single', 1, { hostname: 'node-a' })]);
    expectStatus(await slipway.run('forget', NAME));
    const refusal = `cannot change its hostname: its node is ${node(1)}`;
    expect((await slipway.import(named, cluster().id)).error).toContain(refusal);

    expectStatus(await slipway.import(manifest([host('single', 1)]), cluster().id));
    await expect(slipway.plan(named)).rejects.toThrow(refusal);
    expect((await slipway.plan(manifest([host('single', 1)]))).steps).toEqual([]);
    expect(world.events).toEqual([]);
  });

  it('is kept when the host is renamed, and when the manifest no longer names it', async () => {
    const { lab, cluster, apply } = await begin([
      controller(1),
      worker(11),
      worker(13, { hostname: 'Edge-1' }),
    ]);
    lab.host(at(11)).hostname = 'renamed';
    await apply([controller(1), worker(11), worker(13)], { version: PATCH });
    expect(Object.keys(cluster().nodes).sort()).toEqual(['edge-1', node(11)]);
  });

  it('is recognised on import by its machine ID, if its Node has no address', async () => {
    const hosts = [controller(1), worker(11)];
    const { slipway, cluster } = await begin(hosts);
    expectStatus(await slipway.run('forget', NAME));
    const listed = Object.assign(cluster().nodes[node(11)], { address: '', host: at(13) });
    expect((await slipway.import(manifest(hosts), cluster().id)).error).toContain('does not list it');

    listed.host = at(11);
    expectStatus(await slipway.import(manifest(hosts), cluster().id));
  });

  it('has the address of private_interface, even if that is the SSH address', async () => {
    const { lab, cluster, apply } = await begin();
    lab.host(at(11)).kubeletAddress = '203.0.113.12';
    await apply([controller(1), worker(11, { private_interface: 'eth0' })]);
    expect(cluster().nodes[node(11)].address).toBe(at(11));
  });
});

describe('labels and taints', () => {
  const marked = (...install_flags: string[]) => [controller(1), worker(11, { install_flags })];

  it("follow the manifest with no restart, and leave others' alone", async () => {
    const { slipway, cluster, events, shell, apply } = await begin(marked('--labels=first=yes'));
    await shell(
      1,
      `k0s kubectl label node ${node(11)} theirs=yes; k0s kubectl taint node ${node(11)} theirs:NoSchedule`,
    );

    await apply(marked('--labels=tier=gold', '--taints=dedicated=db:NoSchedule'));
    expect(cluster().nodes[node(11)].labels).toEqual({ tier: 'gold', theirs: 'yes' });
    expect(cluster().nodes[node(11)].taints).toEqual(['theirs:NoSchedule', 'dedicated=db:NoSchedule']);

    await shell(1, `k0s kubectl label node ${node(11)} tier=lead`);
    const { changes } = await slipway.plan(
      manifest(marked('--labels=tier=gold', '--taints=dedicated=db:NoSchedule')),
    );
    expect(changes).toMatchObject([{ path: 'spec.hosts[1].node.labels', to: 'tier=gold' }]);

    await apply(marked());
    expect(cluster().nodes[node(11)].labels).toEqual({ theirs: 'yes' });
    expect(cluster().nodes[node(11)].taints).toEqual(['theirs:NoSchedule']);
    expect(events(/ stop/)).toEqual([]);
  });

  it('go back with the upgrade that brought them', async () => {
    const { slipway, cluster, apply } = await begin(marked('--labels=t=1', '--taints=d=1:NoSchedule'));
    await apply(marked('--labels=t=2', '--taints=d=2:NoExecute'), { version: PATCH });
    expectStatus(await slipway.run('rollback', NAME));
    expect(cluster().nodes[node(11)]).toMatchObject({ labels: { t: '1' }, taints: ['d=1:NoSchedule'] });
  });

  it('include a role, which a kubelet refuses to set', async () => {
    const { cluster } = await begin(marked('--labels=node-role.kubernetes.io/edge='));
    expect(cluster().nodes[node(11)].labels).toEqual({ 'node-role.kubernetes.io/edge': '' });
  });

  it('do not put back a startup taint that an agent has taken off', () => {
    const own = { labels: [], taints: ['node.cilium.io/agent-not-ready=true:NoExecute', 'db:NoSchedule'] };
    expect(markEdits({ labels: [], taints: [] }, own, own).add.taints).toEqual(['db:NoSchedule']);
  });
});

describe('a create', () => {
  it('passes --feature-gates to the validation of the config', async () => {
    const config = { spec: { network: { podCIDR: 'fd00::/108', serviceCIDR: 'fd01::/108' } } };
    const { slipway, apply } = await begin();
    expect((await slipway.apply(manifest([controller(1)], { config }))).error).toContain('IPv6SingleStack');
    await apply([controller(1, { install_flags: ['--feature-gates=IPv6SingleStack=true'] })], { config });
  });

  it('succeeds before a custom CNI is installed, whose later loss is a fault', async () => {
    const hosts = [host('single', 1)];
    const spec = { config: { spec: { network: { provider: 'custom' } } } };
    const { slipway, cluster, apply } = await begin(hosts, spec);
    expect((await slipway.get(NAME)).outputs.network).toBe('waiting for a CNI');

    await apply(hosts, { ...spec, manifests: [{ kind: 'DaemonSet', metadata: { name: 'cni' } }] });
    expect((await slipway.get(NAME)).outputs.network).toBeUndefined();

    cluster().lacksNetwork = true;
    expect((await slipway.apply(manifest(hosts, { ...spec, version: PATCH }))).error).toContain(
      'is not Ready',
    );
  });
});

it('an import plans nothing for a cluster as k0sctl leaves it', async () => {
  const url = 'https://mirror.sandbox.invalid/a.txt';
  const files = [
    { src: url, dst_dir: '/opt/a', perm: '0644' },
    { data: 'hello', dst: '/opt/b' },
  ];
  const first = [
    controller(1, { install_flags: ['--logging=etcd=warn'] }),
    worker(11, { hostname: 'Edge-1' }),
  ];
  const { slipway, cluster, world, shell } = await begin([...first, worker(13)], { dynamic_config: true });
  await shell(
    13,
    'mkdir -p /opt/a; echo a > /opt/a/a.txt; chmod 644 /opt/a/a.txt; printf hello > /opt/b; chmod 000 /opt/b',
  );
  for (const number of [1, 11, 13]) await shell(number, 'rm -rf /var/lib/slipway');
  expectStatus(await slipway.run('forget', NAME));

  const config = { spec: { installConfig: { users: { etcdUser: 'etcd' } } } };
  const wanted = manifest([...first, worker(13, { files })], { dynamic_config: true, config });
  expectStatus(await slipway.import(wanted, cluster().id));
  expect(await slipway.plan(wanted)).toMatchObject({ steps: [], changes: [] });
  expect(world.events).toEqual([]);
});
