import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { driver } from '../../shared/kinds/k0s/driver.ts';
import { watchApi, watchNodes, type AwaitedNode } from '../../shared/kinds/k0s/host/watch.ts';
import { poll } from '../kinds/poll.ts';
import { HAS_OLDER_BUILD } from './support/k0s-builds.ts';
import {
  breakVersion,
  expectOutcome,
  processIds,
  statuses,
  TRACES,
  useSite,
  versionsOn,
} from './support/k0s-site.ts';

const BOTH_READY = { main: 'Ready', worker: 'Ready' };

describe('one controller on kine, and a worker', () => {
  const site = useSite({ main: { user: 'sudoer' }, worker: {} });
  const { slipway, hosts, name } = site;
  const both = () => [hosts.main, hosts.worker];
  const first = () => (site.builds.older ?? site.builds.current).version;

  function manifest(version: string, config = {}) {
    return site.manifest({
      version,
      config: { storage: { type: 'kine' }, ...config },
      manifests: [
        { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'applied', labels: { note: 'yes' } } },
      ],
      hosts: [
        site.entry(hosts.main, 'controller+worker', { no_taints: true, data_dir: '/srv/k0s' }),
        site.entry(hosts.worker, 'worker'),
      ],
    });
  }

  test('a download that does not match its checksum is never run', async () => {
    const repair = site.releases.corrupt(first());
    const operation = await slipway.apply(manifest(first()));
    repair();

    expectOutcome(operation, 'failed');
    expect(operation.error).toContain('checksum');
    for (const host of both())
      expect(await host.existing('/corrupt-k0s-ran', '/usr/local/bin/k0s')).toEqual([]);
  });

  test('a create outlasts a controller that drops off the network as it is initialised', async () => {
    const { main } = hosts;
    const operation = await slipway.submit(manifest(first()));
    await site.between(
      async () => (await main.existing('/etc/systemd/system/k0scontroller.service')).length > 0,
      () => main.unplug(),
    );
    await site.untilMissed(main, operation);
    await main.plugIn();

    expectOutcome(await slipway.finished(operation), 'succeeded');
    expect(await main.run('journalctl -o cat -u k0scontroller _PID=1 | grep -c ^Started')).toBe('1');
    expect(await site.nodes()).toEqual(BOTH_READY);
    expect(await site.notes()).toEqual(['applied']);
  });

  test('a watch ends early only once the API and every node are ready', async () => {
    const [leader] = manifest(first()).spec.hosts;
    const watch = (...nodes: AwaitedNode[]) => hosts.main.run(watchNodes(leader, nodes).text);

    expect(await hosts.main.run(watchApi(leader).text)).toBe('ready');
    expect(await watch({ name: 'main' }, { name: 'worker', staleHeartbeat: 0 })).toBe('ready');
    expect(await watch({ name: 'main' }, { name: 'absent' })).toBe('');
  });

  test('the Kubernetes API is read on the controller', async () => {
    const { context, list, withApi } = await poll(slipway, driver, manifest(first()));
    const notes = await list('api/v1/configmaps', { labelSelector: 'note in (yes, no)' });
    const [metrics, absent]: any[] = await withApi((api) =>
      Promise.all([
        api.read({ path: ['metrics'], form: 'text' }),
        api.read({ path: ['api', 'v1', 'nodes', 'absent'] }),
      ]),
    );

    expect(notes.map(({ metadata }) => metadata.name)).toEqual(['applied']);
    expect(metrics.text).toMatch(/^apiserver_request_total\{/m);
    expect([absent.status, JSON.parse(absent.text).message]).toEqual([404, 'nodes "absent" not found']);
    expect(await driver.logs!(context)).toEqual([]);
  });

  test('a configuration that k0s refuses stops nothing', async () => {
    const before = await processIds(both());
    const operation = await slipway.apply(manifest(first(), { api: { port: 'none' } }));

    expectOutcome(operation, 'failed');
    expect(operation.error).toContain('port');
    const { context } = await poll(slipway, driver, manifest(first()));
    expect(await driver.logs!(context)).toEqual([
      { source: expect.stringMatching(/^job /), text: expect.stringContaining('port') },
    ]);
    expect(await processIds(both())).toEqual(before);
  });

  test('a change of configuration restarts the controller alone', async () => {
    const [controller, worker] = await processIds(both());
    expectOutcome(await slipway.apply(manifest(first(), { api: { sans: ['k0s.test'] } })), 'succeeded');

    const after = await processIds(both());
    expect(after[0]).not.toBe(controller);
    expect(after[1]).toBe(worker);
    expect(await hosts.main.run('openssl x509 -noout -text -in /srv/k0s/pki/server.crt')).toContain(
      'DNS:k0s.test',
    );
  });

  const changed = (version: string) => manifest(version, { api: { sans: ['k0s.test'] } });

  test.runIf(HAS_OLDER_BUILD)('a failed minor upgrade is undone by restoring its backup', async () => {
    const { version } = site.builds.current;
    await site.writeNote('before');
    const repair = await breakVersion(hosts.worker, version);

    const operation = await slipway.apply(changed(version));
    expectOutcome(operation, 'needs-attention');
    expect(operation.error).toContain('--restore-backup');
    await site.writeNote('after');
    // Its node still looks Ready, but no kubelet is there to let this go.
    await site.placePod('worker');

    const rollback = await slipway.run('rollback', name, { restore_backup: true });
    await repair();
    expectOutcome(rollback, 'succeeded');
    expect(await versionsOn(both())).toEqual([first()]);
    expect(await site.notes()).toEqual(['applied', 'before']);
    expect(await site.nodes()).toEqual(BOTH_READY);
  });

  test.runIf(HAS_OLDER_BUILD)('the minor upgrade then succeeds', async () => {
    const { version } = site.builds.current;
    expectOutcome(await slipway.apply(changed(version), { retry: true }), 'succeeded');

    expect(await versionsOn(both())).toEqual([version]);
    expect(await site.notes()).toEqual(['applied', 'before']);
    expect(await site.nodes()).toEqual(BOTH_READY);
  });

  test('a cluster that Slipway has no record of is imported without a restart', async () => {
    const wanted = changed(site.builds.current.version);
    const { id } = (await slipway.get(name)).outputs;
    const before = await processIds(both());
    expectOutcome(await slipway.run('forget', name), 'succeeded');
    for (const host of both()) await host.run('rm -r /var/lib/slipway /run/slipway');

    await expect(slipway.plan(wanted)).rejects.toThrow('import');
    expectOutcome(await slipway.import(wanted, id as string), 'succeeded');

    expect((await slipway.plan(wanted)).steps).toEqual([]);
    expect(await processIds(both())).toEqual(before);
  });

  test('a delete resets the imported hosts', async () => {
    expectOutcome(await slipway.run('delete', name), 'succeeded');
    for (const host of both()) expect(await host.existing(...TRACES, '/srv/k0s')).toEqual([]);
  });

  test('a host that was reset becomes a single node, from an uploaded binary', async () => {
    const { version, path } = site.builds.current;
    const source = { k0s_binary_path: 'k0s', k0s_sha256: slipway.files.upload(readFileSync(path)) };
    const single = site.manifest({
      version,
      dynamic_config: true,
      hosts: [site.entry(hosts.worker, 'single', source)],
    });

    expectOutcome(await slipway.apply(single), 'succeeded');

    expect(await statuses([hosts.worker])).toMatchObject([{ Version: version, SingleNode: true }]);
    expect(await site.nodes()).toEqual({ worker: 'Ready' });
  });

  test('a single node is backed up and restored', async () => {
    await site.writeNote('before');
    expectOutcome(await slipway.run('backup', name), 'succeeded');
    await site.writeNote('after');
    const [newest] = (await slipway.call('GET', `clusters/${name}/backups`)).items;

    expectOutcome(await slipway.run('restore', name, { backup: newest.id }), 'succeeded');

    expect(await site.notes()).toEqual(['before']);
  });
});
