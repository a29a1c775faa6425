import { describe, expect, test } from 'vitest';
import { apps, NAME, onVersion, system } from './fixtures.ts';
import { ended, sceneWith } from './scene.ts';

const versionAt = (held) => held().cluster.spec.config.version;
const onImage = (node_image_version) => ({ nodepool: [system, { ...apps, node_image_version }] });

describe('nothing changes', () => {
  test.each([
    ['1.28', /never downgrades, and the cluster runs 1.29.11/],
    ['1.29.2', /never downgrades/],
    ['2.0', /one minor version at a time/],
  ])('when %s is asked for', async (version, message) => {
    const { attempt, sent } = await sceneWith();
    expect(await attempt(onVersion(version))).toMatchObject(ended('failed', message));
    expect(sent()).toEqual([]);
  });

  test.each(['cluster', 'pool'])('when the %s is not READY', async (which) => {
    const { attempt, alter, sent } = await sceneWith();
    alter(({ cluster, pools }) => ((which === 'pool' ? pools[1] : cluster).status = { phase: 'ERROR' }));
    expect(await attempt(onVersion('1.30'))).toMatchObject(ended('failed', /is ERROR. Nothing was changed/));
    expect(sent()).toEqual([]);
  });

  test('when the PUT is refused', async () => {
    const { attempt } = await sceneWith();
    expect(await attempt(onVersion('1.30.99'))).toMatchObject(
      ended('failed', /not supported.*Nothing was changed/),
    );
  });
});

test('the version goes first and alone, and the other edits follow', async () => {
  const { apply, newCalls } = await sceneWith();
  await apply({ ...onVersion('1.30'), proxy: 'corporate', nodepool: [{ ...apps, count: 1 }, system] });
  const [upgrade, ...rest] = newCalls();
  expect(upgrade.body.aksCluster.spec.config.version).toBe('1.30');
  expect(upgrade.body.aksCluster.spec.proxyName).toBeUndefined();
  expect(rest.map(({ name }) => name)).toEqual(['PUT cluster', 'PUT apps']);
});

test('a patch is an upgrade, and pools need not follow', async () => {
  const { vendor, apply, held } = await sceneWith(onVersion('1.29.2'));
  vendor.settings.poolsFollowUpgrades = false;
  await apply(onVersion('1.29.5'));
  expect(versionAt(held)).toBe('1.29.5');
});

describe('an upgrade that is accepted', () => {
  test('and comes back READY on the old version is rolled back, though it showed READY on the new one at first', async () => {
    const { vendor, attempt, held, sent } = await sceneWith();
    vendor.settings.echoSeconds = 60;
    vendor.faults.arm({ type: 'fail-upgrade' });
    const operation = await attempt({ ...onVersion('1.30'), proxy: 'corporate' });
    expect(operation).toMatchObject(ended('rolled-back', /still on 1.29.11. Draining a node failed/));
    expect(held().cluster.spec.proxyName).toBeUndefined();
    expect(sent()).toEqual(['PUT cluster']);
  });

  test('and fails showing the new version is tried once more', async () => {
    const { vendor, apply, held, sent } = await sceneWith();
    vendor.jamUpgrades(held().id, 1);
    await apply(onVersion('1.30'));
    expect(sent()).toEqual(['PUT cluster', 'PUT cluster']);
  });

  test('and fails twice, the first time after an hour, needs attention, shows the cause, and goes forward on retry', async () => {
    const { slipway, vendor, attempt, held, plan, newCalls, afterNextChange } = await sceneWith();
    vendor.settings.upgradeSeconds = 3600;
    afterNextChange(() => (vendor.settings.upgradeSeconds = 25));
    vendor.jamUpgrades(held().id, 2);
    expect(await attempt(onVersion('1.30'))).toMatchObject(
      ended('needs-attention', /disruption budget.*never downgrades/),
    );
    expect((await plan(onVersion('1.30'))).type).toBe('upgrade');

    expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
    expect(newCalls().map(({ body }) => body.aksCluster.spec.config.version)).toEqual([
      '1.30',
      '1.30.7',
      '1.30.7',
    ]);
    expect((await slipway.get(NAME)).status).toBe('ready');
  });

  test('and fails again on retry is still not called rolled back', async () => {
    const { slipway, vendor, attempt, held } = await sceneWith();
    vendor.jamUpgrades(held().id, 4);
    await attempt(onVersion('1.30'));
    const { status, error } = await slipway.run('retry', NAME);
    expect({ status, error }).toEqual(ended('needs-attention', /never downgrades/));
    expect(error).not.toContain('slipway rollback');
  });

  test.each([
    ['needs-attention', []],
    ['rolled-back', [{ type: 'fail-upgrade' }]],
  ] as const)('and cancelled ends %s, according to where Azure comes to rest', async (status, faults) => {
    const { slipway, vendor, attempt, afterNextChange } = await sceneWith();
    vendor.settings.upgradeSeconds = 200;
    for (const fault of faults) vendor.faults.arm(fault);
    let onCancel;
    afterNextChange(async () => {
      [{ onCancel }] = await slipway.history(NAME);
      await slipway.call('POST', `clusters/${NAME}/cancel`);
    });
    expect((await attempt(onVersion('1.30'))).status).toBe(status);
    expect(onCancel).toEqual({
      outcome: 'needs-attention',
      description: expect.stringContaining('nor downgrade'),
    });
  });

  test('and succeeds cannot be rolled back', async () => {
    const { slipway, apply, sent } = await sceneWith();
    await apply(onVersion('1.30'));
    expect(await slipway.run('rollback', NAME)).toMatchObject(ended('failed', /moved to 1.30.7/));
    expect(sent()).toEqual(['PUT cluster']);
  });
});

