import { describe, expect, it } from 'vitest';
import { k0s } from '../conformance/cases/k0s.ts';
import { startHarness } from '../support/harness.ts';
import { cluster, DAY, HOUR, MINUTE, startFleet } from './scene.ts';

const NIGHTLY = { backup: { schedule: '0 2 * * *', keep: 2 } };

async function startWith(lifecycle = {}) {
  const slipway = await startHarness({ simulate: ['k0s'] });
  const manifest = {
    kind: 'k0s',
    name: 'edge',
    connection: 'sandbox-k0s',
    labels: { team: 'retail' },
    spec: k0s.specs.created,
    lifecycle,
  };
  expect((await slipway.apply(manifest)).status).toBe('succeeded');
  return {
    slipway,
    manifest,
    backups: async () => (await slipway.call('GET', 'clusters/edge/backups')).items,
    missed: () => slipway.events.filter(({ type }) => type === 'backup.missed'),
    /** The backup's tick, and the next, which deletes what it has replaced. */
    night: async (day: number) => {
      await slipway.tickAt(Date.UTC(2030, 0, day, 2));
      await slipway.tickAt(slipway.clock.now() + MINUTE);
    },
    sweepAfter: async (milliseconds: number) => {
      slipway.pass(milliseconds / 1000);
      await slipway.stack.invoke('-step', { task: 'sweep' });
    },
  };
}

describe('lifecycle.backup', () => {
  it('takes one each night, and keeps the newest of those, beside any taken by hand', async () => {
    const { slipway, backups, night, missed } = await startWith(NIGHTLY);
    expect((await slipway.get('edge')).scheduled).toContainEqual({
      action: 'backup',
      at: '2030-01-08T02:00:00.000Z',
    });
    await slipway.run('backup', 'edge');
    for (const day of [8, 9, 10, 11]) await night(day);
    expect(
      (await backups()).map(({ createdAt, isScheduled, isKept }) => [
        createdAt.slice(0, 10),
        isScheduled,
        isKept,
      ]),
    ).toEqual([
      ['2030-01-11', true, true],
      ['2030-01-10', true, true],
      ['2030-01-07', false, false],
    ]);
    expect(missed()).toEqual([]);
    expect((await slipway.run('restore', 'edge', { backup: (await backups())[1].id })).status).toBe(
      'succeeded',
    );
  });

  it('takes one for two ticks', async () => {
    const { slipway, backups } = await startWith(NIGHTLY);
    slipway.pass(14 * 3600);
    await Promise.all([slipway.tickAt(0), slipway.tickAt(0)]);
    await slipway.tickAt(slipway.clock.now() + 10 * MINUTE);
    expect(await backups()).toHaveLength(1);
  });

  it('leaves a reviewed plan valid, and a failed change ready to be retried', async () => {
    const { slipway, manifest, night } = await startWith(NIGHTLY);
    const hosts = [
      ...(k0s.specs.created.hosts as any),
      { role: 'worker', ssh: { address: '192.0.2.12', user: 'alpine' } },
    ];
    const changed = { ...manifest, spec: { ...manifest.spec, hosts } };
    slipway.once(
      (event: any) => event.phase === 'plan',
      () => slipway.call('POST', 'clusters/edge/cancel'),
    );
    const cancelled = await slipway.apply(changed);
    const { digest } = await slipway.plan(changed);
    await night(8);
    expect((await slipway.history('edge'))[0]).toMatchObject({ type: 'backup', status: 'succeeded' });
    expect((await slipway.plan(changed)).digest).toBe(digest);
    expect(await slipway.run('retry', 'edge')).toMatchObject({
      continues: cancelled.id,
      status: 'succeeded',
    });
  });

  it('is refused for a kind that has no backups', async () => {
    const { slipway } = await startFleet();
    await expect(slipway.apply(cluster('a', NIGHTLY))).rejects.toThrow('lifecycle.backup: is not allowed');
  });
});

