import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { apps, manifest, NAME, system } from './fixtures.ts';
import { emptyScene, ended, sceneWith } from './scene.ts';

const trouble = (message) => ({ Ready: { type: 'Ready', status: 'FALSE', severity: 'ERROR', message } });

describe('a create', () => {
  test('sends the cluster and then its pools, system pools first, with no wait between', async () => {
    const { apply, afterNextChange, sent } = await emptyScene();
    let firstTurn;
    afterNextChange(() => (firstTurn = sent()));
    await apply({ nodepool: [apps, system] });
    expect(firstTurn).toEqual(['POST cluster', 'POST system', 'POST apps']);
  });

  test('fails when any pool does, and a retry repairs that pool', async () => {
    const { slipway, vendor, attempt, sent, pool } = await emptyScene();
    vendor.settings.sizesOutOfQuota = [apps.vm_size];
    expect(await attempt()).toMatchObject(ended('failed', /Node pool apps is ERROR. The quota/));
    expect(await slipway.run('retry', NAME)).toMatchObject(ended('failed', /The quota/));

    vendor.settings.sizesOutOfQuota = [];
    sent();
    expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
    expect(sent()).toEqual(['PUT apps']);
    expect(pool('apps').status).toEqual({ phase: 'READY' });
  });

  test('does not take a 409 for its own cluster', async () => {
    const { slipway, vendor, attempt, refused, sent } = await emptyScene();
    // Reads hide the rival's cluster for a while, so that only the 409 gives it away.
    vendor.faults.arm({ type: 'stale-reads', times: 3, seconds: 600 });
    await slipway.apply({ ...manifest({ name: NAME }), name: 'rival' });
    sent();
    expect(await attempt()).toMatchObject(ended('failed', /that Slipway did not create/));
    expect(refused()).not.toEqual([]);
    expect(new Set(sent())).toEqual(new Set(['POST cluster']));
  });

  test('is refused for a name that Azure would not take', async () => {
    const { slipway } = await emptyScene();
    await expect(slipway.plan({ ...manifest(), name: 'shop.eu' })).rejects.toThrow(/Set spec.name/);
  });
});

describe('a wait', () => {
  test.each(['ERROR', 'OVER_LIMIT', 'STOPPING', 'STOPPED', 'PENDING_UNMANAGE', 'DELETING'])(
    'ends at once on %s, with the reason',
    async (phase) => {
      const { attempt, afterNextChange, alter } = await emptyScene();
      afterNextChange(() =>
        alter(({ cluster }) => (cluster.status = { phase, conditions: trouble('No luck') })),
      );
      expect(await attempt()).toMatchObject(
        ended('failed', new RegExp(`failed. The cluster is ${phase}. No luck.`)),
      );
    },
  );

  test.each([
    ['32m', undefined],
    ['1m', {}],
    ['1m', { phase: 'SOMETHING_NEW' }],
  ])('goes on for a ready_wait_timeout of %s through the status %j', async (timeout, status) => {
    const { attempt, afterNextChange, alter } = await emptyScene();
    afterNextChange(() =>
      alter((view) => [view.cluster, ...view.pools].forEach((each) => (each.status = status))),
    );
    expect(await attempt({ ready_wait_timeout: timeout })).toMatchObject(
      ended('failed', new RegExp(`deadline of ${timeout}. Last seen: The cluster is`)),
    );
  });

  test('keeps the last real error when its time is up', async () => {
    const { vendor, attempt, afterNextChange } = await emptyScene();
    afterNextChange(() => vendor.faults.arm({ type: 'unavailable', times: 1000 }));
    expect(await attempt({ ready_wait_timeout: '3m' })).toMatchObject(
      ended('failed', /deadline of 3m.*HTTP 503/),
    );
  });

  test('ends when the cluster disappears', async () => {
    const { vendor, attempt, afterNextChange, held } = await emptyScene();
    afterNextChange(() => vendor.removeCluster(held().id));
    expect(await attempt()).toMatchObject(ended('failed', /the cluster does not exist/));
  });

  test('does not take the READY from before a PUT for success', async () => {
    const { vendor, attempt } = await sceneWith();
    Object.assign(vendor.settings, { echoSeconds: 60, sizesOutOfQuota: [apps.vm_size] });
    expect(await attempt({ nodepool: [system, { ...apps, count: 9 }] })).toMatchObject(
      ended('failed', /The quota/),
    );
  });

  test('accepts a change that never leaves READY, once it has settled', async () => {
    const { slipway, vendor, apply } = await sceneWith();
    vendor.settings.echoSeconds = 100_000;
    const before = slipway.clock.now();
    await apply({ proxy: 'corporate' });
    expect(slipway.clock.secondsSince(before)).toBeGreaterThanOrEqual(90);
  });
});

