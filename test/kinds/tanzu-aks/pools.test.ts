import { describe, expect, test } from 'vitest';
import { apps, NAME, subnet, system } from './fixtures.ts';
import { ended, sceneWith } from './scene.ts';

const larger = { vm_size: 'Standard_D16s_v5' };
const withApps = (fields) => ({ nodepool: [system, { ...apps, ...fields }] });

describe('the order of steps', () => {
  test.each([
    ['adds a pool without sending the cluster', [system, apps, { ...apps, name: 'more' }], 'POST more'],
    [
      'adds before it deletes, system pools first',
      [
        { ...apps, name: 'web' },
        { ...system, name: 'core' },
      ],
      'POST core, POST web, DELETE apps, DELETE system',
    ],
    [
      'promotes before it demotes',
      [
        { ...system, mode: 'USER', count: 0 },
        { ...apps, mode: 'SYSTEM' },
      ],
      'PUT apps, PUT system',
    ],
    ['recreates a user pool where it is', [system, { ...apps, ...larger }], 'DELETE apps, POST apps'],
    [
      'covers for the only system pool',
      [{ ...system, ...larger }, apps],
      'POST slipwaytmp, DELETE system, POST system, DELETE slipwaytmp',
    ],
    [
      'needs no cover once another is promoted',
      [
        { ...system, ...larger },
        { ...apps, mode: 'SYSTEM' },
      ],
      'PUT apps, DELETE system, POST system',
    ],
    [
      'recreates the next system pool before the last',
      [
        { ...system, ...larger, mode: 'USER' },
        { ...apps, ...larger, mode: 'SYSTEM' },
      ],
      'DELETE apps, POST apps, DELETE system, POST system',
    ],
    ['matches by name, whatever the positions', [{ ...apps, count: 4 }, system], 'PUT apps'],
  ])('%s', async (_how, nodepool, calls) => {
    const { apply, sent, refused } = await sceneWith();
    await apply({ nodepool }, { replace: true });
    expect(sent().join(', ')).toBe(calls);
    expect(refused()).toEqual([]);
  });

  test('lets the cluster settle before a pool is touched', async () => {
    const { vendor, apply, sent, refused } = await sceneWith();
    vendor.settings.echoSeconds = 30;
    await apply({ proxy: 'corporate', ...withApps({ count: 1 }) });
    expect(sent()).toEqual(['PUT cluster', 'PUT apps']);
    expect(refused()).toEqual([]);
  });

  test.each([1, 2, 3])(
    'is taken up again after a cancel at call %i of a covered recreation',
    async (call) => {
      const { slipway, vendor, attempt, held, refused } = await sceneWith();
      const from = vendor.calls.length;
      slipway.once(
        () => vendor.calls.slice(from).filter(({ mutating }) => mutating).length === call,
        () => slipway.call('POST', `clusters/${NAME}/cancel`),
      );
      expect((await attempt({ nodepool: [{ ...system, ...larger }] }, { replace: true })).status).toBe(
        'cancelled',
      );
      expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
      expect(held().pools).toMatchObject([
        { fullName: { name: 'system' }, spec: { vmSize: larger.vm_size } },
      ]);
      expect(refused()).toEqual([]);
    },
  );

  test('keeps the system pool when its cover cannot be made, and does not rely on that one later', async () => {
    const { slipway, vendor, attempt, sent } = await sceneWith();
    vendor.settings.sizesOutOfQuota = [larger.vm_size];
    const spec = { nodepool: [{ ...system, ...larger }, apps] };
    expect(await attempt(spec, { replace: true })).toMatchObject(ended('failed', /The quota/));
    expect(sent()).toEqual(['POST slipwaytmp']);

    vendor.settings.sizesOutOfQuota = [];
    expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
    expect(sent()).toEqual(['POST tmp1', 'DELETE system', 'POST system', 'DELETE tmp1', 'DELETE slipwaytmp']);
  });
});

