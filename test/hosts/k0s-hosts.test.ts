import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CONTROLLER_FLAGS, HAS_NEWER_BUILD } from './support/k0s-builds.ts';
import { breakVersion, expectOutcome, processIds, useSite, versionsOn } from './support/k0s-site.ts';
import { installed } from './support/kube-apiserver.ts';
import { eventually, run } from './support/lab-host.ts';
import { startReleaseServer } from './support/release-server.ts';

const LARGE_MB = Number(process.env.SLIPWAY_LAB_FILE_MB ?? 64);
const OTHER_ADDRESS = '203.0.113.12';

describe('hosts that are out of the ordinary', () => {
  const site = useSite({ main: {}, edge: { user: 'sudoer' } });
  const { slipway, hosts, name } = site;
  const both = () => [hosts.main, hosts.edge];
  const starts = async () =>
    Number(await hosts.edge.run('journalctl -o cat -u k0sworker _PID=1 | grep -c ^Started'));
  const large = randomBytes(LARGE_MB * 2 ** 20);

  function manifest({ version = site.builds.current.version, edge = {}, ...spec }: any = {}) {
    const worker = site.entry(hosts.edge, 'worker', { private_interface: 'eth0', ...edge });
    return site.manifest({ version, hosts: [site.entry(hosts.main, 'controller'), worker], ...spec });
  }

  test('a node with no CNI yet is created, with the address of private_interface and not of its default route', async () => {
    await hosts.edge.run(`mv /etc/cni/net.d/lab.conf /root; sed -i /edge/d /etc/hosts
      ip link add out type veth peer far; ip address add ${OTHER_ADDRESS}/24 dev out
      ip link set out up; ip link set far up; ip route add default via 203.0.113.1`);

    expectOutcome(await slipway.apply(manifest()), 'succeeded');
    expect(await site.nodes()).toEqual({ edge: 'NotReady' });
    expect((await slipway.get(name)).outputs.network).toBe('waiting for a CNI');
    expect((await site.node('edge')).status.addresses).toContainEqual({
      type: 'InternalIP',
      address: hosts.edge.address,
    });

    // containerd notices a file that is written there, and not one that is moved there.
    await hosts.edge.run('cp /root/lab.conf /etc/cni/net.d');
    await eventually(async () => expect(await site.nodes()).toEqual({ edge: 'Ready' }));
  });

  test("labels and taints follow the manifest without a restart, and others' are left alone", async () => {
    const before = await processIds(both());
    const marked = (...install_flags: string[]) => slipway.apply(manifest({ edge: { install_flags } }));
    const flags = ['--labels=tier=gold,node-role.kubernetes.io/edge=', '--taints=dedicated=db:NoSchedule'];
    await hosts.main.run(
      'k0s kubectl label node edge theirs=yes; k0s kubectl taint node edge theirs:NoSchedule',
    );

    expectOutcome(await marked(...flags), 'succeeded');
    const node = await site.node('edge');
    expect(node.metadata.labels).toMatchObject({ tier: 'gold', 'node-role.kubernetes.io/edge': '' });
    expect(node.spec.taints).toContainEqual({ key: 'dedicated', value: 'db', effect: 'NoSchedule' });

    expectOutcome(await marked('--labels=tier=silver'), 'succeeded');
    const { metadata, spec } = await site.node('edge');
    expect(metadata.labels).toMatchObject({ tier: 'silver', theirs: 'yes' });
    expect(metadata.labels).not.toHaveProperty(['node-role.kubernetes.io/edge']);
    expect(spec.taints.map(({ key }) => key).filter((key) => !key.startsWith('node.'))).toEqual(['theirs']);
    expect(await processIds(both())).toEqual(before);
  });

  test('a large file goes on from where a cut connection left it, and is read once', async () => {
    const sha256 = slipway.files.upload(large);
    const part = `/var/lib/slipway/uploads/${sha256}.part`;
    const wanted = manifest({ edge: { files: [{ src: 'large', sha256, dst: '/opt/large' }] } });
    await hosts.edge.run('mkdir -p /var/lib/slipway/uploads');
    await hosts.edge.throttle(`${LARGE_MB}mbit`);
    const operation = await slipway.submit(wanted);
    await eventually(() => hosts.edge.run('[ "$(stat -c %s "$1")" -gt 2000000 ]', part));
    await hosts.edge.run('pkill -KILL -f "^sshd: sudoer"');
    await hosts.edge.throttle(undefined);

    expectOutcome(await slipway.finished(operation), 'succeeded');
    expect(await hosts.edge.run('sha256sum < /opt/large')).toContain(
      createHash('sha256').update(large).digest('hex'),
    );
    expect(await hosts.edge.run('journalctl -o cat -t sudo')).toContain('truncate -s');

    await hosts.edge.write('/usr/local/bin/sha256sum', '#!/bin/sh\nexit 1\n');
    await hosts.edge.run('chmod +x /usr/local/bin/sha256sum');
    expect((await slipway.plan(wanted)).steps).toEqual([]);
    await hosts.edge.run('rm /usr/local/bin/sha256sum; printf x | dd of=/opt/large conv=notrunc 2>/dev/null');
    // A plan is refused until the host has read the file again.
    const { changes } = await eventually(() => slipway.plan(wanted));
    expect(changes).toMatchObject([{ path: 'spec.hosts[1].files' }]);
    expectOutcome(await slipway.apply(manifest()), 'succeeded');
  });

  describe.runIf(HAS_NEWER_BUILD)('an upgrade with no way out', () => {
    const bundles = (data: string, more: object[] = []) => [{ data, dst: '/opt/bundle' }, ...more];
    const upgraded = () =>
      manifest({
        version: site.builds.newer!.version,
        config: { api: { sans: ['k0s.test'] } },
        evict_taint: {},
        edge: { upload_binary: true, files: bundles('new', [{ data: 'more', dst: '/opt/added' }]) },
      });

    /** The hosts cannot reach this process's loopback. */
    async function releaseOnlyToSlipway() {
      const releases = await startReleaseServer('127.0.0.1', [site.builds.newer!]);
      onTestFinished(() => releases.close());
      await slipway.setConnection('lab', { ...site.connection, release_url: releases.url });
    }

    function withUploads(wanted: any) {
      wanted.spec.hosts[0].upload_binary = true;
      return wanted;
    }

    test('takes its files and config back when it fails', async () => {
      expectOutcome(await slipway.apply(manifest({ edge: { files: bundles('old') } })), 'succeeded');
      await releaseOnlyToSlipway();
      const repair = await breakVersion(hosts.edge, site.builds.newer!.version);
      const operation = await slipway.apply(withUploads(upgraded()));
      await repair();

      expectOutcome(operation, 'rolled-back');
      expect(await versionsOn(both())).toEqual([site.builds.current.version]);
      expect(await hosts.edge.run('cat /opt/bundle')).toBe('old');
      expect(await hosts.edge.existing('/opt/added')).toEqual([]);
      expect(await hosts.main.run('cat /etc/k0s/k0s.yaml')).not.toContain('k0s.test');
      expect(JSON.stringify((await site.node('edge')).spec)).not.toContain('evict');
    });

    test('brings them with the binary, in one restart, under the evict taint', async () => {
      await releaseOnlyToSlipway();
      await hosts.edge.write('/usr/local/bin/restorecon', '#!/bin/sh\necho "$1" > /root/relabelled\n');
      await hosts.edge.write(
        '/run/systemd/system/k0sworker.service.d/witness.conf',
        '[Service]\nExecStartPre=/bin/sh -c "(k0s version; cat /opt/bundle) > /root/at-start"\n',
      );
      await hosts.edge.run('chmod +x /usr/local/bin/restorecon; systemctl daemon-reload');
      const before = await starts();
      let taints: object[] = [];
      const operation = await slipway.submit(withUploads(upgraded()), { retry: true });
      await eventually(async () => {
        ({ taints } = (await site.node('edge')).spec);
        expect(taints).toContainEqual(
          expect.objectContaining({ key: 'k0sctl.k0sproject.io/evict', effect: 'NoExecute' }),
        );
      });

      expectOutcome(await slipway.finished(operation), 'succeeded');
      expect(await starts()).toBe(before + 1);
      expect(await hosts.edge.run('cat /root/at-start')).toBe(`${site.builds.newer!.version}\nnew`);
      expect(await hosts.edge.run('cat /root/relabelled')).toBe('/usr/local/bin/k0s');
      expect(JSON.stringify((await site.node('edge')).spec)).not.toContain('evict');
    });
  });

  test("a connection with no key of its own deletes the cluster through the user's ssh-agent", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'agent-'));
    const [socket, key] = ['socket', 'key'].map((file) => join(folder, file));
    const tool = (program: string) => join(installed('image'), 'usr/bin', program);
    writeFileSync(key, site.lab.privateKey, { mode: 0o600 });
    const agent = spawn(tool('ssh-agent'), ['-D', '-a', socket], { stdio: 'ignore' });
    onTestFinished(() => void agent.kill());
    await eventually(() => run('env', `SSH_AUTH_SOCK=${socket}`, tool('ssh-add'), key));
    vi.stubEnv('SSH_AUTH_SOCK', socket);
    await slipway.setConnection('lab', { ...site.connection, private_key: undefined, ssh_agent: true });

    expect((await slipway.call('POST', 'connections/lab/check')).checked).toContain('holds 1 key');
    expectOutcome(await slipway.run('delete', name), 'succeeded');
    await slipway.setConnection('lab', site.connection);
  });

  test("a controller on IPv6 alone runs the host's own k0s, with a feature gate, and keeps it after a delete", async () => {
    const { main } = hosts;
    const { version } = site.builds.current;
    await main.run(
      `ip address add fd77::11/64 dev eth0 nodad
      curl -sSf -o /usr/bin/k0s "$1"; chmod +x /usr/bin/k0s`,
      site.releases.urlOf(version),
    );
    const install_flags = [...CONTROLLER_FLAGS, '--feature-gates=IPv6SingleStack=true'];
    const wanted = site.manifest({
      version,
      config: { network: { podCIDR: 'fd00::/108', serviceCIDR: 'fd01::/108' } },
      hosts: [site.entry(main, 'controller', { install_flags, use_existing_k0s: true })],
    });

    expectOutcome(await slipway.apply(wanted), 'succeeded');
    expect(await main.run('k0s etcd member-list')).toContain('https://[fd77::11]:2380');
    expect((await slipway.plan(wanted)).steps).toEqual([]);

    expectOutcome(await slipway.run('delete', name), 'succeeded');
    expect(await main.existing('/usr/bin/k0s', '/usr/local/bin/k0s', '/var/lib/k0s')).toEqual([
      '/usr/bin/k0s',
    ]);
  });
});
