/** Many clusters created at once on one machine, each taking the sandbox five seconds. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { homeAt } from '../../infra/local/home.ts';
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { millisecondsOf, percentile, type Figure } from './figures.ts';
import { withHome, withService } from './service.ts';

/** A simulated create takes 15 seconds. */
const TIME_SCALE = 3;
const GIVE_UP_MS = 600_000;

function createAtOnce(count: number) {
  return withHome((home) =>
    withService(home, TIME_SCALE, async ({ call, megabytes }) => {
      const startedAt = performance.now();
      const put = (name) => call('PUT', `clusters/${name}`, { ...manifest({}, AWS), name });
      await put('c0');
      const accepted = pLimit(8).map(
        Array.from({ length: count - 1 }, (_, index) => `c${index + 1}`),
        put,
      );

      const outcomes = () =>
        readFileSync(homeAt(home).eventsFile, { encoding: 'utf8', flag: 'a+' })
          .split('\n')
          .filter((line) => line.includes('"operation.finished"') && line.endsWith('}'))
          .map((line) => JSON.parse(line));
      const [reads, memory]: number[][] = [[], []];
      while (
        new Set(outcomes().map(({ cluster }) => cluster)).size < count &&
        performance.now() - startedAt < GIVE_UP_MS
      ) {
        memory.push(megabytes());
        for (let read = 0; read < 5; read += 1) {
          reads.push(await millisecondsOf(() => call('GET', 'clusters/c0')));
          await sleep(50);
        }
      }
      const seconds = (performance.now() - startedAt) / 1000;
      await accepted;
      const made = new Set(
        outcomes().flatMap(({ cluster, status }) => (status === 'succeeded' ? [cluster] : [])),
      );
      return {
        seconds,
        megabytes: Math.max(...memory),
        lost: count - made.size,
        read: percentile(reads, 0.99),
      };
    }),
  );
}

export async function load(): Promise<Figure[]> {
  const hundred = await createAtOnce(100);
  const thousand = await createAtOnce(1000);
  return [
    { measure: '1,000 creates at once: time', value: thousand.seconds, unit: 's', target: 60 },
    { measure: '1,000 creates at once: peak memory', value: thousand.megabytes, unit: 'MB', target: 450 },
    { measure: '1,000 creates at once: lost', value: thousand.lost, unit: '', target: 0 },
    {
      measure: '1,000 creates at once: against 100',
      value: thousand.seconds / hundred.seconds,
      unit: '×',
      target: 7,
    },
    { measure: '1,000 creates at once: GET p99 meanwhile', value: thousand.read, unit: 'ms', target: 200 },
  ];
}
