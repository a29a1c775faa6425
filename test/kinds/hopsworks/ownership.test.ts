import { describe, expect, test } from 'vitest';
import { AWS, AZURE, GCP, manifest, onAws, requestFor, RONDB_CLUSTER, workers } from './fixtures.ts';
import { emptyScene, sceneWith } from './scene.ts';

describe('a create', () => {
  test.each([
    ['AWS', AWS],
    ['Azure', AZURE],
    ['GCP', GCP],
  ])('on %s leaves nothing to plan, whatever the service has filled in', async (_cloud, base) => {
    const { plan } = await sceneWith({ open_ports: { ssh: true } }, base);
    expect(await plan({ open_ports: { ssh: true } })).toMatchObject({ type: 'none', changes: [] });
  });

  test('defect 12: that reads as not found at first is waited for', async () => {
    const { apply, vendor, sent } = await emptyScene();
    vendor.faults.arm({ type: 'stale-reads', seconds: 100 });
    await apply();
    expect(sent()).toEqual(['POST clusters']);
  });

  test('lists the account only once', async () => {
    const { vendor } = await sceneWith();
    expect(vendor.calls.filter(({ summary }) => summary === 'GET /api/clusters')).toHaveLength(1);
  });

  test('in a large account shares a recent list, and still names a namesake that the list lacks', async () => {
    const { slipway, attempt, vendor } = await emptyScene();
    for (let count = 0; count < 50; count += 1)
      vendor.seedCluster(requestFor(AWS, { name: `other${count}` }));
    for (const name of ['first', 'second']) await slipway.plan({ ...manifest({}, AWS), name });
    expect(vendor.calls.filter(({ summary }) => summary === 'GET /api/clusters')).toHaveLength(1);

    const id = vendor.seedCluster(requestFor(AWS));
    expect((await attempt()).error).toContain(`slipway import -f FILE --id ${id}`);
    expect(await slipway.import(manifest({}, AWS), id)).toMatchObject({ status: 'succeeded' });
    expect(vendor.clusters()).toHaveLength(51);
  });

  test.each([20, 400])(
    'defect 8: whose reply is lost is found again, with the list %i s behind',
    async (seconds) => {
      const { slipway, attempt, vendor, cluster, newCalls } = await emptyScene(AZURE);
      vendor.faults.arm({ type: 'drop-reply' });
      vendor.faults.arm({ type: 'lagging-list', seconds });
      expect(await attempt()).toMatchObject({ status: 'succeeded' });
      expect(vendor.clusters()).toHaveLength(1);

      const name = cluster().azure!.blobContainerName;
      expect(name).toMatch(/^hopsworksai-/);
      expect((await slipway.get('features')).spec).toMatchObject({
        azure_attributes: { container: { name } },
      });
      for (const { body } of newCalls()) expect(body).toMatchObject({ cluster: { blobContainerName: name } });
    },
  );

  test('defect 16: pins the default version, and a manifest without one never moves it', async () => {
    const { slipway, apply, plan } = await sceneWith();
    expect((await slipway.get('features')).spec.version).toBe('3.7.0');
    await apply({ version: '3.8.0' });
    expect(await plan()).toMatchObject({ steps: [], changes: [] });
  });

  test("never adopts someone else's cluster of the same name", async () => {
    const { attempt, vendor, sent } = await emptyScene();
    const id = vendor.seedCluster(requestFor(AWS));
    expect((await attempt()).error).toContain(`slipway import -f FILE --id ${id}`);
    expect(sent()).toEqual([]);
  });

  test.each([
    [{ version: '3.7.5' }, 'does not offer version 3.7.5'],
    [{ update_state: 'stop' }, 'cannot be created stopped'],
  ])('with %j is refused before it is sent', async (spec, message) => {
    const { attempt, sent } = await emptyScene();
    expect((await attempt(spec)).error).toContain(message);
    expect(sent()).toEqual([]);
  });
});

test('defect 10: a cluster deleted elsewhere is created again, even if that reply is lost', async () => {
  const { apply, plan, vendor, cluster, sent } = await sceneWith();
  vendor.removeCluster(cluster().id);
  expect(await plan()).toMatchObject({ type: 'create' });
  vendor.faults.arm({ type: 'drop-reply' });
  await apply();
  expect(sent()).toEqual(['POST clusters']);
});