describe('a missed backup needs a person', () => {
  const EVENT = { cluster: 'edge', labels: { team: 'retail' }, needsPerson: true };

  it('when it fails, and the older ones are kept', async () => {
    const { slipway, backups, night, missed } = await startWith({ backup: { ...NIGHTLY.backup, keep: 1 } });
    await night(8);
    slipway.files.write = () => Promise.reject(new Error('The bucket is gone.'));
    await night(9);
    expect(missed()).toMatchObject([
      {
        ...EVENT,
        scheduledAt: '2030-01-09T02:00:00.000Z',
        reason: expect.stringContaining('slipway backup edge'),
      },
    ]);
    expect(slipway.events.filter(({ needsPerson }) => needsPerson)).toHaveLength(1);
    expect([(await backups()).length, (await slipway.get('edge')).status]).toEqual([1, 'ready']);
  });

  it('once, when a running operation holds the lock, and one is taken afterwards', async () => {
    const { slipway, manifest, backups, missed } = await startWith(NIGHTLY);
    slipway.once(
      (event) => event.phase === 'plan',
      async () => {
        for (const hours of [16, 24, 24]) {
          slipway.pass(hours * 3600);
          await slipway.tick();
        }
      },
    );
    const { id } = await slipway.apply(manifest);
    expect(missed()).toMatchObject([
      { ...EVENT, scheduledAt: '2030-01-08T02:00:00.000Z', reason: expect.stringContaining(id) },
    ]);

    await slipway.tickAt(0);
    expect(await backups()).toHaveLength(1);
  });

  it('when Slipway was down, and only one is made up', async () => {
    const { slipway, backups, missed } = await startWith(NIGHTLY);
    await slipway.tickAt('2030-01-12T09:00Z');
    await slipway.tickAt(slipway.clock.now() + HOUR);
    expect([missed().length, (await backups()).length]).toEqual([1, 1]);
  });
});

describe('retention', () => {
  it("spares a live cluster's newest backup for ever, and a deleted one's for 30 days more", async () => {
    const { slipway, backups, sweepAfter } = await startWith();
    for (const _each of [1, 2]) await slipway.run('backup', 'edge');
    const [newest, older] = await backups();
    await sweepAfter(29 * DAY);
    expect(await backups()).toEqual([newest, older]);
    await sweepAfter(400 * DAY);
    expect(await backups()).toEqual([newest]);

    await slipway.run('delete', 'edge');
    await sweepAfter(29 * DAY);
    expect(await backups()).toMatchObject([{ id: newest.id, isKept: false }]);
    await sweepAfter(2 * DAY);
    expect(await backups()).toEqual([]);
  });

  it("does not let an empty successor's backups push out those of the cluster that it replaces", async () => {
    const { slipway, manifest, backups, night, sweepAfter } = await startWith({
      backup: { ...NIGHTLY.backup, keep: 1 },
    });
    await night(8);
    const [precious] = await backups();
    await sweepAfter(60 * DAY);
    await slipway.run('delete', 'edge');
    await slipway.apply(manifest);
    for (const day of [69, 70]) await night(day);
    expect(await backups()).toMatchObject([{ isKept: true }, { id: precious.id }]);
    await sweepAfter(30 * DAY);
    expect(await backups()).toHaveLength(1);
  });

  it('gives all that `keep` held the whole retention once the cluster is forgotten', async () => {
    const { slipway, backups, night, sweepAfter } = await startWith({
      backup: { schedule: '0 2 1 * *', keep: 2 },
    });
    for (const day of [32, 60, 91]) await night(day);
    await slipway.run('forget', 'edge');
    await sweepAfter(29 * DAY);
    expect(await backups()).toHaveLength(2);
    await sweepAfter(2 * DAY);
    expect(await backups()).toEqual([]);
  });

  it('is named in a plan that keeps fewer', async () => {
    const { slipway, manifest } = await startWith(NIGHTLY);
    const { notes } = await slipway.plan({
      ...manifest,
      lifecycle: { backup: { ...NIGHTLY.backup, keep: 1 } },
    });
    expect(notes).toContain('Scheduled backups beyond the newest 1 will be deleted within a day.');
  });

  it('spares what a waiting restore needs, and the backups of a cluster that the table lacks', async () => {
    const { slipway, backups, sweepAfter } = await startWith({ approval: true });
    for (const _each of [1, 2]) await slipway.run('backup', 'edge');
    await slipway.run('restore', 'edge', { backup: (await backups())[1].id });
    for (const id of ['a', 'b'])
      slipway.files.contents.set(`backups/unknown/${id}`, { content: Buffer.of(1), createdAt: 0 });
    await sweepAfter(40 * DAY);
    expect(slipway.files.contents.size).toBe(4);
  });
});
