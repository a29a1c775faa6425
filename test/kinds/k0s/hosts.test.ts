import { describe, expect, it } from 'vitest';
import { knownHostsLine, newKey, parsedKey } from '../../../shared/kinds/k0s/simulator/ssh.ts';
import { binary } from '../../../shared/kinds/k0s/simulator/releases.ts';
import { at, begin, controller, expectStatus, host, manifest, NAME, OLD, worker } from './scene.ts';

const AWKWARD = `it's "$(touch /tmp/ran)" \`touch /tmp/ran\` \\n 100% é; *`;

describe('what goes on a host', () => {
  it('arrives as it was written, stays off command lines, and is put back when it drifts', async () => {
    const { slipway, lab, read, shell, events, apply } = await begin();
    lab.world.web.set('https://files.sandbox.invalid/motd.txt?v=1', 'welcome');
    const setup = {
      environment: { AWKWARD },
      files: [
        { data: `${AWKWARD}\n  indented\n`, dst: "/etc/my app/it's.conf", perm: '0600', user: 'etcd' },
        { src: 'bundle.tar', sha256: slipway.files.upload('bundle'), dst_dir: '/var/lib/k0s/images' },
        { src: 'https://files.sandbox.invalid/motd.txt?v=1', dst_dir: '/etc' },
      ],
      hooks: {
        install: { before: ['whoami >> /tmp/hooks'] },
        apply: { after: ['echo after >> /tmp/hooks'] },
      },
    };
    const uploaded = { k0s_binary_path: 'k0s', k0s_sha256: slipway.files.upload(binary(OLD, 'arm64')) };
    const hosts = [controller(1, setup), worker(12, { ...setup, ...uploaded, user: 'alpine' })];
    await apply(hosts);

    for (const number of [1, 12]) {
      expect(await read(number, "/etc/my app/it's.conf")).toBe(setup.files[0].data);
      expect(await read(number, '/var/lib/k0s/images/bundle.tar')).toBe('bundle');
      expect(await read(number, '/etc/motd.txt')).toBe('welcome');
      expect(await read(number, '/tmp/ran')).toBeUndefined();
    }
    expect((await shell(12, '. /etc/conf.d/k0sworker; printf %s "$AWKWARD"')).stdout).toBe(AWKWARD);
    expect(await read(1, '/etc/systemd/system/k0scontroller.service.d/env.conf')).toContain('\\\\n 100%% é');
    expect(await read(12, '/tmp/hooks')).toBe('alpine\nafter\n');
    expect(events(/^192\.0\.2\.12 download.*k0s/)).toEqual([]);
    const token = (await read(12, '/etc/k0s/k0stoken'))!;
    expect(JSON.stringify(lab.calls)).not.toMatch(/touch \/tmp\/ran/);
    expect(JSON.stringify(lab.calls) + (await slipway.everythingVisible())).not.toContain(token);
    expect((await slipway.plan(manifest(hosts))).type).toBe('none');

    await shell(1, 'echo edited > /var/lib/k0s/images/bundle.tar');
    expect((await slipway.plan(manifest(hosts))).changes).toMatchObject([{ path: 'spec.hosts[0].files' }]);
    await apply(hosts);
    expect(await read(1, '/var/lib/k0s/images/bundle.tar')).toBe('bundle');
  });

  it('has a lower-case node name (k0sctl#673), and never a virtual address (k0sctl#1100)', async () => {
    const { slipway, lab, cluster, apply, read } = await begin();
    Object.assign(lab.host(at(1)), { hostname: 'Edge-ONE', extraAddresses: ['192.0.2.200'] });
    const keepalived = { vrrpInstances: [{ virtualIPs: ['192.0.2.200/24'] }] };
    const spec = { config: { spec: { network: { controlPlaneLoadBalancing: { keepalived } } } } };
    const hosts = [host('controller+worker', 1, { no_taints: true })];
    await apply(hosts, spec);
    expect(Object.keys(cluster().nodes)).toEqual(['edge-one']);
    expect(await read(1, '/etc/k0s/k0s.yaml')).toContain(`peerAddress: ${at(1)}\n`);

    lab.host(at(1)).extraAddresses.unshift('192.0.2.201');
    expect((await slipway.plan(manifest(hosts, spec))).type).toBe('none');
  });

  it('is checked on all hosts at once, before any is changed', async () => {
    const { slipway, lab } = await begin();
    lab.host(at(11)).clockOffset = 90;
    lab.host(at(12)).hostname = lab.host(at(1)).hostname.toUpperCase();
    lab.host(at(13)).machine = 'mips';
    const plan = (hosts) => slipway.plan(manifest(hosts));
    await expect(plan([controller(1), worker(11), worker(12), worker(13)])).rejects.toThrow(
      /2\.11 has a clock that is 90 s off.*2\.13 is not Linux on.*2\.1 and 192\.0\.2\.12 have the same node name/,
    );
    await expect(plan([controller(1, { user: 'nobody' })])).rejects.toThrow('neither sudo nor doas');
    await expect(plan([controller(1, { files: [{ src: 'a', dst: '/a' }] })])).rejects.toThrow(
      'never uploaded',
    );
    expect(lab.calls.filter(({ mutating }) => mutating)).toEqual([]);
  });
});

