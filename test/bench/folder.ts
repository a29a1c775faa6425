/** Planning a folder of existing clusters over shared bases. Ten times the clusters may cost little more than ten times as much. */
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { homeAt } from '../../infra/local/home.ts';
import { listen } from '../../infra/local/server.ts';
import { slipway as command } from '../cli/process.ts';
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { named } from '../support/copies.ts';
import { Harness } from '../support/harness.ts';
import { millisecondsOf, percentile, type Figure } from './figures.ts';
import { withHome, withService } from './service.ts';

const [FEW, MANY] = [60, 600];
const ENVIRONMENTS = ['dev', 'staging', 'prod'];
const RUNS = 3;

/** Each manifest extends its environment's base, and those extend one more. Returns the folder. */
function writeFleet(home: string, count: number) {
  const root = join(home, 'fleet');
  function write(path, document) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), stringify(document));
  }
  write('base/all.yaml', { ...manifest({}, AWS), name: undefined });
  for (const env of ENVIRONMENTS) write(`base/${env}.yaml`, { extends: 'all.yaml', labels: { env } });
  for (const [index, name] of named('c', count).entries()) {
    const env = ENVIRONMENTS[index % ENVIRONMENTS.length];
    write(`${env}/${name}.yaml`, { extends: `../base/${env}.yaml`, name });
  }
  return root;
}

async function run(home: string, ...args: string[]) {
  const { code, stderr, json } = await command(home, [...args, '-o', 'json']);
  if (code !== 0) throw new Error(`${args[0]} exited with ${code}: ${stderr.slice(-1000)}`);
  return json();
}

async function plan(home: string, fleet: string, count: number) {
  const plans = await run(home, 'plan', '-R', '-f', fleet, '--list-missing');
  if (plans.length !== count || plans.some(({ type, digest }) => type !== 'none' || !digest))
    throw new Error(`The ${count} clusters were not all planned as unchanged.`);
}

/** Against `slipway serve`, which holds just these clusters. */
function secondsToPlan(count: number) {
  return withHome(async (home) => {
    const fleet = writeFleet(home, count);
    await withService(home, 30, async ({ call }) => {
      const started = await run(home, 'apply', '-R', '-f', fleet, '--yes', '--no-wait');
      for (const { id } of started)
        while (!(await call('GET', `operations/${id}`)).finishedAt) await sleep(200);
    });
    // At the real pace, so that no scheduled check runs meanwhile.
    return withService(home, 1, async () => {
      const times: number[] = [];
      while (times.length < RUNS) times.push(await millisecondsOf(() => plan(home, fleet, count)));
      return percentile(times, 0.5) / 1000;
    });
  });
}

/** The same command, against the same handlers in this process, where their calls can be counted. */
function callsToPlan(count: number) {
  return withHome(async (home) => {
    const fleet = writeFleet(home, count);
    const slipway = new Harness();
    await slipway.open({});
    const counts = { table: 0, items: 0, vendor: 0 };
    const token = 'bench';
    const server = await listen({
      port: 0,
      token,
      files: slipway.files,
      started: Promise.resolve(),
      async handle(request) {
        const response = await slipway.stack.request({ ...request, caller: 'bench' });
        // A poll that comes too early reads one item. How many do depends on the machine's load, not on the fleet.
        if (request.target.startsWith('/v1/plans/') && JSON.parse(response.body).status === 'pending') {
          counts.table -= 1;
          counts.items -= 1;
        }
        return response;
      },
    });
    try {
      writeFileSync(homeAt(home).tokenFile, token);
      writeFileSync(homeAt(home).addressFile, JSON.stringify({ url: server.url, pid: process.pid }));
      for (const each of await run(home, 'render', '-R', '-f', fleet)) await slipway.apply(each);

      slipway.interceptAws = async (service, _action, _input, call) => {
        const output: any = await call();
        if (service === 'dynamodb') {
          counts.table += 1;
          counts.items += output.ScannedCount ?? output.Responses?.slipway.length ?? 1;
        }
        return output;
      };
      // The simulator keeps only its latest calls, so they are counted as they arrive.
      const vendorPort = Number(new URL(String(slipway.simulator('hopsworks').connection.endpoint)).port);
      const onRequest = ({ socket }: any) => {
        if (socket.localPort === vendorPort) counts.vendor += 1;
      };
      subscribe('http.server.request.start', onRequest);
      await plan(home, fleet, count).finally(() => unsubscribe('http.server.request.start', onRequest));
      if (counts.vendor < count) throw new Error("The vendor's calls were not counted.");
      return counts;
    } finally {
      await server.close();
      await slipway.close();
    }
  });
}

export async function folder(): Promise<Figure[]> {
  const few = { ...(await callsToPlan(FEW)), time: await secondsToPlan(FEW) };
  const many = { ...(await callsToPlan(MANY)), time: await secondsToPlan(MANY) };
  const measures = [
    ['time', 'time', 's'],
    ['table', 'table calls', ''],
    ['items', 'items read or written', ''],
    ['vendor', 'vendor calls', ''],
  ] as const;
  return measures.flatMap(([key, what, unit]) => [
    { measure: `Planning a folder of ${FEW}: ${what}`, value: few[key], unit },
    { measure: `Planning a folder of ${MANY}: ${what}`, value: many[key], unit },
    {
      measure: `Planning a folder of ${MANY}: ${what}, against ${FEW}`,
      value: many[key] / few[key],
      unit: '×',
      target: 11,
    },
  ]);
}
