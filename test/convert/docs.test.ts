import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { PATHS } from '../../infra/paths.ts';
import { SIMULATORS } from '../support/simulators.ts';
import { Clock } from '../../shared/model/clock.ts';
import { scratchFolder } from '../cli/files.ts';
import { serve } from '../cli/process.ts';
import { hopsworksSpec, hopsworksState } from './fixtures/hopsworks.ts';
import { K0SCTL, k0sSpec } from './fixtures/k0s.ts';
import { stateOf } from './fixtures/state.ts';

const TIME_SCALE = 50;
const folder = scratchFolder();
const home = folder.path('home');
const read = (name: string) => readFileSync(folder.path(name), 'utf8');

function blocksIn(page: string, language: string) {
  const text = readFileSync(join(PATHS.root, 'docs', page), 'utf8').replaceAll('\r\n', '\n');
  return [...text.matchAll(/^```(\w+)\n([^]*?)^```/gm)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}

/** Runs a script in the scratch folder, and rejects at the first command that fails. */
function shell(script: string) {
  const PATH = [folder.path('bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(':');
  const env = {
    PATH,
    SLIPWAY_HOME: home,
    HOME: home,
    BIN: join(PATHS.root, 'cli/bin/slipway.js'),
    NUMBER: '1',
  };
  return promisify(execFile)('sh', ['-ec', script], { cwd: folder.path('.'), env });
}

let service: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => {
  const programs = {
    slipway: 'exec node "$BIN" "$@"',
    npx: 'exec "$@"',
    terraform: '[ "$*" = "state pull" ] && cat remote-state',
    gh: 'cat > comment',
  };
  for (const [name, script] of Object.entries(programs))
    chmodSync(folder.write(`bin/${name}`, `#!/bin/sh\n${script}\n`), 0o755);
  service = await serve(home, TIME_SCALE);
});
afterAll(() => service.stop());

test('the commands of "Coming from Terraform or k0sctl" work', async () => {
  const clock = new Clock(TIME_SCALE);
  const [hopsworks, k0s] = await Promise.all([SIMULATORS.hopsworks({ clock }), SIMULATORS.k0s({ clock })]);
  for (const vendor of [hopsworks, k0s]) onTestFinished(() => vendor.close());
  folder.write('connection.yaml', JSON.stringify(hopsworks.connection));
  folder.write('edge-connection.yaml', JSON.stringify(k0s.connection));
  folder.write('motd', 'Welcome');
  const [controller, worker] = k0sSpec.hosts;
  const hosts = [controller, { ...worker, files: [{ src: 'motd', dst: '/etc/motd' }] }];
  const seeds = [
    { kind: 'hopsworks', name: 'features', connection: 'prod', spec: hopsworksSpec },
    { kind: 'k0s', name: 'edge', connection: 'edge', spec: { ...k0sSpec, hosts } },
  ];
  folder.write('seed.json', JSON.stringify(seeds));
  await shell(`
    slipway connection set prod -f connection.yaml
    slipway connection set edge -f edge-connection.yaml
    slipway apply -f seed.json --yes
    for name in features edge; do slipway forget $name --yes; done`);

  const [{ id }] = hopsworks.clusters();
  folder.write('remote-state', stateOf(hopsworksState(id)));
  const k0sctl = K0SCTL.replace('  k0s:', '      files: [{ src: motd, dst: /etc/motd }]\n  k0s:');
  folder.write('k0sctl.yaml', k0sctl);
  folder.write('terraform/prod.tfvars', 'address = "192.0.2.7"');
  folder.write(
    'terraform/main.tf',
    `variable "address" {}
    resource "k0s_cluster" "lab" {
      name    = "lab"
      version = "v1.33.4+k0s.0"
      hosts   = [{ role = "single", ssh = { address = var.address, port = 22 } }]
    }`,
  );

  const { stdout } = await shell(blocksIn('coming-from-terraform.md', 'sh').join(''));
  expect(stdout).toMatch(
    /features \(hopsworks\): no changes[^]*address: 192.0.2.7[^]*edge \(k0s\): no changes/,
  );
  expect([read('removed.tf')]).toEqual(blocksIn('coming-from-terraform.md', 'hcl'));
  expect(read('import.tf')).toContain(`id = "${id}"`);
  expect(parse(read('exported-k0sctl.yaml'))).toMatchObject(parse(k0sctl));
  expect(hopsworks.clusters()).toMatchObject([{ id }]);
});

test('the workflow of "Plan in the pull request" comments, applies, and fails on a refused plan', async () => {
  const { jobs } = parse(blocksIn('pull-requests.md', 'yaml')[0]);
  const job = (name: string) =>
    shell(jobs[name].steps.flatMap(({ run }) => (run?.includes('slipway') ? run : [])).join('\n'));
  const manifest = readFileSync(join(PATHS.examples, 'hopsworks/1-create.yaml'), 'utf8');

  folder.write('clusters/features.yaml', manifest);
  await job('plan');
  expect(read('comment')).toMatch(/^#### `features` \(`hopsworks`\): create/m);
  expect((await job('apply')).stdout).toContain('create succeeded');

  folder.write('clusters/features.yaml', manifest.replace('features-data', 'another-bucket'));
  await expect(job('plan')).rejects.toMatchObject({ code: 1 });
  expect(read('comment')).toContain('Refused:');
});
