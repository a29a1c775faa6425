import { describe, expect, it } from 'vitest';
import { cluster, HOUR, MINUTE, startFleet } from './scene.ts';

const SSH_OPEN = { ports: { ssh: true, kafka: false, featureStore: false, onlineFeatureStore: false } };

describe('drift', () => {
  it('is reported by default, once, with each field as wanted and as found', async () => {
    const { slipway, vendor, atVendor, tickAfter, sent, eventsOf } = await startFleet(cluster('a'));
    vendor.alterCluster(atVendor('a').id, SSH_OPEN);
    await tickAfter(5 * HOUR);
    expect((await slipway.get('a')).drift!.status).toBe('in-sync');

    await tickAfter(HOUR);
    await tickAfter(6 * HOUR);
    expect((await slipway.get('a')).drift).toMatchObject({
      status: 'drifted',
      fields: [{ path: 'spec.open_ports.ssh', wanted: false, found: true }],
    });
    expect(eventsOf('drift.found')).toMatchObject([
      { cluster: 'a', paths: ['spec.open_ports.ssh'], needsPerson: true },
    ]);
    expect(sent()).toEqual([]);
  });

  it('is not looked for when it is off, unless someone asks', async () => {
    const { slipway, vendor, atVendor, tickAfter } = await startFleet(
      cluster('a', { drift: { mode: 'off' } }),
    );
    vendor.alterCluster(atVendor('a').id, SSH_OPEN);
    expect((await tickAfter(1000 * HOUR)).due).toBe(0);

    const { id } = await slipway.call('POST', 'clusters/a/drift');
    await expect
      .poll(async () => (await slipway.call('GET', `plans/${id}`)).drift?.status, { timeout: 60_000 })
      .toBe('drifted');
    expect((await slipway.get('a')).drift!.status).toBe('drifted');
  });

  describe('with repair', () => {
    const repairing = { drift: { mode: 'repair', interval: '10m' } };

    it('is put right by an ordinary operation, which needs no approval', async () => {
      const { slipway, vendor, atVendor, tickAfter, eventsOf } = await startFleet(
        cluster('a', { ...repairing, approval: true }),
      );
      vendor.alterCluster(atVendor('a').id, { ...SSH_OPEN, workers: [] });
      await tickAfter(10 * MINUTE);
      expect((await slipway.history('a'))[0]).toMatchObject({
        type: 'update',
        status: 'succeeded',
        requestedBy: 'schedule:drift',
      });
      expect(atVendor('a')).toMatchObject({ ports: { ssh: false }, workers: [{ count: 2 }] });
      expect((await slipway.get('a')).drift!.status).toBe('in-sync');
      expect(eventsOf('drift.found')).toMatchObject([{ needsPerson: false }]);
    });

    it.each([
      ['3.8.0', '3.7.0'],
      ['3.7.0', '3.8.0'],
    ])('leaves a version that became %s elsewhere to a person', async (found, wanted) => {
      const { slipway, vendor, atVendor, tickAfter, sent } = await startFleet(
        cluster('a', repairing, { version: wanted }),
      );
      vendor.alterCluster(atVendor('a').id, { version: found });
      await tickAfter(10 * MINUTE);
      expect((await slipway.get('a')).drift).toMatchObject({
        status: 'drifted',
        fields: [{ path: 'spec.version', wanted, found }],
        message: expect.any(String),
      });
      expect(sent()).toEqual([]);
    });

    it('shows a cluster deleted elsewhere as gone, and does not create it again', async () => {
      const { slipway, vendor, atVendor, tickAfter, sent, eventsOf } = await startFleet(
        cluster('a', repairing),
      );
      vendor.removeCluster(atVendor('a').id);
      await tickAfter(10 * MINUTE);
      await tickAfter(2 * MINUTE);
      expect(await slipway.get('a')).toMatchObject({ status: 'gone', drift: { status: 'gone' } });
      expect(eventsOf('drift.found')).toMatchObject([{ status: 'gone', needsPerson: true }]);
      expect(sent()).toEqual([]);
    });

    it('is not tried again and again when it cannot work', async () => {
      const { slipway, vendor, atVendor, tickAfter } = await startFleet(cluster('a', repairing));
      vendor.alterCluster(atVendor('a').id, { state: 'error' });
      for (const _ of [1, 2, 3]) await tickAfter(HOUR);
      expect((await slipway.history('a')).map(({ status }) => status)).toEqual(['failed', 'succeeded']);
      expect((await slipway.get('a')).status).toBe('failed');
    });

    it('refuses to create when the cluster vanishes between the check and the repair', async () => {
      const { slipway, vendor, atVendor, tickAfter, sent } = await startFleet(cluster('a', repairing));
      vendor.alterCluster(atVendor('a').id, SSH_OPEN);
      slipway.once(
        ({ phase }) => phase === 'plan',
        () => vendor.removeCluster(atVendor('a').id),
      );
      await tickAfter(10 * MINUTE);
      expect((await slipway.history('a'))[0]).toMatchObject({ status: 'failed', errorCode: 'refused' });
      expect(sent()).toEqual([]);
    });
  });
});