describe('a recreation', () => {
  test('is marked in the plan for each field that needs it, and is refused without --replace', async () => {
    const config = { network_config: { dns_prefix: 'shop', network_plugin: 'azure' } };
    const { plan, attempt, sent } = await sceneWith({ config });
    const fields = {
      ...larger,
      os_disk_type: 'EPHEMERAL',
      os_disk_size_gb: 64,
      max_pods: 50,
      availability_zones: ['1'],
      vnet_subnet_id: subnet('nodes'),
      pod_subnet_id: subnet('pods'),
      enable_node_public_ip: true,
      scale_set_priority: 'SPOT',
      scale_set_eviction_policy: 'DEALLOCATE',
      spot_max_price: 0.1,
    };
    const node_labels = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`label${index}`, 'x']));
    const spec = { config, ...withApps({ node_labels, ...fields }) };
    const { changes, steps } = await plan(spec);
    expect(changes.filter(({ effect }) => effect === 'recreate').map(({ path }) => path)).toEqual(
      Object.keys(fields).map((field) => `spec.nodepool[1].${field}`),
    );
    expect(steps[0]).toMatchObject({ title: 'Delete node pool apps, to recreate it', destructive: true });
    expect(await attempt(spec)).toMatchObject(ended('failed', /Pass --replace/));
    expect(sent()).toEqual([]);
  });

  test('is what it takes to make a spot pool a system pool', async () => {
    const { plan } = await sceneWith(withApps({ scale_set_priority: 'SPOT' }));
    expect((await plan(withApps({ mode: 'SYSTEM' }))).refusal).toMatch(/scale_set_priority means deleting/);
  });
});

describe('an update', () => {
  test('is made from a fresh read, and so keeps an image and a count that Azure has moved', async () => {
    const scaling = {
      auto_scaling_config: { enable: true, min_count: 1, max_count: 9 },
      node_image_version: 'old',
    };
    const { apply, alter, plan, pool } = await sceneWith(withApps(scaling));
    const moved = { count: 7, nodeImageVersion: 'new' };
    alter(({ pools }) => Object.assign(pools[1].spec, moved));
    expect((await plan(withApps(scaling))).type).toBe('none');
    await apply(withApps({ ...scaling, tags: { team: 'retail' } }));
    expect(pool('apps').spec).toMatchObject({ ...moved, tags: { team: 'retail' } });
  });

  test("leaves Azure's own taint on a spot pool", async () => {
    const spot = { scale_set_priority: 'SPOT', spot_max_price: 0.1 };
    const { apply, newCalls } = await sceneWith(withApps(spot));
    await apply(withApps({ ...spot, taints: [{ key: 'batch', effect: 'NO_EXECUTE' }] }));
    const keys = newCalls()[0].body.nodepool.spec.nodeTaints.map(({ key }) => key);
    expect(keys).toEqual(['batch', 'kubernetes.azure.com/scalesetpriority']);
  });

  test.each([undefined, 'EFFECT_UNSPECIFIED', 'SOMETHING_NEW'])(
    'mends a taint whose effect is %s',
    async (effect) => {
      const spec = withApps({ taints: [{ key: 'batch', effect: 'NO_EXECUTE' }] });
      const { apply, alter, pool } = await sceneWith(spec);
      alter(({ pools }) => (pools[1].spec.nodeTaints = [{ key: 'batch', effect: effect as any }]));
      await apply(spec);
      expect(pool('apps').spec.nodeTaints).toEqual([{ key: 'batch', effect: 'NO_EXECUTE' }]);
    },
  );

  test('fails cleanly when its pool disappears', async () => {
    const { attempt, afterNextChange, alter } = await sceneWith();
    afterNextChange(() => alter(({ pools }) => pools.pop()));
    expect(await attempt(withApps({ count: 5 }))).toMatchObject(
      ended('failed', /node pool apps does not exist/),
    );
  });
});

test("removing a pool's line is shown as a delete, and deletion protection refuses it", async () => {
  const lifecycle = { deletion_protection: true };
  const { plan, attempt, sent } = await sceneWith({ lifecycle });
  expect(await plan({ lifecycle, nodepool: [system] })).toMatchObject({
    steps: [{ destructive: true }],
    changes: [{ path: 'spec.nodepool', from: { name: 'apps' }, effect: 'delete' }],
  });
  expect(await attempt({ lifecycle, nodepool: [system] })).toMatchObject(ended('failed', /protect/));
  expect(sent()).toEqual([]);
});

test('pools are read across pages', async () => {
  const { vendor, plan } = await sceneWith();
  vendor.settings.pageSize = 1;
  expect((await plan()).type).toBe('none');
});

test('a plan warns before it deletes a pool that was added elsewhere', async () => {
  const { alter, plan } = await sceneWith();
  alter(({ pools }) => pools.push({ ...pools[1], fullName: { ...pools[1].fullName, name: 'byhand' } }));
  expect(await plan()).toMatchObject({
    steps: [{ title: 'Delete node pool byhand', destructive: true }],
    notes: [expect.stringContaining('Add it to spec.nodepool to keep it')],
  });
});
