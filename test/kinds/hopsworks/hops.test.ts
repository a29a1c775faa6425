import { expect, test } from 'vitest';
import { driver } from '../../../shared/kinds/hopsworks/driver.ts';
import { poll } from '../poll.ts';
import { AWS, manifest } from './fixtures.ts';
import { sceneWith } from './scene.ts';

async function opened() {
  const scene = await sceneWith({ version: '3.7.0' });
  const polled = (version: string, via?: string[], more = {}) =>
    poll(scene.slipway, driver, { ...manifest({ version, ...more }), lifecycle: { upgrade: { via } } });
  const hops = async (...wanted: Parameters<typeof polled>) => (await polled(...wanted)).hops();
  return { ...scene, polled, hops };
}

test.each([
  ['3.7.0', ['3.8.0'], []],
  ['3.4.3', undefined, []],
  ['3.8.0', undefined, []],
  ['3.9.1', undefined, ['3.8.0', '3.9.0']],
  ['3.9.1', ['3.2.0', '3.7.0', '3.9.0_b2', '3.10.0'], ['3.8.0', '3.9.0_b2']],
])('from 3.7.0 to %s via %j, the hops are %j', async (version, via, expected) => {
  expect(await (await opened()).hops(version, via)).toEqual(expected);
});

test.each([
  ['4.0.0', undefined, 'does not offer version 4.0.0'],
  ['3.9.1', ['3.8.5'], 'does not offer version 3.8.5'],
  ['3.9.1', ['3.9.0', '3.8.0'], 'rising order'],
])('%s via %j is refused', async (version, via, message) => {
  await expect((await opened()).hops(version, via)).rejects.toThrow(message);
});

test('a cluster that is replaced has no hops', async () => {
  const aws_attributes = { ...AWS.aws_attributes, bucket: { name: 'another-bucket' } };
  expect(await (await opened()).hops('3.9.1', undefined, { aws_attributes })).toEqual([]);
});

test('the shortest chain is taken, and each release on it has to be offered where the cluster is', async () => {
  const { polled } = await opened();
  const { input, hops } = await polled('3.9.1');
  const { facts } = input.observed;
  const shortcut: any = { version: '3.9.0_direct', upgradableFromVersion: '3.7.0' };
  facts.versions.push(shortcut);
  expect(hops()).toEqual(['3.9.0_direct']);
  shortcut.regions = { ubuntu: ['eu-north-1'] };
  expect(hops).toThrow('only in eu-north-1');
  facts.versions = facts.versions.filter(({ version }) => !version.startsWith('3.9.0'));
  expect(hops).toThrow('no upgrade from 3.7.0 that leads to 3.9.1');
});

test('an unfinished upgrade is the first hop', async () => {
  const { vendor, attempt, hops } = await opened();
  vendor.faults.arm({ type: 'fail-upgrade' });
  vendor.faults.arm({ type: 'fail-rollback' });
  expect((await attempt({ version: '3.8.0' })).status).toBe('needs-attention');
  expect(await hops('3.9.1')).toEqual(['3.8.0', '3.9.0']);
  expect([await hops('3.8.0'), await hops('3.7.0')]).toEqual([[], []]);
});