describe('after an automatic upgrade', () => {
  const channel = { auto_upgrade_config: { upgrade_channel: 'STABLE' } };
  async function movedOn() {
    const scene = await sceneWith(onVersion('1.29', channel));
    scene.alter(({ cluster }) => (cluster.spec.config.version = '1.31.3'));
    return scene;
  }

  test('the stored version is not sent again', async () => {
    const { plan, apply, held } = await movedOn();
    expect(await plan(onVersion('1.29', channel))).toMatchObject({
      type: 'none',
      notes: [expect.stringContaining('1.31.3')],
    });
    await apply({ ...onVersion('1.29', channel), proxy: 'corporate' });
    expect(versionAt(held)).toBe('1.31.3');
  });

  test('the next upgrade, and its rollback, start from what runs', async () => {
    const { slipway, vendor, attempt } = await movedOn();
    vendor.faults.arm({ type: 'fail-upgrade' });
    expect((await attempt(onVersion('1.32', channel))).status).toBe('rolled-back');
    expect((await slipway.get(NAME)).runningVersion).toBe('1.31.3');
  });
});

describe('a node image', () => {
  test('is an upgrade, sent apart from scaling', async () => {
    const { plan, apply, sent, pool } = await sceneWith();
    const spec = { nodepool: [system, { ...apps, node_image_version: 'next', count: 5 }] };
    expect((await plan(spec)).type).toBe('upgrade');
    await apply(spec);
    expect(sent()).toEqual(['PUT apps', 'PUT apps']);
    expect(pool('apps').spec).toMatchObject({ nodeImageVersion: 'next', count: 5 });
  });

  test('that ends in UPGRADE_FAILED fails at once, and the noted image is restored', async () => {
    const { vendor, attempt, pool } = await sceneWith();
    const { spec } = pool('apps');
    vendor.faults.arm({ type: 'fail-upgrade' });
    expect(await attempt(onImage('next'))).toMatchObject(
      ended('rolled-back', /failed. Node pool apps is UPGRADE_FAILED/),
    );
    expect(pool('apps')).toMatchObject({
      spec: { nodeImageVersion: spec.nodeImageVersion },
      status: { phase: 'READY' },
    });
  });

  test('that cannot be restored needs attention', async () => {
    const { slipway, vendor, attempt } = await sceneWith(onImage('first'));
    vendor.faults.arm({ type: 'fail-upgrade' });
    vendor.faults.arm({ type: 'fail-rollback' });
    expect((await attempt(onImage('next'))).status).toBe('needs-attention');
    expect((await slipway.run('rollback', NAME)).status).toBe('succeeded');
  });

  test('that fails after the version has moved is never called rolled back', async () => {
    const { slipway, vendor, attempt } = await sceneWith();
    vendor.faults.arm({ type: 'fail-upgrade', after: 1 });
    expect((await attempt({ ...onVersion('1.30'), ...onImage('next') })).status).toBe('needs-attention');
    expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
  });
});