describe('an update', () => {
  test.each([
    [{ meta: { description: 'The shop' } }, { meta: { description: 'The shop' } }],
    [{ meta: { labels: { team: 'retail' } } }, { meta: { labels: { team: 'retail' } } }],
    [{ cluster_group: 'europe' }, { spec: { clusterGroupName: 'europe' } }],
    [{ proxy: 'corporate' }, { spec: { proxyName: 'corporate' } }],
  ])('of %j alone is sent, and so is its removal', async (spec, wire) => {
    const { apply, sent, held } = await sceneWith();
    await apply(spec);
    expect(held().cluster).toMatchObject(wire);
    await apply();
    expect(held().cluster).not.toMatchObject(wire);
    expect(sent()).toEqual(['PUT cluster', 'PUT cluster']);
  });

  test("keeps the vendor's keys, the marker and whatever the manifest leaves open", async () => {
    const { apply, held, newCalls } = await sceneWith({
      config: { tags: { old: '1' }, sku: { tier: 'PAID' } },
    });
    const { meta, spec } = held().cluster;
    await apply({ meta: { labels: { team: 'retail' } }, config: { tags: { new: '' } } });
    const { aksCluster } = newCalls()[0].body;
    expect(aksCluster.meta).toMatchObject({ resourceVersion: meta.resourceVersion, labels: meta.labels });
    expect(aksCluster.spec.config).toEqual({
      ...spec.config,
      tags: { 'account.tmc.cloud.vmware.com': 'azure', new: '' },
    });
  });

  test('ignores the settings of an add-on that is off', async () => {
    const { plan } = await sceneWith();
    const addon_config = { monitor_addon_config: { enable: false, log_analytics_workspace_id: 'logs' } };
    expect((await plan({ config: { addon_config } })).steps).toEqual([]);
  });

  test('reads again when the vendor returns 409', async () => {
    const { slipway, apply, alter, held, refused } = await sceneWith();
    // The intent is recorded between the read and the PUT.
    slipway.interceptAws = (_service, _action, input, call) => {
      if (JSON.stringify(input).includes('sendBy') && refused().length === 0) {
        alter(({ cluster }) => (cluster.meta.resourceVersion = 'moved on'));
      }
      return call();
    };
    await apply({ proxy: 'corporate' });
    expect(refused()).toHaveLength(1);
    expect(held().cluster.spec.proxyName).toBe('corporate');
  });

  test.each([
    ['config.location', { config: { location: 'northeurope' } }],
    ['resource_group', { resource_group: 'elsewhere' }],
    ['name', { name: 'renamed' }],
    [
      'config.api_server_access_config.enable_private_cluster',
      { config: { api_server_access_config: { enable_private_cluster: true } } },
    ],
  ])('of %s replaces the cluster, and only with --replace', async (path, spec) => {
    const { vendor, attempt, apply, sent } = await sceneWith();
    expect((await attempt(spec)).error).toContain(`Changing spec.${path} means deleting the cluster`);
    await apply(spec, { replace: true });
    expect(sent()).toEqual(['DELETE cluster', 'POST cluster', 'POST system', 'POST apps']);
    expect(vendor.clusters()).toHaveLength(1);
  });

  test('does not delete a cluster in order to give it a name that is taken', async () => {
    const { slipway, attempt, sent } = await sceneWith();
    await slipway.apply({ ...manifest(), name: 'taken' });
    sent();
    expect(await attempt({ name: 'taken' }, { replace: true })).toMatchObject(
      ended('failed', /slipway import/),
    );
    expect(sent()).toEqual([]);
  });
});

describe('the kubeconfig', () => {
  test('comes later than READY, is waited for on request, and is never stored', async () => {
    const { slipway, vendor, apply, kubeconfig } = await emptyScene();
    vendor.settings.kubeconfigSeconds = 300;
    await apply();
    await expect(kubeconfig()).rejects.toThrow(/not ready yet/);

    await apply({ wait_for_kubeconfig: true });
    const file = await kubeconfig();
    expect(parse(file)).toMatchObject({
      kind: 'Config',
      users: [{ user: { token: 'sandbox-kubeconfig-token' } }],
    });
    const stored = [...(await slipway.items()), ...slipway.logs].join();
    expect(stored).not.toContain('sandbox-kubeconfig-token');
    expect(stored).not.toContain(Buffer.from(file).toString('base64'));
  });

  test('fails the wait at once when it is UNAVAILABLE', async () => {
    const { vendor, attempt, kubeconfig } = await emptyScene();
    vendor.settings.kubeconfigError = 'Pinniped is not installed';
    expect(await attempt({ wait_for_kubeconfig: true })).toMatchObject(
      ended('failed', /failed. Tanzu .* Pinniped is not installed/),
    );
    await expect(kubeconfig()).rejects.toThrow(/Pinniped is not installed/);
  });

  test('is pending while the response has no status', async () => {
    const { vendor, kubeconfig } = await sceneWith();
    vendor.settings.omitsKubeconfigStatus = true;
    await expect(kubeconfig()).rejects.toMatchObject({ code: 'unavailable' });
  });
});

describe('ownership', () => {
  test('an import finds the cluster by uid, stores what is true, and lists what the manifest would change', async () => {
    const { slipway, held, plan, sent } = await sceneWith({ proxy: 'corporate' });
    await slipway.run('forget', NAME);
    await expect(plan({}, { import: 'c:none' })).rejects.toThrow(/no AKS cluster with the uid/);
    expect((await plan({ resource_group: 'other' }, { import: held().id })).refusal).toMatch(
      /spec.resource_group/,
    );

    expect((await slipway.import(manifest(), held().id)).status).toBe('succeeded');
    expect((await slipway.get(NAME)).spec).toMatchObject({ proxy: 'corporate' });
    expect((await plan()).changes).toEqual([{ path: 'spec.proxy', from: 'corporate', effect: 'in-place' }]);
    expect(sent()).toEqual([]);
  });

  test("a delete spares a stranger's cluster that has taken the name since", async () => {
    const { slipway, vendor, held } = await sceneWith();
    vendor.removeCluster(held().id);
    await slipway.apply({ ...manifest({ name: NAME }), name: 'stranger' });
    expect((await slipway.run('delete', NAME)).status).toBe('succeeded');
    expect(vendor.clusters()).toHaveLength(1);
  });

  test('a delete that ends in ERROR says why, and can be tried again', async () => {
    const { slipway, vendor } = await sceneWith();
    vendor.settings.deleteError = 'The resource group is locked';
    expect(await slipway.run('delete', NAME)).toMatchObject(
      ended('failed', /could not be deleted. The resource group is locked/),
    );
    vendor.settings.deleteError = undefined;
    expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
    expect(vendor.clusters()).toEqual([]);
  });
});
