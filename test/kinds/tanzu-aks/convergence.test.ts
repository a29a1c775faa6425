import fc from 'fast-check';
import { expect, test } from 'vitest';
import { specSchema } from '../../../shared/kinds/tanzu-aks/spec/spec.ts';
import { specPairs, specs } from './arbitraries.ts';
import { NAME } from './fixtures.ts';
import { emptyScene } from './scene.ts';

const own = (map = {}) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !/\.com\b|slipway/.test(key)));

/** Reads the simulator without the driver's mapping, so that a mistake in it cannot cancel itself out. */
function expectHeld({ cluster, pools }, spec) {
  const { config } = spec;
  const held = cluster.spec.config;
  expect(own(cluster.meta.labels)).toEqual({ ...spec.meta?.labels });
  expect(cluster.spec.proxyName).toBe(spec.proxy);
  expect(held.version).toContain(config.kubernetes_version);
  expect(held.identityConfig?.userAssigned?.resourceId).toBe(
    config.identity_config?.user_assigned?.resource_id,
  );
  expect(!!held.accessConfig?.enableRbac).toBe(!!config.access_config?.enable_rbac);
  expect(!!held.addonsConfig?.monitoringConfig?.enabled).toBe(
    !!config.addon_config?.monitor_addon_config?.enable,
  );
  expect(new Set(held.apiServerAccessConfig?.authorizedIpRanges)).toEqual(
    new Set(config.api_server_access_config?.authorized_ip_ranges),
  );

  expect(pools).toHaveLength(spec.nodepool.length);
  for (const pool of spec.nodepool) {
    const { spec: wire, status } = pools.find(({ fullName }) => fullName.name === pool.name);
    const scales = !!pool.auto_scaling_config?.enable;
    expect([status.phase, wire.mode, wire.vmSize, wire.podSubnetId]).toEqual([
      'READY',
      pool.mode,
      pool.vm_size,
      pool.pod_subnet_id,
    ]);
    expect(scales ? wire.autoScaling.maxCount : (wire.count ?? 0)).toBe(
      scales ? pool.auto_scaling_config.max_count : pool.count,
    );
    expect(own(wire.nodeLabels)).toEqual({ ...pool.node_labels });
    expect(wire.upgradeConfig?.maxSurge).toBe(pool.upgrade_config?.max_surge);
  }
}

async function stage() {
  const scene = await emptyScene();
  const { slipway, vendor } = scene;
  const clear = async () => {
    await slipway.run('forget', NAME);
    for (const { id } of vendor.clusters()) vendor.removeCluster(id);
  };
  return { ...scene, clear };
}

test('any valid spec, sent and read back, plans nothing, and what is read back is a valid spec that does the same', async () => {
  const { slipway, apply, plan, held, clear, refused } = await stage();
  const property = fc.asyncProperty(specs, async (spec) => {
    await apply(spec);
    expectHeld(held(), spec);
    // An import has no earlier spec to go by, so here every field is compared with the vendor's.
    await slipway.run('forget', NAME);
    expect((await plan(spec, { import: held().id })).changes).toEqual([]);

    const differing = {
      kind: 'tanzu-aks',
      name: NAME,
      connection: 'sandbox-tanzu-aks',
      spec: { ...spec, proxy: 'other' },
    };
    expect((await slipway.import(differing, held().id)).status).toBe('succeeded');
    expect((await plan(specSchema.parse((await slipway.get(NAME)).spec))).type).toBe('none');
    expect(refused()).toEqual([]);
  });
  await fc.assert(property.afterEach(clear), { seed: 1, numRuns: 15 });
});

test('applying any spec over any other arrives there, and the simulator turns nothing down', async () => {
  const { apply, plan, held, clear, refused } = await stage();
  const property = fc.asyncProperty(
    specPairs,
    fc.constantFrom('1.29', '1.30'),
    async ([first, next], kubernetes_version) => {
      const second = { ...next, config: { ...next.config, kubernetes_version } };
      await apply(first);
      await apply(second, { replace: true });
      expectHeld(held(), second);
      expect((await plan(second)).type).toBe('none');
      expect(refused()).toEqual([]);
    },
  );
  await fc.assert(property.afterEach(clear), { seed: 1, numRuns: 15 });
});
