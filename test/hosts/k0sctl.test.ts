import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { K0sLab } from './support/k0s-lab.ts';
import { statuses } from './support/k0s-site.ts';
import { k0sctlWouldDo, roundTrip } from './support/round-trip.ts';
import { HAS_K0SCTL, Workstation } from './support/workstation.ts';

describe.runIf(HAS_K0SCTL)('beside k0sctl', () => {
  const site = new K0sLab<'one' | 'two' | 'three'>();
  const { hosts } = site;
  let user: Workstation;
  const entry = (host: keyof typeof hosts, role: string, more = {}) => ({
    role,
    ssh: { address: hosts[host].address },
    ...more,
  });
  const cluster = (entries: object[], k0s = {}) =>
    user.inLab({ spec: { hosts: entries, k0s: { version: site.builds.current.version, ...k0s } } });

  beforeAll(async () => {
    await site.open({ one: {}, two: {}, three: {} });
    user = new Workstation(site);
    await user.open();
  });
  afterAll(async () => {
    await user.close();
    await site.close();
  });

  test('a single node whose hostname k0sctl ignored is taken over and handed back', async () => {
    const { name, exported } = await roundTrip(
      site,
      user,
      cluster([entry('one', 'single', { hostname: 'other' })]),
    );
    expect(await hosts.one.run('k0s kubectl get nodes -o name')).toBe('node/one');
    expect(await k0sctlWouldDo(user, exported)).toEqual([]);
    await user.slipway('delete', name, '--yes');
  });

  test('so is a cluster with respelled flags, a name in capitals, dynamic config and files', async () => {
    const files = [
      { src: site.releases.publish('/motd', 'welcome'), dstDir: '/opt/downloads' },
      { data: 'text', name: 'note', dstDir: '/opt/notes' },
    ];
    const entries = [
      entry('one', 'controller', { installFlags: ['--logging kube-apiserver=2', '--enable-dynamic-config'] }),
      entry('two', 'worker', {
        hostname: 'Rack-2',
        installFlags: ['--force', '--debug', '--labels=b=2,a=1', '--env A=b'],
      }),
      entry('three', 'worker', { files }),
    ];
    const config = { spec: { installConfig: { users: { kineUser: 'kube-apiserver' } } } };
    const { name, exported } = await roundTrip(site, user, cluster(entries, { config }), 2);

    // k0sctl goes over files at every run, and restarts their host for a download, whoever made the cluster.
    expect((await k0sctlWouldDo(user, exported)).join('\n')).not.toMatch(/10\.77\.0\.1[12]:/);
    delete exported.spec.hosts[2].files;
    expect(await k0sctlWouldDo(user, exported)).toEqual([]);
    await user.slipway('delete', name, '--yes');
  });

  const ours: Record<string, () => object[]> = {
    'a single node with a name': () => [site.entry(hosts.one, 'single', { hostname: 'named' })],
    'two controllers and a worker': () => [
      site.entry(hosts.one, 'controller'),
      site.entry(hosts.two, 'controller+worker', { no_taints: true }),
      site.entry(hosts.three, 'worker', {
        private_interface: 'eth0',
        install_flags: ['--debug', '--logging=kubelet=2'],
      }),
    ],
  };
  test.each(Object.keys(ours))('k0sctl finds nothing to do for %s that Slipway made', async (title) => {
    const entries = ours[title]();
    const manifest = site.manifest({ version: site.builds.current.version, hosts: entries });
    await user.slipway('apply', '--yes', '-f', user.write('manifest.yaml', manifest));
    await statuses(Object.values(hosts).slice(0, entries.length));

    expect(await k0sctlWouldDo(user, parse((await user.slipway('export', site.name)).stdout))).toEqual([]);
    await user.slipway('delete', site.name, '--yes');
  });
});
