/** What the driver makes of a vendor that misleads, and of state that an earlier release stored wrongly. */
import { describe, expect, test } from 'vitest';
import { readTemplate } from '../../../infra/local/template.ts';
import { editedCluster, editedPool } from '../../../shared/kinds/tanzu-aks/fields/wire.ts';
import { Clusters } from '../../../shared/store/clusters.ts';
import { Documents } from '../../../shared/store/documents.ts';
import { Table } from '../../../shared/store/table.ts';
import { apps, manifest, NAME, onVersion, system } from './fixtures.ts';
import { emptyScene, ended, sceneWith } from './scene.ts';

describe('a stored place that a rotated secret has changed', () => {
  async function misplaced() {
    const scene = await sceneWith();
    const { stack, clock } = scene.slipway;
    const table = new Table(stack.clients.dynamodb, readTemplate().table.TableName!);
    const store = { clusters: new Clusters(table, clock), documents: new Documents(table, clock) };
    const record = (await store.clusters.get(NAME))!;
    const { id, cluster } = scene.held();
    const place = { ...cluster.fullName, resourceGroupName: 'rotated' };
    await store.clusters.save({ ...record, memory: await store.documents.put(NAME, { id, place }) });
    return scene;
  }

  test('is repaired by an apply, which creates nothing', async () => {
    const { vendor, apply, plan, sent } = await misplaced();
    await apply({ proxy: 'corporate' });
    expect(sent()).toEqual(['PUT cluster']);
    const from = vendor.calls.length;
    await plan({ proxy: 'corporate' });
    expect(vendor.calls.slice(from).filter(({ rejected }) => rejected)).toEqual([]);
  });

  test.each([false, true])('does not misdirect a delete (a stranger is there: %s)', async (hasStranger) => {
    const { slipway, vendor, held } = await misplaced();
    const { id } = held();
    if (hasStranger)
      await slipway.apply({ ...manifest({ name: NAME, resource_group: 'rotated' }), name: 'other' });
    const others = vendor.clusters().filter((cluster) => cluster.id !== id);
    expect((await slipway.run('delete', NAME)).status).toBe('succeeded');
    expect(vendor.clusters()).toEqual(others);
  });
});

describe('a false not-found', () => {
  test('does not turn a delete on the stranger that it hides', async () => {
    const { slipway, vendor, held, sent } = await sceneWith();
    vendor.removeCluster(held().id);
    await slipway.apply({ ...manifest({ name: NAME }), name: 'stranger' });
    sent();
    vendor.faults.arm({ type: 'false-not-found', times: 1000 });
    expect((await slipway.run('delete', NAME)).status).toBe('succeeded');
    expect(sent()).toEqual([]);
  });

  test('that outlasts the settling time does not end the delete of a listed cluster', async () => {
    const { slipway, vendor, afterNextChange } = await sceneWith();
    vendor.faults.arm({ type: 'false-not-found', times: 1000 });
    afterNextChange(() => vendor.faults.clear());
    expect((await slipway.run('delete', NAME)).status).toBe('succeeded');
    expect(vendor.clusters()).toEqual([]);
  });

  test('is no sign that a change has begun, so the READY from before it is still not believed', async () => {
    const { vendor, attempt, afterNextChange } = await sceneWith();
    Object.assign(vendor.settings, { echoSeconds: 60, sizesOutOfQuota: [apps.vm_size] });
    afterNextChange(() => vendor.faults.arm({ type: 'false-not-found', times: 2 }));
    expect(await attempt({ nodepool: [system, { ...apps, count: 9 }] })).toMatchObject(
      ended('failed', /The quota/),
    );
  });

  test('at any call of a change of pools skips no delete, and repeats no create', async () => {
    const { vendor, apply, held, refused } = await sceneWith();
    for (let after = 0; vendor.faults.armed.length === 0; after += 1) {
      const name = `pool${after}`;
      vendor.faults.arm({ type: 'false-not-found', after });
      await apply({ nodepool: [system, { ...apps, name }] });
      expect(held().pools.map(({ fullName }) => fullName.name)).toEqual(['system', name]);
    }
    expect(refused()).toEqual([]);
  });
});

test.each([
  ['create it again', [system, apps], []],
  ['skip its delete', [system], ['DELETE apps']],
])('a list that leaves a pool out does not %s', async (_what, nodepool, calls) => {
  const { vendor, apply, plan, sent } = await sceneWith();
  vendor.settings.unlistedPools = ['apps'];
  await expect(plan({ nodepool })).rejects.toThrow(/has node pool apps, but leaves it out/);
  vendor.settings.unlistedPools = [];
  await apply({ nodepool });
  expect(sent()).toEqual(calls);
});

test('a list that stops short of its total is not taken for whole', async () => {
  const { vendor, plan } = await sceneWith();
  vendor.settings.pageSize = 0;
  await expect(plan()).rejects.toThrow(/listed only 0 of 2 nodepools/);
});

