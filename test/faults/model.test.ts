/** Seeded sequences of requests, outside edits and lost executions, against a model of a few lines. */
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { startToy, toy } from '../engine/toy.ts';

const BROKEN = 3;
const spec = fc.record({
  version: fc.integer({ min: 1, max: BROKEN }),
  nodes: fc.integer({ min: 1, max: 3 }),
});
/** What happens to an operation, and before which of its steps. */
const mishap = fc.option(fc.record({ what: fc.constantFrom('cancel', 'restart'), before: fc.nat(12) }), {
  freq: 2,
});
const command = fc.oneof(
  { weight: 4, arbitrary: fc.record({ do: fc.constant('apply'), spec, mishap }) },
  { weight: 3, arbitrary: fc.record({ do: fc.constantFrom('retry', 'retry', 'delete'), mishap }) },
  {
    weight: 2,
    arbitrary: fc.record({ do: fc.constantFrom('edit outside', 'upgrade outside', 'delete outside') }),
  },
);

it('any sequence leaves a true status, no lock, and nothing at the vendor that Slipway does not list', async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(
    fc.array(command, { minLength: 4, maxLength: 10 }),
    async (commands: any[]) => {
      const { slipway, world } = await startToy();
      world.busySeconds = 3;
      /** The last request: a spec, or null for a delete. */
      let wanted;

      for (const step of commands) {
        if (step.do === 'edit outside' && world.cluster) world.cluster.nodes += 1;
        if (step.do === 'upgrade outside' && world.cluster?.version === 1) world.cluster.version = 2;
        if (step.do === 'delete outside') world.cluster = undefined;
        if (step.do.endsWith('outside')) continue;

        const before = structuredClone(world.cluster);
        const stored = (await slipway.request('GET', '/v1/clusters/one')).body.spec;
        world.brokenVersion = before && before.version !== BROKEN ? BROKEN : 0;
        arrange(slipway, step.mishap);
        const asked =
          step.do === 'apply' ? slipway.apply(toy(step.spec), { retry: true }) : slipway.run(step.do, 'one');
        const operation = await asked.catch((error) => {
          expect(['not-found', 'refused']).toContain(error.code);
        });
        if (!operation) {
          expect(world.cluster).toEqual(before);
          continue;
        }
        if (step.do !== 'retry') wanted = step.spec ?? null;
        const { status, body: cluster } = await slipway.request('GET', '/v1/clusters/one');
        seen.add(operation.status);

        expect(cluster.operation).toBeUndefined();
        if (world.cluster) expect(status).toBe(200);
        if (operation.status === 'succeeded' && wanted)
          expect([world.cluster, cluster.spec]).toMatchObject([wanted, wanted]);
        else if (operation.status === 'succeeded') expect([world.cluster, status]).toEqual([undefined, 404]);
        else if (operation.status === 'rolled-back')
          expect([world.cluster.version, cluster.spec]).toEqual([before.version, stored]);
        else expect([operation.status, step.mishap?.what], operation.error).toEqual(['cancelled', 'cancel']);
      }
      await slipway.close();
    },
  );
  await fc.assert(property, { seed: 20_300_107, numRuns: 40 });
  expect([...seen].sort()).toEqual(['cancelled', 'rolled-back', 'succeeded']);
});

function arrange(slipway, mishap) {
  let steps = 0;
  let crashesLeft = 0;
  slipway.intercept = async (name, _event, invoke) => {
    if (name === 'step' && steps++ === mishap?.before) {
      if (mishap.what === 'cancel') await slipway.request('POST', '/v1/clusters/one/cancel');
      // More than a Task retries, so the execution is lost.
      else crashesLeft = 7;
    }
    if (name === 'step' && crashesLeft-- > 0) throw new Error('The service went down.');
    return invoke();
  };
}
