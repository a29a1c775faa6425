import fc from 'fast-check';
import { expect, it } from 'vitest';
import { canonicalJson, isRecord } from '../../../shared/model/json.ts';
import { validSpec } from './arbitrary.ts';
import { manifest } from './fixtures.ts';
import { emptyScene, succeeded } from './scene.ts';

/** Without what means nothing to Spot: the order of lists, blocks that are empty, and the marker's value. */
function essence(value) {
  if (Array.isArray(value))
    return value.map((item) => canonicalJson(essence(item))).sort((a, b) => a.localeCompare(b));
  if (!isRecord(value)) return value;
  if (value.tagKey === 'slipway:marker') return value.tagKey;
  const members = Object.entries(value)
    .map(([key, member]) => [key, essence(member)])
    .filter(([, member]) => member !== undefined);
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

async function begin() {
  const scene = await emptyScene();
  const { slipway, vendor } = scene;
  return {
    ...scene,
    apply: async (spec) => succeeded(await slipway.apply({ ...manifest(), spec }, { replace: true })),
    plan: (spec, query?) => slipway.plan({ ...manifest(), spec }, query),
    /** A target that the manifest does not give depends on where the cluster has been. */
    state: (spec) => {
      const { capacity, ...settings } = scene.cluster().settings;
      const target = spec.desired_capacity === undefined ? undefined : capacity.target;
      // An autoscaler that has been cleared shows its defaults, and one that was never given does not show.
      const autoScaler = { isEnabled: true, isAutoConfig: true, ...settings.autoScaler };
      return essence({ ...settings, autoScaler, capacity: { ...capacity, target } });
    },
    refusedChanges: () => scene.newCalls().filter(({ call, rejected }) => rejected && call !== 'POST roll'),
    clear: async () => {
      for (const { id } of vendor.clusters()) vendor.removeCluster(id);
      await scene.run('forget');
    },
  };
}

it('any valid spec, sent and read back, plans nothing', async () => {
  const scene = await begin();
  await fc.assert(
    fc.asyncProperty(validSpec, async (spec) => {
      await scene.apply(spec);
      expect(await scene.plan(spec)).toMatchObject({ type: 'none', changes: [] });
      // An import has no driver state and no earlier spec to lean on.
      await scene.run('forget');
      expect((await scene.plan(spec, { import: scene.cluster().id })).changes).toEqual([]);
      scene.vendor.removeCluster(scene.cluster().id);
    }),
    { seed: 4, numRuns: 40, endOnFailure: true },
  );
});

it('the plan between any two valid specs arrives where creating the second does, with no change refused', async () => {
  const scene = await begin();
  await fc.assert(
    fc.asyncProperty(validSpec, validSpec, fc.boolean(), async (first, second, isStopped) => {
      await scene.apply(second);
      const created = scene.state(second);
      await scene.clear();

      await scene.apply(first);
      if (isStopped) await scene.run('stop');
      await scene.apply(second);
      expect((await scene.plan(second)).type).toBe('none');
      if (isStopped) await scene.run('start');
      expect(scene.state(second)).toEqual(created);
      // The simulator checks the whole cluster after each change. Only an empty cluster's roll may be refused.
      expect(scene.refusedChanges()).toEqual([]);
      await scene.clear();
    }),
    { seed: 4, numRuns: 30, endOnFailure: true },
  );
});
