import { describe, expect, it } from 'vitest';
import { KINDS } from '../../shared/kinds/index.ts';
import { nextFires } from '../../shared/model/cron.ts';
import { checkManifest } from '../../shared/model/manifest.ts';
import { startToy, toy } from '../engine/toy.ts';
import { cluster, DAY, HOUR, MINUTE, startFleet } from './scene.ts';

const sleep = { stop: '0 19 * * 1-5', start: '0 7 * * 1-5', time_zone: 'Europe/Stockholm' };

describe('sleep', () => {
  it('stops and starts in its time zone, restores the workers, and is not drift', async () => {
    const { slipway, atVendor, eventsOf, sent } = await startFleet(
      cluster('a', { sleep, drift: { mode: 'repair' } }),
    );
    await slipway.tickAt('2030-01-07T17:59Z');
    expect(sent()).toEqual([]);
    await slipway.tickAt('2030-01-07T18:00Z');
    expect(await slipway.get('a')).toMatchObject({ status: 'stopped' });
    expect((await slipway.get('a')).scheduled).toContainEqual({
      action: 'start',
      at: '2030-01-08T06:00:00.000Z',
    });

    await slipway.tickAt('2030-01-08T03:00Z');
    expect((await slipway.get('a')).drift!.status).toBe('in-sync');
    await slipway.tickAt('2030-01-08T06:00Z');
    expect(atVendor('a')).toMatchObject({ state: 'running', workers: [{ count: 2 }] });
    expect((await slipway.history('a')).map(({ type, requestedBy }) => `${type} ${requestedBy}`)).toEqual([
      'start schedule:sleep',
      'stop schedule:sleep',
      'create tester',
    ]);
    expect(eventsOf('drift.found')).toEqual([]);
  });

  it('acts once on a tick that is delivered twice, and on a step that is', async () => {
    const { slipway, sent } = await startFleet(cluster('a', { sleep }));
    slipway.intercept = async (_name, event: any, invoke) =>
      event.task === 'attend' ? Promise.all([invoke(), invoke()]) : invoke();
    slipway.pass(7 * 3600);
    const reports = [...(await Promise.all([slipway.tick(), slipway.tick()])), await slipway.tickAt(0)];
    expect(reports[0].attended + reports[1].attended).toBe(1);
    expect(sent()).toEqual(['PUT a/stop']);
    expect(await slipway.history('a')).toHaveLength(2);
  });

  it.each([
    ['by day', '2030-01-10T12:00Z', []],
    ['by night', '2030-01-10T22:00Z', ['PUT a/stop']],
  ])('converges on the present after three days down, coming back %s', async (_when, time, calls) => {
    const { slipway, tickAfter, sent } = await startFleet(cluster('a', { sleep }));
    await slipway.tickAt(time);
    for (let minute = 0; minute < 5; minute += 1) await tickAfter(MINUTE);
    expect(sent()).toEqual(calls);
    expect((await tickAfter(MINUTE)).due).toBe(0);
  });

  it('leaves a cluster that someone started at night running until the next stop', async () => {
    const { slipway } = await startFleet(cluster('a', { sleep }));
    await slipway.tickAt('2030-01-07T18:00Z');
    await slipway.run('start', 'a');
    await slipway.apply(cluster('a', { sleep }, { open_ports: { ssh: true } }));
    await slipway.tickAt('2030-01-08T02:00Z');
    expect((await slipway.get('a')).status).toBe('ready');
  });

  it('starts a cluster whose stop got halfway', async () => {
    const { slipway, vendor, atVendor } = await startFleet(cluster('a', { sleep }));
    slipway.once(
      () => vendor.calls.some(({ summary }) => summary.endsWith('/stop')),
      () => slipway.call('POST', 'clusters/a/cancel'),
    );
    await slipway.tickAt('2030-01-07T18:00Z');
    expect(atVendor('a').state).toBe('stopped');
    await slipway.tickAt('2030-01-08T06:00Z');
    expect(atVendor('a').state).toBe('running');
  });

  it('is made up for once an operation that held the lock has ended', async () => {
    const { slipway, tickAfter } = await startFleet(cluster('a', { sleep, approval: true }));
    await slipway.apply(cluster('a', { sleep }));
    await slipway.tickAt('2030-01-07T19:00Z');
    await slipway.run('cancel', 'a');
    await tickAfter(MINUTE);
    expect((await slipway.get('a')).status).toBe('stopped');
  });

  it.each([
    ['keeps the hour on the wall', '0 7 * * *', '2030-03-30T00:00Z', ['03-30T06:00', '03-31T05:00']],
    ['fires a skipped time late', '30 2 * * *', '2030-03-30T12:00Z', ['03-31T01:00', '04-01T00:30']],
    ['fires a repeated time once', '30 2 * * *', '2030-10-26T12:00Z', ['10-27T00:30', '10-28T01:30']],
    [
      'does not fire it again from inside the repeated hour',
      '30 2 * * *',
      '2030-10-27T01:10Z',
      ['10-28T01:30'],
    ],
  ])('%s across a daylight-saving change', (_what, cron, from, times) => {
    const fires = nextFires(cron, 'Europe/Stockholm', Date.parse(from), times.length);
    expect(fires.map((at) => new Date(at).toISOString().slice(5, 16))).toEqual(times);
  });
});

