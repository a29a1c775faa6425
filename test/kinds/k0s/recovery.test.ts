import { describe, expect, it } from 'vitest';
import { at, begin, controller, expectStatus, host, manifest, NAME, node, PATCH, worker } from './scene.ts';

async function backUpAndRestore({ slipway }: Awaited<ReturnType<typeof begin>>) {
  expectStatus(await slipway.run('backup', NAME));
  const [{ id }] = (await slipway.call('GET', `clusters/${NAME}/backups`)).items;
  return slipway.run('restore', NAME, { backup: id });
}

describe('the way back', () => {
  it("removes kine's database, which k0s keeps outside data_dir, before a restore and at a delete", async () => {
    const config = { spec: { storage: { type: 'kine' } } };
    const scene = await begin([controller(1, { data_dir: '/srv/k0s' })], { config });
    const { fs } = await scene.lab.machine(at(1));
    expect(await fs.exists('/var/lib/k0s/db')).toBe(true);

    expectStatus(await backUpAndRestore(scene));
    expect(scene.world.harm).toEqual([]);

    expectStatus(await scene.slipway.run('delete', NAME));
    expect(await scene.read(1, '/var/lib/k0s/db/state.db-wal')).toBeUndefined();
  });

  it('restores a single node, whose config does not say that it is on kine', async () => {
    const scene = await begin([host('single', 1)]);
    expectStatus(await backUpAndRestore(scene));
    expect(scene.events(/restore/)).toHaveLength(1);
  });

  it('does not wait for pods to leave a worker that looks Ready and has no kubelet', async () => {
    const hosts = [controller(1), worker(11)];
    const { slipway, lab, events, after, cordoned } = await begin(hosts);
    lab.host(at(11)).failing['systemctl start'] = 'Job for k0sworker.service failed.';
    after(/uncordon/, () => (lab.host(at(11)).failing = {}));

    expectStatus(await slipway.apply(manifest(hosts, { version: PATCH })), 'rolled-back');

    expect(events(/ drain /)).toEqual([`${at(1)} drain ${node(11)}`]);
    expect(cordoned()).toEqual([]);
  });
});

it('counts an upgrade as begun when the step that swapped the binary died before recording it', async () => {
  const hosts = [host('single', 1)];
  const { slipway, lab } = await begin(hosts);
  lab.faults.arm({ type: 'fail-upgrade' });
  slipway.interceptAws = async (_service, action, _input, call) => {
    if (action !== 'PutItem' || !lab.calls.some(({ summary }) => summary.endsWith('swap'))) return call();
    slipway.interceptAws = undefined;
    throw new Error('The function crashed.');
  };
  expectStatus(await slipway.apply(manifest(hosts, { version: PATCH })), 'rolled-back');
  expect(slipway.interceptAws).toBeUndefined();
});
