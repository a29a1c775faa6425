import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { patched } from '../../shared/engine/rollouts/patch.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { parseManifest } from '../../shared/model/manifest.ts';
import { apps, manifest as aks, system } from '../kinds/tanzu-aks/fixtures.ts';
import { startHarness } from '../support/harness.ts';
import { cluster, startFleet } from './scene.ts';

const specAfter = async (manifest, set): Promise<any> =>
  (await patched(await parseManifest(manifest, KINDS), { set }, KINDS)).spec;
const countsOf = (items) => items.map(({ count }) => count);
const withWorkers = (...workers) => cluster('a', {}, { workers });

async function roll(slipway, change) {
  const { id } = await slipway.call('POST', 'rollouts', { selector: '!none', soak: '1m', ...change });
  await slipway.idle();
  expect(await slipway.call('GET', `rollouts/${id}`)).toMatchObject({ status: 'succeeded', failed: 0 });
  return id;
}

/** All that a plan says, whether or not it can be made. */
const wordsOf = (slipway, manifest) =>
  slipway.plan(manifest).then(
    ({ notes, refusal = '' }) => [...notes, refusal].join('\n'),
    ({ message }) => message,
  );

describe('a path', () => {
  it.each(['spec.nodepool.apps.count', 'spec.nodepool[name=apps].count', 'spec.nodepool[mode=USER].count'])(
    '%s finds the pool wherever it is in the list',
    async (path) => {
      expect(countsOf((await specAfter(aks(), { [path]: '7' })).nodepool)).toEqual([2, 7]);
      const reversed = aks({ nodepool: [apps, system] });
      expect(countsOf((await specAfter(reversed, { [path]: '7' })).nodepool)).toEqual([7, 2]);
    },
  );

  it('finds an item by the name that it had before the change', async () => {
    const set = { 'spec.nodepool.apps.name': 'web', 'spec.nodepool.apps.count': 7 };
    expect((await specAfter(aks(), set)).nodepool[1]).toMatchObject({ name: 'web', count: 7 });
  });

  it.each([
    [
      aks(),
      { 'spec.nodepool.app.count': 1 },
      'spec.nodepool: has no item whose name is "app"; did you mean "apps"?',
    ],
    [aks(), { 'spec.config[name=a].b': 1 }, 'spec.config: is not a list'],
    [
      aks({ nodepool: [system, { ...apps, count: 2 }] }),
      { 'spec.nodepool[count=2].count': 1 },
      'more than one',
    ],
    [
      aks(),
      { 'spec.nodepool.apps.count': 1, 'spec.nodepool[1].count': 2 },
      'overlaps spec.nodepool[1].count',
    ],
    [aks(), { 'spec.nodepool': [apps, system], 'spec.nodepool.apps.count': 1 }, 'overlaps spec.nodepool'],
    [cluster('a'), { 'spec.workers.big.count': 1 }, 'none has a name, so choose one with [FIELD=VALUE]'],
  ])('is refused rather than guessed: %#', async (manifest, set, message) => {
    await expect(specAfter(manifest, set)).rejects.toThrow(message);
  });
});

describe('the plan of an older file', () => {
  it.each(KINDS.map(({ name }) => name))('of kind %s says which version to write', async (kind) => {
    const slipway = await startHarness({ simulate: [kind] });
    const [file, upgraded] = ['2-change', '3-upgrade'].map((name) =>
      parse(readFileSync(new URL(`../../examples/${kind}/${name}.yaml`, import.meta.url), 'utf8')),
    );
    const path = KINDS.find(({ name }) => name === kind)!.versionPath ?? 'version';
    const version = path.split('.').reduce((value, key) => value[key], upgraded.spec);
    expect((await slipway.apply(file)).status).toBe('succeeded');
    const id = await roll(slipway, { set: { [`spec.${path}`]: version } });

    const words = await wordsOf(slipway, file);
    expect(words.split('\n')[0]).toBe(
      `This manifest is older than rollout ${id}, and asks to undo what that changed. ` +
        `Update the file: set spec.${path} to "${version}".`,
    );
    expect(words).not.toContain('slipway rollback');
  });

  it('names a pool as the rollout did, and is silent about an edit of the same field', async () => {
    const slipway = await startHarness({ simulate: ['tanzu-aks'] });
    await slipway.apply(aks());
    await roll(slipway, { set: { 'spec.nodepool.apps.count': '5' } });
    await roll(slipway, { set: { 'spec.nodepool.apps.count': '6', 'spec.meta.description': 'Shop' } });
    const withCount = (count) =>
      aks({ nodepool: [{ ...apps, count }, system], meta: { description: 'Shop' } });

    const words = await wordsOf(slipway, aks());
    expect(words).toContain('spec.nodepool.apps.count to 6');
    expect(words).toContain('spec.meta.description to "Shop"');
    expect(await wordsOf(slipway, withCount(5))).toContain('set spec.nodepool.apps.count to 6.');
    for (const edited of [
      withCount(6),
      withCount(9),
      aks({ nodepool: [system], meta: { description: 'Shop' } }),
    ])
      expect(await wordsOf(slipway, edited)).not.toContain('older than');
  });

  it('sees past other operations, and lets the file be applied all the same', async () => {
    const sized = (count) => withWorkers({ instance_type: 'm5.xlarge', count });
    const { slipway } = await startFleet(sized(2));
    await roll(slipway, { set: { 'spec.workers[instance_type=m5.xlarge].count': '4' } });
    for (let day = 0; day < 11; day += 1) for (const verb of ['stop', 'start']) await slipway.run(verb, 'a');
    expect(await wordsOf(slipway, sized(2))).toContain(
      'set spec.workers[instance_type=m5.xlarge].count to 4.',
    );

    expect((await slipway.apply(sized(2))).status).toBe('succeeded');
    await slipway.apply(sized(4));
    expect(await wordsOf(slipway, sized(2))).not.toContain('older than');
  });

  it('advises after an upgrade action too, but not a file that leaves the version to Slipway', async () => {
    const { slipway } = await startFleet(
      withWorkers(),
      cluster('b', {}, { workers: [], version: undefined }),
    );
    for (const name of ['a', 'b'])
      await slipway.execute('upgrade', { action: 'upgrade', name, version: '3.8.0' });
    const [{ id }] = await slipway.history('a');
    await slipway.execute('update', { action: 'apply', name: 'a' });
    expect((await slipway.apply(withWorkers())).error).toContain(`older than operation ${id},`);
    expect((await slipway.get('b')).version).toBe('3.8.0');
    expect(await wordsOf(slipway, cluster('b', {}, { workers: [], version: undefined }))).toBe('');
  });
});

it('advice after a `--set` by position names the pool, as the file may have it elsewhere', async () => {
  const slipway = await startHarness({ simulate: ['tanzu-aks'] });
  await slipway.apply(aks());
  await roll(slipway, { set: { 'spec.nodepool[1].count': '9' } });
  expect(await wordsOf(slipway, aks({ nodepool: [apps, system] }))).toContain(
    'set spec.nodepool.apps.count to 9',
  );
});

it('a rollout whose manifest someone has applied meanwhile succeeds', async () => {
  const { slipway } = await startFleet(cluster('a'));
  const upgraded = cluster('a', {}, { version: '3.8.0' });
  let other;
  slipway.once(
    (event: any) => event.stage === 'wave',
    async () => (other = await slipway.submit(upgraded)),
  );
  await roll(slipway, { manifests: [upgraded] });
  expect((await slipway.finished(other)).status).toBe('succeeded');
});
