/** The driver alone, for moments that a whole flow passes too quickly to be caught in. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { startHopsworks } from '../../../shared/kinds/hopsworks/simulator/simulator.ts';
import { driver } from '../../../shared/kinds/hopsworks/driver.ts';
import { specSchema } from '../../../shared/kinds/hopsworks/spec/spec.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { TransientError } from '../../../shared/model/errors.ts';
import { lifecycleSchema } from '../../../shared/model/lifecycle.ts';
import { autoscale, AWS, GCP, requestFor, workers } from './fixtures.ts';

const UPGRADE = { version: '3.8.0', registry: '123456789012' };

/** A running cluster, and a clock that moves only when the test says so. */
async function bench(written: object = { ...AWS, workers: workers(2) }) {
  let now = 1e12;
  let startedAt = now;
  const vendor = await startHopsworks({ clock: new Clock(1, () => now) });
  onTestFinished(() => vendor.close());
  const id = vendor.seedCluster(requestFor(written));
  const spec = specSchema.parse({ version: '3.7.0', ...written });
  const context: any = {
    name: 'features',
    marker: 'ours',
    stepId: 'step',
    spec,
    previous: spec,
    power: 'running',
    lifecycle: lifecycleSchema.parse({}),
    state: { id },
    connection: vendor.connection,
    signal: new AbortController().signal,
    clock: new Clock(1, () => now),
    send: (mutation) => mutation(),
    saveState: async (update) => void Object.assign(context.state, update),
  };
  const input = async () => ({ ...context, observed: await driver.observe(context) });
  return {
    vendor,
    context,
    input,
    pass: (seconds) => (now += seconds * 1000),
    alter: (change) => vendor.alterCluster(id, change),
    start: (action, goal?) => ((startedAt = now), driver.actions[action]!.start(context, goal)),
    check: (action, goal?) =>
      driver.actions[action]!.check({ ...context, secondsSinceStart: (now - startedAt) / 1000 }, goal),
    planned: async () => driver.plan.apply(await input()).steps.map(({ action }) => action),
  };
}

/** Checks once a second, and returns how many seconds the action took. */
async function secondsUntilDone({ check, pass }, action, goal?) {
  let seconds = 0;
  for (; (await check(action, goal)).status === 'pending'; seconds++) pass(1);
  expect(await check(action, goal)).toEqual({ status: 'done' });
  return seconds;
}

describe('waiting', () => {
  test('an upgrade is not over when it passes through `running` or `stopped`', async () => {
    const cluster = await bench();
    await cluster.start('upgrade', UPGRADE);
    expect(await secondsUntilDone(cluster, 'upgrade', UPGRADE)).toBe(25);
  });

  test('a backup that reads as not found is pending while the pipeline flag holds', async () => {
    const { start, check, alter, pass } = await bench();
    alter({ backupPipelineInProgress: true });
    pass(3600);
    expect(await check('back-up')).toMatchObject({ status: 'pending', progress: 'running, backing up' });
    expect(await start('back-up')).toMatchObject({ status: 'pending' });
  });

  test('a backup that has succeeded is not over until its cluster has restarted', async () => {
    const cluster = await bench({ ...GCP, backup_retention_period: 7 });
    await cluster.start('back-up');
    expect(await secondsUntilDone(cluster, 'back-up')).toBe(8);
  });

  test('a state that Slipway has never heard of is shown and waited out', async () => {
    const { start, alter } = await bench();
    alter({ state: 'defragmenting' });
    expect(await start('stop')).toMatchObject({ status: 'pending', progress: 'defragmenting' });
  });

  test('defect 12: an upgrade that is accepted and never happens fails, and does not pass as `running`', async () => {
    const { start, check, alter, pass } = await bench();
    await start('upgrade', UPGRADE);
    alter({ version: '3.7.0', upgradeInProgress: undefined });
    expect(await check('upgrade', UPGRADE)).toMatchObject({ status: 'pending' });
    pass(120);
    expect(await check('upgrade', UPGRADE)).toMatchObject({
      reason: expect.stringContaining('did not carry it out'),
    });
  });

  test('autoscale at work is healthy', async () => {
    const { input, alter } = await bench({ ...AWS, autoscale: autoscale() });
    alter({ state: 'worker-initializing' });
    expect(driver.health(await input())).toEqual({ status: 'done' });
    expect(driver.plan.apply(await input()).steps).toEqual([]);
  });
});

describe('a plan made while an interrupted step is still at work', () => {
  test('takes back workers that are yet to appear', async () => {
    const { start, planned, pass, vendor, context } = await bench();
    await start('add-workers', specSchema.parse({ ...AWS, workers: workers(5) }).workers);
    expect(await planned()).toEqual(['remove-workers', 'add-workers']);
    expect(await start('remove-workers', context.spec.workers)).toMatchObject({ status: 'pending' });
    pass(10);
    await start('remove-workers', context.spec.workers);
    pass(10);
    expect(vendor.clusters()[0]!.workers).toMatchObject([{ count: 2 }]);
  });

  test('starts a cluster that is stopping', async () => {
    const { start, planned } = await bench();
    await start('stop');
    expect(await planned()).toEqual(['start', 'remove-workers', 'add-workers']);
  });

  test('creates a cluster that is being deleted, once it is confirmed gone', async () => {
    const { start, planned, pass, vendor, context } = await bench();
    await start('delete');
    await expect(planned()).rejects.toBeInstanceOf(TransientError);
    pass(10);
    expect(await planned()).toEqual(['create']);
    await start('create', { version: '3.7.0' });
    expect(vendor.clusters()).toEqual([]);
    context.goneId = context.state.id;
    await start('create', { version: '3.7.0' });
    expect(vendor.clusters()).toHaveLength(1);
  });

  test('joins an upgrade to the same version', async () => {
    const { start, planned, context } = await bench({ ...AWS, backup_retention_period: 7 });
    await start('upgrade', UPGRADE);
    context.spec = { ...context.spec, version: '3.8.0' };
    expect(await planned()).toEqual(['upgrade']);
  });

  test('waits for a stale read to pass, or it would think that nothing had been sent', async () => {
    const { start, input, pass, vendor } = await bench();
    vendor.faults.arm({ type: 'stale-reads', seconds: 20 });
    await start('upgrade', UPGRADE);
    await expect(input()).rejects.toBeInstanceOf(TransientError);
    pass(20);
    expect((await input()).observed.outputs.upgrade_in_progress).toBeDefined();
  });
});

