/** The items that one month's audit reads, with one month stored and with ten. */
import { cluster, DAY } from '../fleet/scene.ts';
import { Harness } from '../support/harness.ts';
import type { Figure } from './figures.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e'];
const DAYS_OF_CHANGE = 24;

/** Each month has the same work: every cluster is relabelled, and a secret is set, on each of 24 days. */
async function readsWith(months: number) {
  const slipway = new Harness();
  await slipway.open({});
  for (const name of NAMES) await slipway.apply(cluster(name));
  const startOf = (month: number) => Date.UTC(2030, 1 + month, 1);
  for (let month = 0; month < months; month += 1) {
    for (let day = 0; day < DAYS_OF_CHANGE; day += 1) {
      slipway.pass((startOf(month) + day * DAY - slipway.clock.now()) / 1000 + 3600);
      for (const name of NAMES) await slipway.apply(cluster(name, {}, {}, { day: `${month}-${day}` }));
      await slipway.call('POST', 'connections/sandbox-hopsworks/secrets', {
        name: 'TOKEN',
        value: `token-${day}`,
      });
    }
  }
  // The first audit of all looks for operations of earlier releases, once.
  await slipway.call('GET', 'audit', undefined, { limit: 1, until: '2030-01-01' });

  const month = Math.floor(months / 2);
  const [since, until] = [month, month + 1].map((each) => new Date(startOf(each)).toISOString());
  let [items, entries] = [0, 0];
  slipway.interceptAws = async (_service, _action, _input, call) => {
    const output: any = await call();
    items += output.ScannedCount ?? output.Responses?.slipway.length ?? 1;
    return output;
  };
  for (let query: object | undefined = {}; query;) {
    const page = await slipway.call<any>('GET', 'audit', undefined, { since, until, limit: 100, ...query });
    entries += page.items.length;
    query = page.next && { cursor: page.next };
  }
  await slipway.close();
  if (entries !== DAYS_OF_CHANGE * (NAMES.length + 1)) throw new Error(`The month has ${entries} entries.`);
  return { items, entries };
}

export async function audit(): Promise<Figure[]> {
  const [one, ten] = [await readsWith(1), await readsWith(10)];
  return [
    {
      measure: `A month's audit of ${one.entries} entries: items read, one month stored`,
      value: one.items,
      unit: '',
    },
    { measure: '… ten months stored', value: ten.items, unit: '', target: one.items },
  ];
}
