import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startK0s } from '../../../shared/kinds/k0s/simulator/simulator.ts';
import { durably } from '../../../shared/sdk/simulator/index.ts';
import { at, begin, controller, host, manifest, PATCH } from './scene.ts';

it('records a lost quorum, so that the tests which expect none can fail', async () => {
  const { world, shell } = await begin([controller(1), controller(2), controller(3)]);
  await shell(1, 'systemctl stop k0scontroller');
  expect(world.harm).toEqual([]);
  await shell(2, 'systemctl stop k0scontroller');
  expect(world.harm).toEqual([`etcd lost its quorum at "${at(2)} stop"`]);
});

it('keeps hosts, keys, unfinished jobs and what was done from outside in its folder', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-k0s-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { slipway, apply } = await begin();
  const restart = async () => {
    const lab = await startK0s({ clock: slipway.clock, folder });
    onTestFinished(() => lab.close());
    await slipway.setConnection('sandbox-k0s', lab.connection);
    return lab;
  };
  const first = await restart();
  slipway.once(() => first.calls.some(({ summary }) => summary.endsWith('install')), restart);
  await apply([host('single', 1)]);
  expect(first.clusters()).toEqual([]);
  expect((await restart()).clusters()).toHaveLength(1);
  const plan = (more?: object) => slipway.plan(manifest([host('single', 1)], more));
  expect((await plan()).type).toBe('none');

  const lab = await restart();
  const [{ id }] = lab.clusters();
  await durably(() => {
    for (const action of ['upgrade', 'change', 'break'] as const) lab.actOutside(id, action);
  });
  const reopened = await restart();
  expect(reopened.truthOf(id)).toEqual({ version: PATCH, condition: 'broken' });
  expect(() => reopened.actOutside(id, 'upgrade')).toThrow('The cluster is broken');
  await durably(() => reopened.actOutside(id, 'repair'));
  expect(reopened.truthOf(id).condition).toBe('healthy');
  expect((await plan({ version: PATCH })).changes).toMatchObject([{ path: 'spec.hosts[0].install_flags' }]);
});
