import { describe, expect, it } from 'vitest';
import { at, begin, expectStatus, host, manifest, NAME } from './scene.ts';

const note = (name: string) => ({ kind: 'ConfigMap', metadata: { name } });
const hosts = [1, 2, 3].map((number) => host('controller+worker', number, { no_taints: true }));

/** A cluster with a backup, and an object that was written after it. */
async function backedUp() {
  const scene = await begin(hosts);
  expectStatus(await scene.slipway.run('backup', NAME));
  scene.cluster().objects['ConfigMap/later'] = note('later');
  const [{ id }] = (await scene.slipway.call('GET', `clusters/${NAME}/backups`)).items;
  const hasData = async (number: number) =>
    (await scene.read(number, '/var/lib/k0s/pki/admin.conf')) !== undefined;
  return { ...scene, hasData, restore: () => scene.slipway.run('restore', NAME, { backup: id }) };
}

describe('three hosts that are each a controller and a worker', () => {
  it('are restored, and none is wiped before the restored one has started', async () => {
    const { world, cluster, events, restore, lab } = await backedUp();
    expectStatus(await restore());

    expect(events(/ (restore|start .*|reset)$/).slice(0, 2)).toEqual([
      `${at(1)} restore`,
      expect.stringContaining(`${at(1)} start`),
    ]);
    expect(cluster()).toMatchObject({ etcd: [at(1), at(2), at(3)] });
    expect(cluster().objects).toEqual({});
    expect(world.harm.filter((harm) => !harm.includes('lost its quorum'))).toEqual([]);
    expect(await (await lab.machine(at(1))).fs.exists('/var/lib/k0s/before-restore')).toBe(false);
  });

  it('each get their data back if the backup cannot be restored', async () => {
    const { slipway, lab, cluster, events, restore } = await backedUp();
    lab.host(at(1)).failing['k0s restore'] = 'snapshot is corrupt';
    const operation = await restore();

    expectStatus(operation, 'failed');
    expect(operation.error).toMatch(
      /nothing was deleted.*Every controller has its earlier data back.*corrupt/s,
    );
    expect(events(/ reset$/)).toEqual([]);
    expect(Object.keys(cluster().objects)).toEqual(['ConfigMap/later']);
    expect((await slipway.plan(manifest(hosts))).steps).toEqual([]);
  });

  it('go back to their data at the next apply, after a cancelled restore that never worked', async () => {
    const { slipway, lab, cluster, after, apply, restore, hasData } = await backedUp();
    lab.host(at(1)).failing['k0s restore'] = 'snapshot is corrupt';
    after(/ stop$/, () => slipway.call('POST', `clusters/${NAME}/cancel`));
    expectStatus(await restore(), 'cancelled');
    expect(await hasData(2)).toBe(false);
    lab.host(at(1)).failing = {};

    await expect(slipway.plan(manifest(hosts, { no_drain: true }))).rejects.toThrow(
      'A restore is unfinished',
    );
    await apply(hosts);
    expect(await Promise.all([1, 2, 3].map(hasData))).toEqual([true, true, true]);
    expect(Object.keys(cluster().objects)).toEqual(['ConfigMap/later']);
  });

  it('go on from the backup after a cancelled restore that did work, and keep the earlier data', async () => {
    const { slipway, cluster, after, apply, restore, read } = await backedUp();
    after(/ restore$/, () => slipway.call('POST', `clusters/${NAME}/cancel`));
    expectStatus(await restore(), 'cancelled');

    expect((await slipway.plan(manifest(hosts))).notes.join()).toContain('The earlier data is still on');
    await apply(hosts);
    expect(cluster().etcd).toHaveLength(3);
    expect(await read(1, '/var/lib/k0s/before-restore/pki/admin.conf')).toBeDefined();
  });

  it('are not put back because the restored one happens to be stopped', async () => {
    const { slipway, lab, cluster, after, apply, restore, shell, hasData } = await backedUp();
    lab.host(at(1)).hasBadDisk = true;
    after(/ restore$/, () => slipway.call('POST', `clusters/${NAME}/cancel`));
    expectStatus(await restore(), 'cancelled');
    lab.host(at(1)).hasBadDisk = false;
    await shell(1, 'systemctl stop k0scontroller');

    expect((await slipway.apply(manifest(hosts))).error).toContain('works on the restored backup');
    expect(await hasData(2)).toBe(false);
    await apply(hosts);
    expect([cluster().etcd!.length, cluster().objects]).toEqual([3, {}]);
  });

  it('stay observable without quorum, when `k0s status` hangs', async () => {
    const { slipway, world, shell, apply } = await begin(hosts);
    for (const number of [2, 3]) await shell(number, 'systemctl stop k0scontroller');
    world.harm.length = 0;

    const { steps } = await slipway.plan(manifest(hosts));
    expect(steps.map(({ title }) => title.split(' ').at(-1))).toEqual([at(2), at(3)]);
    await apply(hosts);
    expect(world.harm).toEqual([]);
  });
});