describe('expiry', () => {
  const expiry = { ttl: '2d', warn_before: '2h' };

  it('warns first, and then deletes', async () => {
    const { slipway, vendor, eventsOf } = await startFleet(cluster('a', { expiry }));
    await slipway.tickAt('2030-01-09T10:01Z');
    expect(eventsOf('expiry.near')).toMatchObject([
      { cluster: 'a', expiresAt: '2030-01-09T12:01:00.000Z', needsPerson: true },
    ]);
    await slipway.tickAt('2030-01-09T12:00Z');
    expect(vendor.clusters()).toHaveLength(1);
    await slipway.tickAt('2030-01-09T12:01Z');
    expect(vendor.clusters()).toEqual([]);
    expect((await slipway.history('a'))[0]).toMatchObject({ type: 'delete', requestedBy: 'schedule:expiry' });
  });

  it('gives its full notice after the service has been down, and can be put off meanwhile', async () => {
    const { slipway, vendor, tickAfter, eventsOf } = await startFleet(cluster('a', { expiry }));
    await tickAfter(10 * DAY);
    await tickAfter(HOUR);
    expect([eventsOf('expiry.near').length, vendor.clusters().length]).toEqual([1, 1]);
    await slipway.apply(cluster('a', { expiry: { ttl: '30d' } }));
    await tickAfter(DAY);
    expect(vendor.clusters()).toHaveLength(1);
  });

  it('never beats deletion protection, even one added after the warning', async () => {
    const { slipway, vendor, tickAfter } = await startFleet(cluster('a', { expiry }));
    await tickAfter(2 * DAY);
    await slipway.apply(cluster('a', { expiry, deletion_protection: true }));
    for (const _ of [1, 2, 3]) await tickAfter(DAY);
    expect(vendor.clusters()).toHaveLength(1);
  });
});

describe('validation', () => {
  it.each([
    [{ sleep: { ...sleep, stop: '0 25 * * *' } }, 'sleep.stop', 'cron expression'],
    [{ sleep: { ...sleep, stop: '0 0 31 2 *' } }, 'sleep.stop', 'that fires'],
    [{ sleep: { ...sleep, start: '0 0 7 * * *' } }, 'sleep.start', 'five fields'],
    [{ sleep: { ...sleep, start: sleep.stop } }, 'sleep.start', 'must differ'],
    [{ sleep: { ...sleep, time_zone: 'Europe/Stokholm' } }, 'sleep.time_zone', 'time zone'],
    [
      { maintenance_window: { start: '0 2 * * 6', duration: '1m', time_zone: 'UTC' } },
      'maintenance_window.duration',
      'at least 5m',
    ],
    [{ drift: { interval: 'often' } }, 'drift.interval', 'duration'],
  ])('refuses %j', async (lifecycle, path, message) => {
    expect(((await checkManifest(cluster('a', lifecycle), KINDS)) as any).violations).toContainEqual({
      path: ['lifecycle', ...path.split('.')],
      message: expect.stringContaining(message),
    });
  });

  it('refuses sleep for a kind that cannot stop, or a spec that says otherwise', async () => {
    const { slipway } = await startToy();
    await expect(slipway.plan(toy({}, { lifecycle: { sleep } }))).rejects.toThrow(
      'kind toy cannot be stopped',
    );
    expect((await checkManifest(cluster('a', { sleep }, { update_state: 'start' }), KINDS)).valid).toBe(
      false,
    );
  });

  it('shows in a plan when the schedules will fire', async () => {
    const { slipway } = await startFleet();
    const maintenance_window = { start: '0 2 * * 6', duration: '4h', time_zone: 'UTC' };
    expect(
      (await slipway.plan(cluster('a', { sleep, maintenance_window, expiry: { ttl: '7d' } }))).notes,
    ).toEqual([
      'Next stops (Europe/Stockholm): Mon 2030-01-07 19:00, Tue 2030-01-08 19:00, Wed 2030-01-09 19:00.',
      'Next starts (Europe/Stockholm): Tue 2030-01-08 07:00, Wed 2030-01-09 07:00, Thu 2030-01-10 07:00.',
      'Next maintenance windows, of 4h (UTC): Sat 2030-01-12 02:00, Sat 2030-01-19 02:00, Sat 2030-01-26 02:00.',
      'The cluster expires, and is deleted, at about Mon 2030-01-14 12:00 UTC.',
    ]);
  });
});