describe('access to a host', () => {
  const single = [host('single', 1)];

  it('stops at a changed key until it is trusted, but not at a second type of key (k0sctl#813)', async () => {
    const { slipway, lab, apply } = await begin();
    const server = lab.host(at(1));
    server.hostKeys = [newKey('ecdsa')];
    await apply(single);
    server.hostKeys.unshift(newKey());
    expect((await slipway.plan(manifest(single))).type).toBe('none');

    server.hostKeys = [newKey()];
    lab.calls.length = 0;
    await expect(slipway.plan(manifest(single))).rejects.toThrow(`slipway trust-host ${NAME} ${at(1)}`);
    const trust = (query) =>
      slipway.call('POST', `clusters/${NAME}/trust-host`, undefined, { host: at(1), ...query });
    const { fingerprint, trusted } = await trust({ fingerprint: 'SHA256:another' });
    expect(trusted).toBe(false);
    expect(lab.calls).toEqual([]);
    expect(await trust({ fingerprint })).toMatchObject({ trusted: true, algorithm: 'ssh-ed25519' });
    expect((await slipway.plan(manifest(single))).type).toBe('none');
  });

  it("follows the connection's known_hosts, named keys and allowed_hosts, through a second bastion", async () => {
    const { slipway, lab, connect } = await begin();
    const plan = (ssh) => slipway.plan(manifest([{ role: 'single', ssh: { address: at(1), ...ssh } }]));
    const [known, stranger] = [newKey(), newKey()];
    lab.authorizedKeys.push(parsedKey(known).getPublicSSH());
    await connect({ keys: { known, stranger }, allowed_hosts: ['192.0.2.0/28'] });
    const dialled: string[] = [];
    lab.beforeReply = (address) => dialled.push(address);

    await expect(plan({ address: at(20) })).rejects.toThrow('allowed_hosts');
    await expect(plan({ bastion: { address: at(20) } })).rejects.toThrow('allowed_hosts');
    await expect(plan({ key_path: 'missing' })).rejects.toThrow('has no keys["missing"]');
    expect(dialled).toEqual([]);
    expect((await plan({ key_path: 'known', bastion: { address: at(9) } })).type).toBe('create');
    expect(dialled.slice(0, 2)).toEqual([at(9), at(1)]);
    await expect(plan({ key_path: 'stranger' })).rejects.toThrow('authentication methods failed');

    await connect({ known_hosts: lab.connection.known_hosts + knownHostsLine(at(1), stranger) });
    await expect(plan({})).rejects.toThrow("correct the connection's known_hosts");
  });

  it("waits for another Slipway's lock, which expires", async () => {
    const { slipway, shell, events } = await begin(single);
    const changed = manifest([host('single', 1, { environment: { A: 'b' } })]);
    await shell(1, 'echo "$(($(date +%s) + 200)) another" > /run/slipway/lock');
    const held = await slipway.apply({ ...changed, lifecycle: { deadlines: { update: '5s' } } });
    expect(held.error).toContain('locked by another Slipway');
    expect(events(/stop/)).toEqual([]);
    slipway.pass(200);
    expectStatus(await slipway.apply(changed));
  });

  it("never takes another cluster's host, and imports a cluster with its workers", async () => {
    const hosts = [controller(1), worker(11, { environment: { A: 'b' } })];
    const { slipway, cluster, world } = await begin(hosts);
    await expect(slipway.plan({ ...manifest([controller(2), worker(11)]), name: 'other' })).rejects.toThrow(
      `${at(11)} already has a k0s, and this cluster does not list it`,
    );
    expectStatus(await slipway.run('forget', NAME));
    expectStatus(await slipway.import(manifest([controller(1), worker(11)]), cluster().id));
    expect((await slipway.get(NAME)).spec).toMatchObject({ hosts: [{}, { environment: { A: 'b' } }] });
    expect((await slipway.plan(manifest(hosts))).steps).toEqual([]);
    expect(world.events).toEqual([]);
    expectStatus(await slipway.run('delete', NAME));
    expect(world.clusters.all()).toEqual([]);
  });
});
