import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { Clock } from '../../shared/sdk/core.ts';
import { durably, Faults, Records, TimelineStore } from '../../shared/sdk/simulator/index.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const schema = z.object({ id: z.string(), name: z.string(), size: z.number() });
const web = { id: 'c-1', name: 'web', size: 1 };

function open(folder?: string) {
  let now = 1000;
  const faults = new Faults();
  const store = new TimelineStore({ clock: new Clock(1, () => now), faults, folder }, schema);
  return { store, faults, wait: (seconds) => (now += seconds * 1000) };
}

it('shows a cluster as it was while reads are stale, even after a restart', async () => {
  const folder = temporaryFolder();
  const first = open(folder);
  first.store.set(web);
  first.faults.arm({ type: 'stale-reads', seconds: 10 });
  await durably(() => first.store.run(web, [[0, { size: 2 }]]));

  const { store, wait } = open(folder);
  expect([store.actual('c-1')?.size, store.visible('c-1'), store.listed()]).toEqual([2, web, [web]]);
  wait(10);
  expect(store.visible('c-1')?.size).toBe(2);
});

it('leaves only a new cluster out of a lagging list, through later changes too', () => {
  const { store, faults, wait } = open();
  const old = { ...web, id: 'c-0' };
  store.set(old);
  faults.arm({ type: 'lagging-list', seconds: 10 });
  store.run(old, []);
  store.run(web, []);
  store.run(web, []);
  expect([store.listed(), store.visible('c-1')]).toEqual([[old], web]);
  wait(10);
  expect(store.listed()).toEqual([old, web]);
});

it('spends a false not-found only on a cluster that exists', () => {
  const { store, faults } = open();
  store.set(web);
  faults.arm({ type: 'false-not-found' });
  expect(['c-9', 'c-1', 'c-1'].map((id) => store.denies(id))).toEqual([false, true, false]);
});

it('reads the stale view that an earlier release stored under another name', () => {
  const folder = temporaryFolder();
  const timeline = [{ from: 0, value: { ...web, size: 2 } }];
  const record = { id: 'c-1', timeline, listedFrom: 0, stale: { until: 5000, cluster: web } };
  writeFileSync(join(folder, 'c-1.json'), JSON.stringify(record));
  expect(open(folder).store.visible('c-1')).toEqual(web);
});

it('finds records by their present key, without reading the others', () => {
  let reads = 0;
  const records = new Records(schema, undefined, ({ name }) => {
    reads += 1;
    return [name];
  });
  for (let index = 0; index < 10_000; index++) records.save({ ...web, id: `c-${index}`, name: `n-${index}` });
  records.save({ ...web, id: 'c-7', name: 'n-8' });
  records.remove('c-9');

  const found = ['n-7', 'n-8', 'n-9'].map((name) => records.withKey(name).map(({ id }) => id));
  expect(found).toEqual([[], ['c-8', 'c-7'], []]);
  expect(reads).toBeLessThan(10_010);
});