describe('a replacement', () => {
  test.each([
    ['spec.head.disk_size', { head: { ...AWS.head, disk_size: 600 } }],
    ['spec.tags.team', { tags: { team: 'ml' } }],
    ['spec.name', { name: 'renamed' }],
    ['spec.rondb.data_nodes.count', { rondb: RONDB_CLUSTER }],
    ['spec.aws_attributes.ebs_encryption', onAws({ ebs_encryption: {} })],
    ['spec.aws_attributes.network.vpc_id', onAws({ network: { vpc_id: 'vpc-1', subnet_id: 'subnet-1' } })],
  ])('is what a change of %s takes', async (path, spec) => {
    const { plan } = await sceneWith();
    const { type, changes } = await plan(spec);
    expect(type).toBe('replace');
    expect(changes).toContainEqual(expect.objectContaining({ path, effect: 'replace' }));
  });

  test('keeps the pinned version, and gets a fresh container', async () => {
    const { apply, cluster } = await sceneWith({ version: '3.8.0' }, AZURE);
    const before = cluster();
    await apply({ os: 'centos' }, { replace: true });
    expect(cluster()).toMatchObject({ os: 'centos', version: '3.8.0' });
    expect(cluster().azure!.blobContainerName).not.toBe(before.azure!.blobContainerName);
  });

  test.each([
    [{ version: '3.7.5' }, 'does not offer version'],
    [{ workers: workers(1, { instance_type: 'm5.huge' }) }, 'is not offered'],
    [{ name: 'taken' }, 'already has a cluster named "taken"'],
  ])('that would fail on %j deletes nothing', async (spec, message) => {
    const { attempt, vendor, sent } = await sceneWith();
    vendor.seedCluster(requestFor(AWS, { name: 'taken' }));
    expect((await attempt({ os: 'centos', ...spec }, { replace: true })).error).toContain(message);
    expect(sent()).toEqual([]);
  });

  test('is not forced by a rotated secret', async () => {
    const { slipway, apply, plan, vendor } = await emptyScene();
    const spec = { init_script: '#!/usr/bin/env bash\nlogin ${secret:TOKEN}' };
    await slipway.setConnection('sandbox-hopsworks', {
      ...vendor.connection,
      secrets: { TOKEN: 'first-token' },
    });
    await apply(spec);
    await slipway.setConnection('sandbox-hopsworks', {
      ...vendor.connection,
      secrets: { TOKEN: 'second-token' },
    });
    expect(await plan(spec)).toMatchObject({ type: 'none' });
  });
});

describe('an import', () => {
  test('with a matching manifest plans nothing, and pins the version that it finds', async () => {
    const { slipway, plan, vendor, sent } = await emptyScene();
    const spec = { workers: workers(2), rondb: RONDB_CLUSTER };
    const id = vendor.seedCluster(requestFor({ ...AWS, ...spec, version: '3.9.0' }));
    expect(await slipway.import(manifest(spec), id)).toMatchObject({ status: 'succeeded' });
    expect((await slipway.get('features')).spec.version).toBe('3.9.0');
    expect(await plan(spec)).toMatchObject({ type: 'none' });
    expect(sent()).toEqual([]);
  });

  test('says when the next apply would stop the cluster', async () => {
    const { slipway, vendor } = await emptyScene();
    const query = { import: vendor.seedCluster(requestFor(AWS)) };
    expect((await slipway.plan(manifest({}), query)).notes).toEqual([]);
    expect((await slipway.plan(manifest({ update_state: 'stop' }), query)).notes.join()).toContain(
      'will leave it stopped',
    );
  });

  test("with other workers leaves those to the next apply, and the service's network alone", async () => {
    const { slipway, apply, vendor, sent } = await emptyScene();
    await slipway.import(manifest({ workers: workers(1) }), vendor.seedCluster(requestFor(AWS)));
    await apply({ workers: workers(1) });
    expect(sent()).toEqual(['POST workers']);
  });
});