describe('a false not-found', () => {
  test('does not make a stale read look fresh', async () => {
    const { start, check, vendor, input } = await bench();
    vendor.faults.arm({ type: 'stale-reads', seconds: 20 });
    await start('stop');
    vendor.faults.arm({ type: 'false-not-found' });
    await expect(check('stop')).rejects.toMatchObject({ reply: 'not-found' });
    await expect(input()).rejects.toThrow('does not show the last change');
  });

  test('for a listed cluster with our marker does not lead to a second create', async () => {
    const { start, vendor, context } = await bench();
    context.state = { createAttempted: true };
    context.marker = vendor.clusters()[0]!.tags[0]!.value;
    vendor.faults.arm({ type: 'false-not-found', times: 2 });
    await expect(start('create', { version: '3.7.0' })).rejects.toThrow('lists the cluster');
  });

  test('to the delete of a broken cluster has it sent again, and not failed', async () => {
    const { start, check, vendor, alter, pass } = await bench();
    alter({ state: 'error' });
    vendor.faults.arm({ type: 'false-not-found', times: 2 });
    await start('delete');
    pass(200);
    expect(await check('delete')).toMatchObject({ status: 'again' });
  });
});

describe('a large account', () => {
  async function largeAccount(size) {
    const { vendor, context, pass } = await bench();
    const request = requestFor(AWS);
    for (let count = 1; count < size; count += 1)
      vendor.seedCluster({ ...request, cluster: { ...request.cluster, name: `other${count}`, tags: [] } });
    return {
      vendor,
      pass,
      observe: (name, marker = name) => driver.observe({ ...context, name, marker, state: {} }),
      lists: () => vendor.calls.filter(({ summary }) => summary === 'GET /api/clusters').length,
    };
  }

  test('is listed less often the larger it is, and once for all the creates that find the list expired', async () => {
    const { observe, pass, lists } = await largeAccount(1500);
    await observe('first');
    pass(89);
    await expect(observe('other7')).rejects.toThrow('already has a cluster named');
    expect(lists()).toBe(1);
    pass(1);
    await Promise.all(['second', 'third', 'fourth'].map((name) => observe(name)));
    expect(lists()).toBe(2);
  });

  test('is listed again when the old list has our marker', async () => {
    const { observe, vendor } = await largeAccount(50);
    const { id, tags } = vendor.clusters()[0]!;
    await observe('first');
    vendor.removeCluster(id);
    expect(await observe('features', tags[0]!.value)).toBeUndefined();
  });
});

describe('what is reported', () => {
  test("the service's own backup is no ill health, and an error is", async () => {
    const { input, alter } = await bench();
    alter({ backupPipelineInProgress: true });
    expect(driver.health(await input())).toMatchObject({ isBusy: true });
    alter({ state: 'error', errorMessage: 'disk full' });
    expect(driver.health(await input())).toEqual({
      status: 'failed',
      reason: expect.stringContaining('disk full'),
    });
  });

  test('the old version runs until an upgrade is over', async () => {
    const { start, input } = await bench();
    await start('upgrade', UPGRADE);
    const { observed, ...rest } = await input();
    expect(observed).toMatchObject({ version: '3.7.0', outputs: { version: '3.7.0' } });
    expect(driver.upgrade.runningSpec!({ ...rest, observed }).version).toBe('3.7.0');
  });

  test('a stop is disruptive, and an upgrade cannot be cancelled', async () => {
    const { input, context } = await bench();
    context.power = 'stopped';
    expect(driver.plan.apply(await input())).toMatchObject({
      steps: [{ action: 'stop', disruptive: true }],
      onCancel: undefined,
    });
    context.spec = { ...context.spec, version: '3.8.0' };
    expect(driver.plan.apply(await input()).onCancel?.irreversible).toContain('cannot interrupt');
  });
});

describe('the way back from an upgrade', () => {
  test('is closed to a cluster that is broken in another way', async () => {
    const { input, alter } = await bench();
    alter({ state: 'command-failed' });
    expect(driver.upgrade.planRollback(await input())).toEqual({
      impossible: expect.stringContaining('command-failed'),
    });
  });

  test('that was never sent has no steps', async () => {
    const { input } = await bench();
    expect(driver.upgrade.planRollback(await input())).toEqual({ steps: [] });
  });

  test('that is under way waits for it, and fails if it succeeds', async () => {
    const { start, input, pass } = await bench();
    await start('upgrade', UPGRADE);
    expect(driver.upgrade.planRollback(await input())).toHaveProperty('steps.0.action', 'roll-back');
    expect(await start('roll-back', { version: '3.7.0' })).toMatchObject({ status: 'pending' });
    pass(30);
    expect(await start('roll-back', { version: '3.7.0' })).toMatchObject({
      reason: expect.stringContaining('no way back to 3.7.0'),
    });
    expect(driver.upgrade.planRollback(await input())).toEqual({
      impossible: expect.stringContaining('no way back'),
    });
  });
});
