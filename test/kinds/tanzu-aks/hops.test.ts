import { expect, test } from 'vitest';
import { driver } from '../../../shared/kinds/tanzu-aks/driver.ts';
import { plan } from '../../../shared/kinds/tanzu-aks/planning/plan.ts';
import { specSchema } from '../../../shared/kinds/tanzu-aks/spec/spec.ts';
import { poll } from '../poll.ts';
import { apps, manifest, onVersion, specWith, system } from './fixtures.ts';
import { sceneWith } from './scene.ts';

const onImage = (node_image_version) => ({ nodepool: [system, { ...apps, node_image_version }] });

async function opened() {
  const scene = await sceneWith();
  const hops = async (version: string, via?: string[], config = {}) => {
    const wanted = manifest({ ...onVersion(version, config), lifecycle: { upgrade: { via } } });
    return (await poll(scene.slipway, driver, wanted)).hops();
  };
  return { ...scene, hops };
}

test.each([
  ['1.29', ['anything'], []],
  ['1.28', undefined, []],
  ['1.30.4', undefined, []],
  ['1.32', undefined, ['1.30', '1.31']],
  ['1.32', ['1.28', '1.29', '1.29.3', '1.31.2', '1.32.1', '1.33'], ['1.30', '1.31.2']],
  ['1.31.2', ['1.31'], ['1.30']],
  ['1.31.2', ['1.29.12', '1.31.1'], ['1.29.12', '1.30', '1.31.1']],
])('from 1.29.11 to %s via %j, the hops are %j', async (version, via, expected) => {
  expect(await (await opened()).hops(version, via)).toEqual(expected);
});

test.each([
  ['1.32', ['1.31', '1.30'], 'rising order'],
  ['1.32', ['1.30', '1.30.2'], 'rising order'],
  ['1.32', ['v1.30'], 'via[0] must be a Kubernetes version'],
  ['2.0', undefined, 'too far'],
])('%s via %j is refused', async (version, via, message) => {
  await expect((await opened()).hops(version, via)).rejects.toThrow(message);
});

test('a cluster that is replaced has no hops', async () => {
  expect(await (await opened()).hops('1.32', undefined, { location: 'northeurope' })).toEqual([]);
});

test.each([
  ['1.29', ['config.location']],
  ['1.29.11', ['config.location']],
  ['1.32', ['config.kubernetes_version', 'config.location']],
])('replacing a cluster on 1.29.11 by one on %s changes %j', async (version, paths) => {
  const { slipway } = await sceneWith();
  const polled = await poll(slipway, driver, manifest(onVersion(version, { location: 'northeurope' })));
  const { changes } = plan(polled.input);
  expect(changes.map(({ path }) => path).sort()).toEqual(paths);
});

test('a failed upgrade that shows its version is the first hop, until it is finished', async () => {
  const { vendor, held, attempt, apply, hops } = await opened();
  vendor.jamUpgrades(held().id, 2);
  expect((await attempt(onVersion('1.30'))).status).toBe('needs-attention');
  expect(await hops('1.32')).toEqual(['1.30', '1.31']);
  expect(await hops('1.30')).toEqual([]);
  await apply(onVersion('1.30'), { retry: true });
  expect(await hops('1.32')).toEqual(['1.31']);
});

test("a hop has the manifest's other changes, and keeps the node images", () => {
  const previous = specSchema.parse(specWith(onImage('old')));
  const desired = specSchema.parse(specWith({ ...onVersion('1.32'), ...onImage('new'), proxy: 'corporate' }));
  expect(driver.upgrade!.specAt!(previous, desired, '1.30')).toEqual(
    specSchema.parse(specWith({ ...onVersion('1.30'), ...onImage('old'), proxy: 'corporate' })),
  );
});

test('the version and each image are gated', async () => {
  const { slipway } = await opened();
  const { input } = await poll(slipway, driver, manifest({ ...onVersion('1.30'), ...onImage('new') }));
  const gated = driver.plan.apply(input).steps.filter((step) => step.gated);
  expect(gated.map(({ action }) => action)).toEqual(['upgrade', 'set-image']);
});
