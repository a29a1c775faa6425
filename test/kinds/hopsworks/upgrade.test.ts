import { describe, expect, test } from 'vitest';
import { AZURE, GCP, manifest, onAws, workers } from './fixtures.ts';
import { sceneWith } from './scene.ts';

const OLD = { version: '3.7.0', workers: workers(2), backup_retention_period: 7 };
const NEW = { ...OLD, version: '3.8.0' };

describe('an upgrade', () => {
  test('defect 15: takes a backup first, and brings the workers back', async () => {
    const { slipway, apply, vendor, cluster, sent } = await sceneWith(OLD);
    await apply(NEW);
    expect(sent()).toEqual(['POST backups', 'POST upgrade', 'POST workers']);
    expect(cluster()).toMatchObject({ version: '3.8.0', state: 'running', workers: [{ count: 2 }] });
    expect((await slipway.get('features')).outputs.backup_id).toBe(vendor.backups()[0]!.backupId);
  });

  test('defect 1: is followed by the other edits of the same apply', async () => {
    const { apply, cluster } = await sceneWith(OLD);
    await apply({
      ...NEW,
      head: { instance_type: 'm5.4xlarge' },
      workers: workers(3),
      open_ports: { ssh: true },
    });
    expect(cluster()).toMatchObject({
      version: '3.8.0',
      state: 'running',
      head: { instanceType: 'm5.4xlarge' },
      workers: [{ count: 3 }],
      ports: { ssh: true },
    });
  });

  test('says so when retention allows no backup', async () => {
    const { plan } = await sceneWith();
    expect(await plan({ version: '3.8.0' })).toMatchObject({
      steps: [{ action: 'upgrade' }],
      notes: [expect.stringContaining('No backup')],
    });
  });

  test('of a stopped cluster starts it, and leaves it stopped', async () => {
    const { slipway, apply, sent } = await sceneWith(OLD);
    await slipway.run('stop', 'features');
    await apply(NEW);
    expect(sent()).toEqual(['PUT stop', 'PUT start', 'POST backups', 'POST upgrade', 'PUT stop']);
  });

  test('has its workers back before a soak', async () => {
    const { slipway } = await sceneWith(OLD);
    const { steps } = await slipway.plan({ ...manifest(NEW), lifecycle: { upgrade: { soak: '1h' } } });
    expect(steps.at(-1)).toMatchObject({ action: 'add-workers', phase: 'upgrade' });
  });

  test.each([
    ["the profile's account on AWS", undefined, {}, '123456789012'],
    ['a new account on AWS', undefined, onAws({ ecr_registry_account_id: '210987654321' }), '210987654321'],
    ['the registry on Azure', AZURE, {}, 'featuresimages'],
    ['no registry on GCP', GCP, {}, undefined],
  ])('names %s', async (_what, base, edits, dockerRegistryAccount) => {
    const { apply, newCalls } = await sceneWith({ version: '3.0.0' }, base);
    await apply({ version: '3.1.0', ...edits });
    expect(newCalls().map(({ body }) => body)).toEqual([{ version: '3.1.0', dockerRegistryAccount }]);
  });

  test('sends a suffixed version whole, and compares it without the suffix', async () => {
    const { apply, plan, cluster } = await sceneWith({ version: '3.7.0_build1' });
    expect((await plan({ version: '3.7.0' })).steps).toEqual([]);
    await apply({ version: '3.8.0_build2' });
    expect(cluster().version).toBe('3.8.0_build2');
  });

  test.each([
    ['3.4.3', 'cannot take it back'],
    ['3.7.5', 'does not offer version 3.7.5'],
  ])('defect 6: to %s is refused by the plan', async (version, message) => {
    const { plan } = await sceneWith(OLD);
    await expect(plan({ ...OLD, version })).rejects.toThrow(message);
  });

  test('sends one backup and one upgrade when every reply is lost', async () => {
    const { apply, vendor, sent } = await sceneWith(OLD);
    vendor.faults.arm({ type: 'drop-reply', times: 3 });
    await apply(NEW);
    expect(sent()).toEqual(['POST backups', 'POST upgrade', 'POST workers']);
  });
});

describe('a failed upgrade', () => {
  test('is rolled back to a running cluster with its workers, and none of the other edits', async () => {
    const { attempt, plan, vendor, cluster, sent } = await sceneWith(OLD);
    vendor.faults.arm({ type: 'fail-upgrade' });
    expect(await attempt({ ...NEW, workers: workers(5) })).toMatchObject({
      status: 'rolled-back',
      error: expect.stringContaining('database migration'),
    });
    expect(sent()).toEqual([
      'POST backups',
      'POST upgrade',
      'PUT upgrade/rollback',
      'PUT start',
      'POST workers',
    ]);
    expect(cluster()).toMatchObject({ version: '3.7.0', state: 'running', workers: [{ count: 2 }] });
    expect((await plan(OLD)).steps).toEqual([]);
  });

  test('defect 12: is noticed behind a stale `running`, and rolled back behind a lingering `error`', async () => {
    const { attempt, vendor, cluster } = await sceneWith(OLD);
    vendor.faults.arm({ type: 'fail-upgrade' });
    vendor.faults.arm({ type: 'stale-reads', seconds: 100, times: 99 });
    expect(await attempt(NEW)).toMatchObject({ status: 'rolled-back' });
    expect(cluster()).toMatchObject({ version: '3.7.0', state: 'running', workers: [{ count: 2 }] });
  });
});

describe('a cluster stuck in a failed upgrade', () => {
  async function stuck() {
    const scene = await sceneWith(OLD);
    scene.vendor.faults.arm({ type: 'fail-upgrade' });
    scene.vendor.faults.arm({ type: 'fail-rollback' });
    expect(await scene.attempt(NEW)).toMatchObject({ status: 'needs-attention' });
    scene.newCalls();
    return scene;
  }

  test('is rolled back by the old version, and not replaced for reporting a head disk of 0', async () => {
    const { apply, cluster, sent } = await stuck();
    await apply(OLD);
    expect(sent()).toEqual(['PUT upgrade/rollback', 'PUT start', 'POST workers']);
    expect(cluster()).toMatchObject({ version: '3.7.0', state: 'running' });
  });

  test('is rolled back and upgraded again by the new version', async () => {
    const { apply, cluster, sent } = await stuck();
    await apply(NEW, { retry: true });
    expect(sent()).toEqual([
      'PUT upgrade/rollback',
      'PUT start',
      'POST backups',
      'POST upgrade',
      'POST workers',
    ]);
    expect(cluster()).toMatchObject({ version: '3.8.0', state: 'running' });
  });

  test('defect 2: goes to a later version through the unfinished one, and refuses an earlier one', async () => {
    const { plan } = await stuck();
    expect((await plan({ ...OLD, version: '3.9.0' })).hops).toEqual(['3.8.0', '3.9.0']);
    await expect(plan({ ...OLD, version: '3.4.3' })).rejects.toThrow('from 3.7.0 to 3.8.0 has not finished');
  });
});
