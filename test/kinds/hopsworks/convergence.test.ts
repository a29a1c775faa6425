import fc from 'fast-check';
import { expect, test } from 'vitest';
import { autoscale, manifest } from './fixtures.ts';
import { emptyScene } from './scene.ts';

const instanceType = fc.constantFrom('m5.xlarge', 'r5.xlarge');
const node = fc.record({ instance_type: instanceType });
const group = fc.record({
  instance_type: instanceType,
  count: fc.nat(3),
  spot_config: fc.constantFrom(undefined, { max_price_percent: 60 }),
});
const specs = fc
  .tuple(
    fc.record({
      head: node,
      rondb: fc.record({ single_node: node }),
      open_ports: fc.record({ ssh: fc.boolean() }),
      update_state: fc.constantFrom('start', 'start', 'stop'),
    }),
    fc.oneof(
      fc.record({ workers: fc.array(group, { maxLength: 3 }) }),
      fc.record({ autoscale: fc.nat(2).map((min_workers) => autoscale({ min_workers })) }),
    ),
  )
  .map(([settings, capacity]): any => ({ ...settings, ...capacity, backup_retention_period: 7 }));

/** A line for each worker, so that groups can be compared however they are split. */
function census(groups: [type: string, isSpot: unknown, count: number][]) {
  return groups.flatMap(([type, isSpot, count]) => Array<string>(count).fill(`${type} ${!!isSpot}`)).sort();
}

test('applying any spec over any other arrives there, and no call is turned down', async () => {
  const { slipway, vendor } = await emptyScene();
  let runs = 0;

  const property = fc.asyncProperty(
    specs,
    specs,
    fc.constantFrom('3.7.0', '3.8.0'),
    async (first, second, version) => {
      const name = `cluster-${++runs}`;
      const applies = [{ ...first, update_state: 'none' }, first, { ...second, version }];
      for (const spec of applies) {
        const { status, error } = await slipway.apply({ ...manifest(spec), name });
        expect({ status, error }).toEqual({ status: 'succeeded' });
      }
      const cluster = vendor.clusters().find((candidate) => candidate.name === name)!;
      expect(cluster).toMatchObject({
        version,
        state: second.update_state === 'stop' ? 'stopped' : 'running',
        head: { instanceType: second.head.instance_type },
        ronDB: { ndbd: { instanceType: second.rondb.single_node.instance_type } },
        ports: second.open_ports,
      });

      await slipway.run('start', name);
      const { workers, autoscale: autoscaled } = vendor.clusters().find(({ id }) => id === cluster.id)!;
      const minimum = second.autoscale?.non_gpu_workers.min_workers;
      const wanted = second.workers ?? [{ instance_type: 'm5.xlarge', count: minimum }];
      expect(autoscaled?.nonGpu.minWorkers).toBe(minimum);
      expect(census(workers.map((each) => [each.instanceType, each.spotInfo, each.count]))).toEqual(
        census(wanted.map((each) => [each.instance_type, each.spot_config, each.count])),
      );
      expect(vendor.calls.filter(({ rejected }) => rejected)).toEqual([]);
    },
  );

  await fc.assert(property, { seed: 1, numRuns: 20 });
});
