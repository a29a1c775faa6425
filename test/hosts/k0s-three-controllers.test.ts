import { describe, expect, test } from 'vitest';
import { HAS_NEWER_BUILD } from './support/k0s-builds.ts';
import {
  breakVersion,
  etcdMembers,
  expectOutcome,
  PODS,
  processIds,
  statuses,
  TRACES,
  useSite,
  versionsOn,
} from './support/k0s-site.ts';
import { eventually } from './support/lab-host.ts';
import { watching } from './support/watch.ts';

const AWKWARD = `it's "$HOME" 100% \`id\` \\n`;
const ALL_READY = { w1: 'Ready', w2: 'Ready', w3: 'Ready', w4: 'Ready', renamed: 'Ready' };

describe('three controllers and five workers', () => {
  const site = useSite({
    c1: {},
    c2: { user: 'sudoer' },
    c3: { init: 'openrc', user: 'doer' },
    w1: { user: 'sudoer' },
    W2: { init: 'openrc' },
    w3: {},
    w4: {},
    w5: {},
  });
  const { slipway, hosts, name } = site;
  const everyHost = () => Object.values(hosts);
  const controllers = () => [hosts.c1, hosts.c2, hosts.c3];
  const latest = () => (site.builds.newer ?? site.builds.current).version;

  function manifest(version: string, without: { address: string }[] = []) {
    const environment = { NOTE: AWKWARD };
    const entries = [
      ...controllers().map((host) => site.entry(host, 'controller')),
      site.entry(hosts.w1, 'worker', {
        environment,
        files: [{ data: AWKWARD, dst: '/etc/my notes/note', perm: '0640', user: 'sudoer' }],
        hooks: { install: { after: ['id -un >> ~/hook-ran'] } },
      }),
      site.entry(hosts.W2, 'worker', { environment }),
      site.entry(hosts.w3, 'worker', { ssh: { bastion: { address: hosts.c1.address } } }),
      site.entry(hosts.w4, 'worker', { install_flags: ['--labels=b=2', '--labels a=1', '--debug'] }),
      site.entry(hosts.w5, 'worker', { hostname: 'Renamed', private_address: hosts.w5.address }),
    ];
    return site.manifest({
      version,
      worker_disruption_percent: 40,
      hosts: entries.filter(({ ssh }) => !without.some(({ address }) => address === ssh.address)),
    });
  }

  test('one unreachable host is named before anything changes', async () => {
    await hosts.w4.unplug();
    await expect(slipway.plan(manifest(site.builds.current.version))).rejects.toThrow(
      `Cannot reach ${hosts.w4.address}: `,
    );
    await hosts.w4.plugIn();
    for (const host of everyHost()) expect(await host.existing(...TRACES)).toEqual([]);
  });

  test('are created, through root, sudo, doas and a bastion, on systemd and OpenRC', async () => {
    expectOutcome(await slipway.apply(manifest(site.builds.current.version)), 'succeeded');

    expect(await site.nodes()).toEqual(ALL_READY);
    expect(await etcdMembers(hosts.c3)).toEqual(['c1', 'c2', 'c3']);
    expect(await versionsOn(everyHost())).toEqual([site.builds.current.version]);
  });

  test('no join token is left valid, and none was stored or logged', async () => {
    const kubernetes = await site.kubernetes();
    const query = 'fieldSelector=type=bootstrap.kubernetes.io/token';
    expect((await kubernetes('GET', `/api/v1/namespaces/kube-system/secrets?${query}`)).items).toEqual([]);
    expect(await slipway.everythingVisible()).not.toContain(await hosts.w1.run('cat /etc/k0s/k0stoken'));
  });

  test('files, variables and hooks arrive as they were written', async () => {
    for (const host of [hosts.w1, hosts.W2]) {
      const [{ Pid }] = await statuses([host]);
      expect((await host.run(`cat /proc/${Pid}/environ`)).split('\0')).toContain(`NOTE=${AWKWARD}`);
    }
    expect(await hosts.w1.run('cat "$1"', '/etc/my notes/note')).toBe(AWKWARD);
    expect(await hosts.w1.run('stat -c "%a %U" "$1"', '/etc/my notes/note')).toBe('640 sudoer');
    expect(await hosts.w1.run('cat /home/sudoer/hook-ran')).toBe('sudoer');
  });

  test('an unchanged manifest restarts nothing', async () => {
    const before = await processIds(everyHost());
    const operation = await slipway.apply(manifest(site.builds.current.version));
    expect(operation).toMatchObject({ status: 'succeeded', steps: [] });
    expect(await processIds(everyHost())).toEqual(before);
  });

  test.runIf(HAS_NEWER_BUILD)('an upgrade that fails on a worker is rolled back', async () => {
    const repair = await breakVersion(hosts.w3, latest());
    const { result, worst } = await watching(await site.kubeconfig(), controllers(), () =>
      slipway.apply(manifest(latest())),
    );
    await repair();

    expectOutcome(result, 'rolled-back');
    expect(result.error).toContain(hosts.w3.address);
    expect(worst).toEqual({ controllersDown: 1, nodesCordoned: 2 });
    expect(await versionsOn(everyHost())).toEqual([site.builds.current.version]);
    expect(await site.nodes()).toEqual(ALL_READY);
  });

  test.runIf(HAS_NEWER_BUILD)(
    'an upgrade outlasts a worker that loses power once it is drained',
    async () => {
      const kubernetes = await site.kubernetes();
      await site.placePod('w1');
      const credentials = () =>
        hosts.w1.run('sha256sum /var/lib/k0s/kubelet.conf; stat -c %Y /var/lib/k0s/kubelet.conf');
      const before = await credentials();
      // Or its whole step might end in one invocation. The power cut clears /run.
      await hosts.w1.write(
        '/run/systemd/system/k0sworker.service.d/hold.conf',
        '[Service]\nExecStartPre=/bin/sleep 60\n',
      );

      const { result, worst } = await watching(await site.kubeconfig(), controllers(), async () => {
        const operation = await slipway.call('POST', `clusters/${name}/retry`);
        await site.between(
          async () => (await kubernetes('GET', PODS)).items.length === 0,
          () => hosts.w1.powerOff(),
        );
        await site.untilMissed(hosts.w1, operation);
        await hosts.w1.powerOn();
        return slipway.finished(operation);
      });

      expectOutcome(result, 'succeeded');
      expect(worst).toEqual({ controllersDown: 1, nodesCordoned: 2 });
      expect(await versionsOn(everyHost())).toEqual([latest()]);
      expect(await site.nodes()).toEqual(ALL_READY);
      expect(await credentials()).toBe(before);
    },
  );

  test('a changed host key stops everything until it is trusted', async () => {
    const { w4 } = hosts;
    await w4.run(
      'rm /etc/ssh/ssh_host_ed25519*; ssh-keygen -q -N "" -t ed25519 -f /etc/ssh/ssh_host_ed25519_key',
    );
    const [, fingerprint] = (await w4.run('ssh-keygen -l -f /etc/ssh/ssh_host_ed25519_key')).split(' ');

    await expect(slipway.plan(manifest(latest()))).rejects.toThrow(`has changed, to ${fingerprint}`);
    await slipway.call('POST', `clusters/${name}/trust-host`, undefined, { host: w4.address, fingerprint });
    expect((await slipway.plan(manifest(latest()))).steps).toEqual([]);
  });

  test('a backup that was taken on one controller is restored on another, which the rest join', async () => {
    await site.writeNote('before');
    await hosts.c1.run('systemctl stop k0scontroller');
    expectOutcome(await slipway.run('backup', name), 'succeeded');
    await site.writeNote('after');
    const [newest] = (await slipway.call('GET', `clusters/${name}/backups`)).items;

    expectOutcome(await slipway.run('restore', name, { backup: newest.id }), 'succeeded');

    expect(await site.notes()).toEqual(['before']);
    expect(await etcdMembers(hosts.c3)).toEqual(['c1', 'c2', 'c3']);
    await eventually(async () => expect(await site.nodes()).toEqual(ALL_READY));
  });

  test('the controller that the workers joined through, a worker and a dead worker are removed', async () => {
    const { c1, c2, W2, w5 } = hosts;
    await w5.powerOff();

    const smaller = manifest(latest(), [c1, W2, w5]);
    expectOutcome(await slipway.apply(smaller, { skip_hosts: w5.address }), 'succeeded');

    expect(await etcdMembers(c2)).toEqual(['c2', 'c3']);
    expect(await c2.run('k0s kubectl get controlnodes -o name')).not.toContain('/c1');
    expect(await site.nodes()).toEqual({ w1: 'Ready', w3: 'Ready', w4: 'Ready' });
    expect(await hosts.w1.run('grep server: /var/lib/k0s/kubelet.conf')).toContain(c2.address);
    for (const host of [c1, W2]) expect(await host.existing(...TRACES)).toEqual([]);
  });

  test('a delete leaves nothing on any host, though k0s takes longer to stop than OpenRC waits', async () => {
    await hosts.c3.run('touch /run/slow-to-stop');
    expectOutcome(await slipway.run('delete', name), 'succeeded');

    for (const host of everyHost().filter((each) => each !== hosts.w5)) {
      expect(await host.existing(...TRACES)).toEqual([]);
      expect(await host.run('ps -e -o args')).not.toMatch(/k0s|stand-in|etcd|kube/);
    }
  });
});
