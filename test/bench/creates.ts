/** Many clusters created at once on one machine, each taking the sandbox five seconds. */
import { closeSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { homeAt } from '../../infra/local/home.ts';
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { named } from '../support/copies.ts';
import { millisecondsOf, percentile } from './figures.ts';
import { SLIPWAY, withHome, withService } from './service.ts';

/** A simulated create takes 15 seconds. */
const TIME_SCALE = 3;
const GIVE_UP_MS = 1_800_000;

/** Follows the service's event file, reading each line once. `read` returns the outcomes so far, by cluster. */
function followOutcomes(home: string) {
  const file = openSync(homeAt(home).eventsFile, 'a+');
  const outcomes = new Map<string, string>();
  let unfinishedLine = '';
  function read() {
    const lines = (unfinishedLine + readFileSync(file, 'utf8')).split('\n');
    unfinishedLine = lines.pop()!;
    for (const { type, cluster, status } of lines.map((line) => JSON.parse(line)))
      if (type === 'operation.finished') outcomes.set(cluster, status);
    return outcomes;
  }
  return { read, close: () => closeSync(file) };
}

export function createAtOnce(count: number, command = SLIPWAY) {
  async function measure(home, { call, megabytes }) {
    const outcomes = followOutcomes(home);
    const startedAt = performance.now();
    const put = (name) => call('PUT', `clusters/${name}`, { ...manifest({}, AWS), name });
    const [first, ...others] = named('c', count);
    await put(first);
    const accepted = pLimit(8).map(others, put);

    const [reads, memory]: number[][] = [[], []];
    while (outcomes.read().size < count && performance.now() - startedAt < GIVE_UP_MS) {
      memory.push(megabytes());
      for (let read = 0; read < 5; read += 1) {
        reads.push(await millisecondsOf(() => call('GET', `clusters/${first}`)));
        await sleep(50);
      }
    }
    const seconds = (performance.now() - startedAt) / 1000;
    await accepted;
    const succeeded = [...outcomes.read().values()].filter((status) => status === 'succeeded').length;
    outcomes.close();
    return {
      seconds,
      megabytes: Math.max(...memory),
      lost: count - succeeded,
      read: percentile(reads, 0.99),
    };
  }
  return withHome((home) => withService(home, TIME_SCALE, (service) => measure(home, service), command));
}
