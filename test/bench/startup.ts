/** Whole processes, against a bare `node -e 0`. Runs alternate, and the median of each counts. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTemplate } from '../../infra/local/template.ts';
import { PATHS } from '../../infra/paths.ts';
import { millisecondsOf, percentile, type Figure } from './figures.ts';
import { SLIPWAY, withHome, withService } from './service.ts';

const RUNS = 101;

async function timesBare(args: string[], env: NodeJS.ProcessEnv) {
  const [bare, ours]: number[][] = [[], []];
  for (let run = 0; run < RUNS; run += 1) {
    bare.push(await millisecondsOf(() => execFileSync(process.execPath, ['-e', '0'], { env: {} })));
    ours.push(await millisecondsOf(() => execFileSync(process.execPath, args, { env, stdio: 'ignore' })));
  }
  return percentile(ours, 0.5) / percentile(bare, 0.5);
}

/** What a step has loaded by the time that it calls a vendor: the entry point, and the kind's schemas and driver. */
function loadingStepWith(kind: string) {
  const folder = join(PATHS.functions, 'step');
  // The bundler breaks long lines, also inside a string.
  const textOf = (file) => readFileSync(join(folder, file), 'utf8').replaceAll(/\\?\n/g, '');
  const fromDefinition = readdirSync(folder)
    .map((file) => textOf(file).split(`name:"${kind}",title:`)[1])
    .find(Boolean);
  const parts = ['spec', 'connection', 'driver'].map((part) => {
    const file = new RegExp(`[,{]${part}:.*?import\\("(.+?)"\\)`).exec(fromDefinition ?? '')?.[1];
    if (!file) throw new Error(`The step bundle does not import the ${part} of ${kind}.`);
    return file;
  });
  const importOf = (file) => `import(${JSON.stringify(join(folder, file))})`;
  // A driver session loads the parts together.
  const script = `await ${importOf('index.mjs')}; await Promise.all([${parts.map(importOf).join()}]);`;
  return timesBare(['--input-type=module', '-e', script], {
    ...readTemplate().functions[0].environment,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'bench',
    AWS_SECRET_ACCESS_KEY: 'bench',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
    // Lambda runs a newer Node, on which the SDK prints no such warning.
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  });
}

export async function startup(): Promise<Figure[]> {
  const { get, ready } = await withHome((home) =>
    withService(home, 1, async ({ secondsToReady }) => ({
      ready: secondsToReady,
      get: await timesBare([SLIPWAY, 'get'], { SLIPWAY_HOME: home }),
    })),
  );
  return [
    {
      measure: 'Loading the step bundle with the Hopsworks driver',
      value: await loadingStepWith('hopsworks'),
      unit: '×',
      target: 5,
    },
    {
      measure: 'Loading the step bundle with the k0s driver and ssh2',
      value: await loadingStepWith('k0s'),
      unit: '×',
      target: 7,
    },
    { measure: '`slipway get`', value: get, unit: '×', target: 5 },
    { measure: '`slipway serve --sandbox`, until ready', value: ready, unit: 's', target: 3 },
  ];
}
