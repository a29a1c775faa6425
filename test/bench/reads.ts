/** Reading from a large fleet. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Database } from '../../infra/local/database.ts';
import { homeAt } from '../../infra/local/home.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { copyCluster, named } from '../support/copies.ts';
import { Harness } from '../support/harness.ts';
import { seeded } from '../support/random.ts';
import { millisecondsOf, percentile, type Figure } from './figures.ts';
import { withHome, withService } from './service.ts';

const ORIGINAL = { ...manifest({}, AWS), name: 'original' };
const NAMES = named('c', 10_000);

async function latencies(home: string) {
  await withService(home, 100, async ({ call }) => {
    await call('PUT', 'clusters/original', ORIGINAL);
    while ((await call('GET', 'clusters/original')).operation) await sleep(50);
  });
  const database = await Database.open(readTemplate().table, homeAt(home).table);
  await copyCluster(database, 'original', NAMES);
  await database.close({ isClean: true });

  return withService(home, 1, async ({ call }) => {
    const random = seeded(1);
    async function p99(pathOf, samples) {
      const times: number[] = [];
      for (let sample = 0; sample < samples * 1.2; sample += 1) {
        times.push(await millisecondsOf(() => call('GET', pathOf(NAMES[Math.floor(random() * 9000)]))));
      }
      // The first fifth warms the service up.
      return percentile(times.slice(-samples), 0.99);
    }
    return {
      one: await p99((name) => `clusters/${name}`, 1000),
      page: await p99((name) => `clusters?cursor=${name}`, 300),
    };
  });
}

async function itemsRead(stored: number) {
  const slipway = new Harness();
  await slipway.open({});
  await slipway.apply(ORIGINAL);
  await copyCluster(slipway.stack.database, 'original', NAMES.slice(0, stored));
  let items = 0;
  slipway.interceptAws = async (_service, _action, _input, call) => {
    const output: any = await call();
    items += output.ScannedCount ?? output.Responses?.slipway.length ?? 1;
    return output;
  };
  await slipway.get('c99');
  await slipway.call('GET', 'clusters');
  await slipway.close();
  return items;
}

export async function reads(): Promise<Figure[]> {
  const { one, page } = await withHome(latencies);
  const withHundred = await itemsRead(100);
  return [
    { measure: '10,000 stored: GET a cluster, p99', value: one, unit: 'ms', target: 15 },
    { measure: '10,000 stored: GET a page of 50, p99', value: page, unit: 'ms', target: 50 },
    {
      measure: '10,000 stored: items read for both (the target is that with 100)',
      value: await itemsRead(10_000),
      unit: '',
      target: withHundred,
    },
  ];
}