test.each([
  { type: 'empty-reply' },
  { type: 'foreign-page', status: 403 },
  { type: 'unauthorized', times: 3 },
] as const)('an upgrade whose PUT gets %j sends it again', async (fault) => {
  const { slipway, vendor, apply, held } = await sceneWith();
  let isArmed = false;
  // The intent is recorded between the read and the PUT.
  slipway.interceptAws = (_service, _action, input, call) => {
    if (!isArmed && JSON.stringify(input).includes('sendBy')) {
      isArmed = true;
      vendor.faults.arm(fault);
    }
    return call();
  };
  await apply(onVersion('1.30'));
  expect(vendor.faults.armed).toEqual([]);
  expect(held().cluster.spec.config.version).toBe('1.30.7');
});

describe('health', () => {
  test('is unhealthy for a failure, and unknown for work or a strange phase', async () => {
    const { slipway, alter, plan } = await sceneWith();
    for (const [ofCluster, ofPool, status] of [
      ['UPDATING', 'READY', 'unknown'],
      ['SOMETHING_NEW', 'READY', 'unknown'],
      ['READY', 'UPGRADING', 'unknown'],
      ['UPDATING', 'ERROR', 'unhealthy'],
      ['STARTING', 'UPDATING', 'unhealthy'],
      ['READY', 'READY', 'healthy'],
    ]) {
      alter(({ cluster, pools }) => {
        cluster.status = { phase: ofCluster };
        pools[1].status = { phase: ofPool };
      });
      await plan();
      expect((await slipway.get(NAME)).health.status, `${ofCluster}, ${ofPool}`).toBe(status);
    }
  });

  test('comes with the version that runs, while the vendor shows the one asked for', async () => {
    const { slipway, alter, plan } = await sceneWith();
    alter(({ cluster }) => {
      cluster.status = { phase: 'UPGRADING' };
      cluster.spec.config.version = '1.30.7';
    });
    await plan();
    expect((await slipway.get(NAME)).runningVersion).toBe('1.29.11');
  });
});

describe('a whole-object write', () => {
  test('keeps what Slipway does not know of a cluster, and adds empty values', () => {
    const config = { version: '1.29.11', future: { on: false, list: [] }, tags: { a: '1' } };
    const fresh: any = {
      future: 1,
      fullName: {},
      meta: { uid: 'u', future: {} },
      spec: { future: '', config },
    };
    const edits = [
      { path: ['meta', 'labels'], to: { empty: '' } },
      { path: ['config', 'tags'], to: { a: '' } },
    ];
    expect(editedCluster(fresh, edits)).toEqual({
      ...fresh,
      meta: { ...fresh.meta, labels: { empty: '' } },
      spec: { future: '', config: { ...config, tags: { a: '' } } },
    });
  });

  test('keeps what Slipway does not know of a pool, and of the taints that stay', () => {
    const kept = { key: 'kept', effect: 'NO_SCHEDULE' };
    const added = { key: 'added', effect: 'NO_EXECUTE' };
    const spec = { mode: 'USER', vmSize: 's', future: 0, nodeTaints: [{ ...kept, value: 'old', future: 1 }] };
    const edits = [
      { path: ['taints'], to: [kept, added] },
      { path: ['node_labels'], to: { empty: '' } },
    ];
    expect(editedPool({ fullName: { name: 'apps' }, spec }, edits)).toEqual({
      fullName: { name: 'apps' },
      meta: {},
      spec: { ...spec, nodeLabels: { empty: '' }, nodeTaints: [{ ...kept, future: 1 }, added] },
    });
  });

  test('is planned for an empty value alone', async () => {
    const { apply, held, pool } = await sceneWith();
    const empty = { empty: '' };
    await apply({ meta: { labels: empty }, nodepool: [system, { ...apps, tags: empty }] });
    expect([held().cluster.meta.labels, pool('apps').spec.tags]).toMatchObject([empty, empty]);
  });
});

test('a resumed create keeps its cluster through a false not-found', async () => {
  const { slipway, vendor, attempt, apply, afterNextChange, alter, held } = await emptyScene();
  afterNextChange(() => alter(({ cluster }) => (cluster.status = { phase: 'CREATING' })));
  await attempt({ ready_wait_timeout: '1m' });
  const { id } = held();
  const from = vendor.calls.length;
  // Once the plan has read the cluster.
  slipway.once(
    () => vendor.calls.length > from,
    () => {
      vendor.faults.arm({ type: 'false-not-found', times: 3 });
      alter(({ cluster, pools }) =>
        [cluster, ...pools].forEach((each) => (each.status = { phase: 'READY' })),
      );
    },
  );
  await apply();
  expect((await slipway.get(NAME)).outputs.uid).toBe(id);
});

test('a cluster whose create lost its reply is found by its marker, though a read denies it', async () => {
  const { vendor, apply, sent } = await emptyScene();
  vendor.faults.arm({ type: 'drop-reply' });
  vendor.faults.arm({ type: 'false-not-found', times: 4 });
  await apply();
  expect(sent()).toEqual(['POST cluster', 'POST system', 'POST apps']);
});
