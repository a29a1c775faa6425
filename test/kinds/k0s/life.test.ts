import { describe, expect, it } from 'vitest';
import {
  at,
  begin,
  controller,
  expectStatus,
  host,
  manifest,
  MINOR,
  NAME,
  node,
  OLD,
  PATCH,
  worker,
} from './scene.ts';

const note = (name: string) => ({ kind: 'ConfigMap', metadata: { name } });

describe('the life of a cluster', () => {
  it('creates, upgrades, rolls back, shrinks and deletes three controllers and five workers', async () => {
    const hosts = [controller(1), controller(2, { user: 'debian' }), controller(4, { user: 'alpine' })];
    hosts.push(...[11, 12, 13, 14, 15].map((number) => worker(number)));
    const spec = { worker_disruption_percent: 40 };
    const { slipway, lab, world, cluster, events, versions, cordoned, apply, read } = await begin(
      hosts,
      spec,
    );
    expect(cluster().etcd).toEqual([at(1), at(2), at(4)]);
    expect(Object.keys(cluster().nodes)).toHaveLength(5);
    expect(cluster().tokens).toEqual({});

    await apply(hosts, { ...spec, version: MINOR });
    expect(versions()).toEqual(Array(8).fill(MINOR));
    // 40% of five is two, which integer division would have made one. Only a batch is ever cordoned (k0sctl#670).
    expect(events(/ drain /).map((event) => event.split(' ').length - 2)).toEqual([2, 2, 1]);
    expect(world.events.findLastIndex((event) => / download /.test(event))).toBeLessThan(
      world.events.findIndex((event) => event.endsWith('backup')),
    );

    lab.faults.arm({ type: 'fail-upgrade', after: 5 });
    world.events.length = 0;
    const failure = await slipway.apply(manifest(hosts, { ...spec, version: 'v1.34.2+k0s.0' }));
    expectStatus(failure, 'rolled-back');
    expect(failure.error).toMatch(/192\.0\.2\.1[34]: k0s is not running.*crashed/);
    expect(versions()).toEqual(Array(8).fill(MINOR));
    expect(events(/download.*v1\.34\.1/), 'the kept binaries went back').toEqual([]);
    expect(events(/^192\.0\.2\.15 stop/), 'the last batch was never touched').toEqual([]);
    expect(cordoned()).toEqual([]);

    // The workers know only the first controller, which is the one that goes.
    await apply([hosts[1], hosts[2], hosts[3]], { ...spec, version: MINOR });
    expect(cluster().etcd).toEqual([at(2), at(4)]);
    expect(cluster().controlNodes, 'k0sctl#603').toEqual([node(2), node(4)]);
    expect(Object.keys(cluster().nodes)).toEqual([node(11)]);
    expect(await read(11, '/var/lib/k0s/kubelet.conf')).toContain(`https://${at(2)}:6443`);
    expect(events(/etcd leave|^192\.0\.2\.1 reset/)).toEqual([
      `${at(2)} etcd leave ${at(1)}`,
      `${at(1)} reset`,
    ]);
    expect(world.harm).toEqual([]);
    expect(world.mostWorkersOut).toBe(2);

    expectStatus(await slipway.run('delete', NAME));
    expect(lab.clusters()).toEqual([]);
    expect(events(/ reset$/)).toHaveLength(8);
    expect(await read(11, '/usr/local/bin/k0s')).toBeUndefined();
  }, 600_000);

  it('recovers a failed minor upgrade on kine with rollback --restore-backup', async () => {
    const hosts = [controller(1), worker(11)];
    const spec = { config: { spec: { storage: { type: 'kine' } } }, manifests: [note('before')] };
    const { slipway, lab, world, cluster, versions, cordoned, after, apply } = await begin(hosts, spec);
    expect(cluster().etcd).toBeUndefined();
    await apply(hosts, { ...spec, version: PATCH });

    lab.faults.arm({ type: 'fail-upgrade', after: 1 });
    after(/start v1\.34/, () => (cluster().objects['ConfigMap/later'] = note('later')));
    const failure = await slipway.apply(manifest(hosts, { ...spec, version: MINOR }));
    expectStatus(failure, 'needs-attention');
    expect(failure.error).toContain(`slipway rollback ${NAME} --restore-backup`);
    expect(Object.keys(cluster().objects)).toContain('ConfigMap/later');

    expectStatus(await slipway.run('rollback', NAME, { restore_backup: true }));
    expect(versions()).toEqual([PATCH, PATCH]);
    expect(Object.keys(cluster().objects)).toEqual(['ConfigMap/before']);
    expect(cordoned()).toEqual([]);
    expect(world.harm).toEqual([]);
    expect((await slipway.plan(manifest(hosts, { ...spec, version: PATCH }))).type).toBe('none');
    expectStatus(await slipway.run('delete', NAME));
    expect(lab.clusters()).toEqual([]);
  });

  it('restores by itself when the lifecycle allows it, and the other controllers join afresh', async () => {
    const hosts = [controller(1), controller(2)];
    const { slipway, lab, world, cluster, versions } = await begin(hosts);
    const { id } = cluster();
    lab.faults.arm({ type: 'fail-upgrade', after: 1 });
    const lifecycle = { upgrade: { restore_backup: true } };
    const operation = await slipway.apply({ ...manifest(hosts, { version: MINOR }), lifecycle });
    expectStatus(operation, 'rolled-back');
    expect(operation.error).toMatch(/That took a destructive step: ".*backup/);
    expect(cluster()).toMatchObject({ id, etcd: [at(1), at(2)], minor: 33 });
    expect(versions()).toEqual([OLD, OLD]);
    expect(world.harm).toEqual([]);
  });

  it('restores a backup to a new cluster on another controller, whose workers then join again', async () => {
    const { slipway, lab, cluster, apply, read, events } = await begin([controller(1)], {
      manifests: [note('kept')],
    });
    const { id } = cluster();
    expectStatus(await slipway.run('backup', NAME));
    expect(await (await lab.machine(at(1))).fs.exists('/var/lib/slipway/backups')).toBe(false);
    expect((await slipway.run('restore', NAME, { backup: 'other' })).error).toContain('no such backup');
    expectStatus(await slipway.run('delete', NAME));

    await apply([controller(2), worker(11)]);
    const [key] = slipway.files.contents.keys();
    expectStatus(await slipway.run('restore', NAME, { backup: /v1-33[\w-]+/.exec(key)![0] }));
    expect(lab.clusters()).toHaveLength(1);
    expect(cluster()).toMatchObject({ id, etcd: [at(2)], objects: { 'ConfigMap/kept': {} } });
    expect(events(/^192\.0\.2\.11 reset/)).toHaveLength(1);
    expect(await read(11, '/var/lib/k0s/kubelet.conf')).toContain(at(2));
  });

  it('restarts nothing for the same manifest, and one controller at a time for a new config', async () => {
    const flags = ['--kubelet-extra-args="--max-pods=50 --v=2"', '--labels a=b', '--labels=c=d'];
    const hosts = [
      controller(1),
      controller(2),
      controller(3),
      worker(11, { install_flags: flags, hostname: 'w' }),
    ];
    const { slipway, world, events, apply, read } = await begin(hosts);
    await apply(hosts);

    // k0sctl#779: the same flags, spelled otherwise, on hosts listed in another order.
    const respelled = [
      '--labels=c=d,a=b',
      '--kubelet-extra-args "--v=2 --max-pods=50 --v=2 --hostname-override=w"',
    ];
    await apply([worker(11, { install_flags: respelled, hostname: 'w' }), ...hosts.slice(0, 3)]);
    expect(world.events).toEqual([]);

    const refused = await slipway.apply(manifest(hosts, { config: 'spec: { api: { port: 70000 } }' }));
    expect(refused.error).toContain('spec.api.port: must be between');
    expect(world.events).toEqual([]);

    await apply(hosts, { config: 'spec: { telemetry: { enabled: false } }' });
    expect(events(/stop|start/)).toEqual(
      [1, 2, 3].flatMap((number) => [`${at(number)} stop`, `${at(number)} start ${OLD}`]),
    );
    expect(await read(3, '/etc/k0s/k0s.yaml')).toContain('enabled: false');
    expect(world.harm).toEqual([]);
  });

  it('gives a kubeconfig, and refuses what k0s cannot do', async () => {
    const hosts = [host('single', 1)];
    const config = { spec: { api: { externalAddress: 'k8s.example.com' } } };
    const { slipway, world } = await begin(hosts, { config });
    const response = JSON.stringify(await slipway.call('POST', `clusters/${NAME}/kubeconfig`));
    expect(response).toContain('server: https://k8s.example.com:6443');
    expect(response).toContain(`current-context: ${NAME}`);

    const plan = (list, more) => slipway.plan(manifest(list, { config, ...more }));
    await expect(plan(hosts, { version: 'v1.35.0+k0s.0' })).rejects.toThrow('one minor version at a time');
    await expect(plan(hosts, { version: 'v1.33.3+k0s.1' })).rejects.toThrow('cannot be downgraded');
    await expect(plan([controller(1)], {})).rejects.toThrow('cannot change its role');
    await expect(plan([host('single', 2)], {})).rejects.toThrow('No present controller would remain');
    expect((await plan(hosts, { version: 'v1.33.4+k0s.1' })).type).toBe('upgrade');
    expect((await plan(hosts, { config: { spec: { network: { provider: 'calico' } } } })).refusal).toContain(
      '--replace',
    );
    expect(world.events).toEqual([]);
  });
});
