import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { backupKey } from '../../shared/store/backups.ts';
import { etcdMembers, expectOutcome, processIds, TRACES, useSite } from './support/k0s-site.ts';
import { eventually } from './support/lab-host.ts';

const ALL_READY = { h1: 'Ready', h2: 'Ready', h3: 'Ready' };

describe('three hosts that are each a controller and a worker', () => {
  const site = useSite({ h1: {}, h2: { user: 'sudoer' }, h3: { init: 'openrc' } });
  const { slipway, hosts, name } = site;
  const all = () => Object.values(hosts);
  let backup: string;

  function manifest(entry = {}) {
    const entries = all().map((host) => site.entry(host, 'controller+worker', { no_taints: true, ...entry }));
    return site.manifest({ version: site.builds.current.version, wait_timeout: '2m', hosts: entries });
  }

  /** Stores a copy of the backup that unpacks and restores, but on which no controller can start. */
  async function spoil(id: string) {
    const folder = mkdtempSync(join(tmpdir(), 'backup-'));
    writeFileSync(join(folder, 'good'), slipway.files.contents.get(backupKey(name, id))!.content);
    const script =
      'mkdir x; cd x; tar -xzf ../good; echo spoilt | tee pki/ca.key > pki/ca.crt; tar -czf ../bad *';
    execFileSync('sh', ['-ec', script], { cwd: folder });
    const spoilt = id.replace(/[^-]+$/, 'spoilt');
    await slipway.files.write(backupKey(name, spoilt), Readable.from([readFileSync(join(folder, 'bad'))]));
    return spoilt;
  }

  test('are created and backed up', async () => {
    expectOutcome(await slipway.apply(manifest()), 'succeeded');
    await site.writeNote('before');
    expectOutcome(await slipway.run('backup', name), 'succeeded');
    await site.writeNote('after');

    [{ id: backup }] = (await slipway.call('GET', `clusters/${name}/backups`)).items;
    expect(await site.nodes()).toEqual(ALL_READY);
  });

  test('without quorum, the last one is still seen for what it is, though its k0s gives no status', async () => {
    await hosts.h2.run('systemctl stop k0scontroller');
    await hosts.h3.powerOff();
    await hosts.h1.run('! timeout -s KILL 3 k0s status');
    await hosts.h3.unplug();

    const { steps } = await slipway.plan(manifest(), { skip_hosts: hosts.h3.address });
    expect(steps.map(({ title }) => title)).toEqual([
      `Reconfigure and restart controller ${hosts.h2.address}`,
    ]);

    await hosts.h3.plugIn();
    await hosts.h3.powerOn();
    expectOutcome(await slipway.apply(manifest()), 'succeeded');
  });

  test('a backup on which no controller starts costs nothing: each gets its data back', async () => {
    const operation = await slipway.run('restore', name, { backup: await spoil(backup) });

    expectOutcome(operation, 'failed');
    expect(operation.error).toContain('Every controller has its earlier data back');
    expect(operation.error).toContain(`${hosts.h1.address}: k0s is not running`);
    await eventually(async () => expect(await site.notes()).toEqual(['after', 'before']));
    expectOutcome(await slipway.apply(manifest()), 'succeeded');
    expect(await etcdMembers(hosts.h1)).toEqual(['h1', 'h2', 'h3']);
  });

  test('nor does it if the restore is cancelled meanwhile: the next apply goes back', async () => {
    const restoring = slipway.run('restore', name, { backup: await spoil(backup) });
    await eventually(() => hosts.h1.run('grep -q spoilt /var/lib/k0s/pki/ca.crt'));
    await slipway.call('POST', `clusters/${name}/cancel`);
    expectOutcome(await restoring, 'cancelled');

    expectOutcome(await slipway.apply(manifest()), 'succeeded');
    expect(await site.notes()).toEqual(['after', 'before']);
    expect(await etcdMembers(hosts.h1)).toEqual(['h1', 'h2', 'h3']);
    await hosts.h1.run('cd /var/lib/k0s/abandoned-restore; grep -q spoilt pki/ca.crt; test -d etcd/member');
  });

  test('a backup is restored, and the others join afresh', async () => {
    expectOutcome(await slipway.run('restore', name, { backup }), 'succeeded');

    expect(await site.notes()).toEqual(['before']);
    expect(await etcdMembers(hosts.h3)).toEqual(['h1', 'h2', 'h3']);
    expect(await site.nodes()).toEqual(ALL_READY);
    for (const host of all()) expect(await host.existing('/var/lib/k0s/before-restore*')).toEqual([]);
  });

  test("no_taints changes the Nodes' taints, and restarts nothing", async () => {
    const before = await processIds(all());
    const roleTaints = async () =>
      (await site.node('h2')).spec.taints?.filter(({ key }) => key.startsWith('node-role'));

    expectOutcome(await slipway.apply(manifest({ no_taints: false })), 'succeeded');
    expect(await roleTaints()).toEqual([
      { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
    ]);
    expectOutcome(await slipway.apply(manifest()), 'succeeded');

    expect((await roleTaints()) ?? []).toEqual([]);
    expect(await processIds(all())).toEqual(before);
  });

  test('are deleted', async () => {
    expectOutcome(await slipway.run('delete', name), 'succeeded');
    for (const host of all()) expect(await host.existing(...TRACES)).toEqual([]);
  });
});
