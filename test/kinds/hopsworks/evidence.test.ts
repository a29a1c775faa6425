/** What Slipway concludes when Hopsworks, or something in front of it, misleads. */
import { describe, expect, test } from 'vitest';
import type { FaultRequest } from '../../../shared/model/faults.ts';
import { workers } from './fixtures.ts';
import { sceneWith } from './scene.ts';

const OLD = { version: '3.7.0', workers: workers(2) };

describe('a false not-found', () => {
  test.each([1, 3, 12])('%i times over does not spare the cluster its delete', async (times) => {
    const { slipway, vendor } = await sceneWith();
    vendor.faults.arm({ type: 'false-not-found', times });
    expect(await slipway.run('delete', 'features')).toMatchObject({ status: 'succeeded' });
    expect(vendor.clusters()).toEqual([]);
  });

  test('to the delete call and the polls after it does not end the delete', async () => {
    const { slipway, vendor } = await sceneWith();
    vendor.faults.arm({ type: 'false-not-found', after: 1, times: 4 });
    expect(await slipway.run('delete', 'features')).toMatchObject({ status: 'succeeded' });
    expect(vendor.clusters()).toEqual([]);
  });
});

test('a healthy upgrade is not rolled back for polls that say nothing', async () => {
  const { slipway, apply, vendor, cluster, sent } = await sceneWith(OLD);
  const faults: FaultRequest[] = [
    { type: 'foreign-page' },
    { type: 'foreign-page', status: 408 },
    { type: 'foreign-page', status: 404 },
    { type: 'empty-reply' },
    { type: 'unauthorized' },
    { type: 'false-not-found' },
  ];
  slipway.once(
    () => cluster().upgradeInProgress !== undefined,
    () => faults.forEach((fault) => vendor.faults.arm(fault)),
  );
  await apply({ ...OLD, version: '3.8.0' });
  expect(vendor.faults.armed).toEqual([]);
  expect(sent()).toEqual(['POST upgrade', 'POST workers']);
});

test('a failed upgrade goes back to the version that ran, not to the stored one', async () => {
  const { slipway, attempt, vendor, cluster } = await sceneWith(OLD);
  vendor.actOutside(cluster().id, 'upgrade');
  vendor.faults.arm({ type: 'fail-upgrade' });
  expect(await attempt({ ...OLD, version: '3.9.0' })).toMatchObject({ status: 'rolled-back' });
  expect(cluster()).toMatchObject({ version: '3.8.0', state: 'running', workers: [{ count: 2 }] });
  expect(await slipway.get('features')).toMatchObject({
    runningVersion: '3.8.0',
    health: { status: 'healthy' },
  });
});

test('a cluster that is being deleted elsewhere is created again once it has gone', async () => {
  const { slipway, apply, vendor, cluster } = await sceneWith();
  const { id } = cluster();
  vendor.alterCluster(id, { state: 'shutting-down' });
  const calls = vendor.calls.length;
  slipway.once(
    () => vendor.calls.length > calls,
    () => vendor.removeCluster(id),
  );
  await apply();
  expect(vendor.clusters()).toMatchObject([{ id: expect.not.stringMatching(id), state: 'running' }]);
});
