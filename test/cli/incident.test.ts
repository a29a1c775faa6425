/** The commands of the incident runbook, against the sandbox's k0s. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { scratchFolder } from './files.ts';
import { json, run, useService } from './in-process.ts';

const folder = scratchFolder();
useService(folder.path('home'), { sandbox: true });

const example = (name: string) => join(PATHS.examples, name);
const BROKEN = example('k0s/5-broken-application.yaml');
const fault = (...args: string[]) => run('sandbox', 'fault', ...args);

beforeAll(async () => {
  await run('apply', '--yes', '-f', example('k0s/3-upgrade.yaml'), '-f', example('hopsworks/1-create.yaml'));
});

test('readiness exits by what it found, and never calls a cluster that it could not scan ready', async () => {
  expect(await run('readiness', 'edge', '--to', '1.35')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^edge for Kubernetes \S+ → 1\.35: nothing blocks it/),
  });
  expect(await run('readiness', '--selector', 'env=demo', '--to', '1.35')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining(
      'features: not checked\n  A cluster of kind hopsworks has no Kubernetes API',
    ),
  });
  for (const args of [
    ['edge', '--to', 'latest'],
    ['--to', '1.35'],
    ['--selector', 'env=none', '--to', '1.35'],
  ])
    expect((await run('readiness', ...args)).code).toBe(2);

  expect(await run('readiness', 'edge', '--to', '1.30')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('which is later than 1.30'),
  });

  await fault('k0s', 'block-drain', '--times', '2');
  const blocked = await run('readiness', 'edge', '--to', '1.35');
  const [, name] = /--waive (\S+)/.exec(blocked.stdout)!;
  expect([blocked.code, name]).toEqual([1, expect.stringContaining('shop/storefront')]);
  expect(await run('readiness', 'edge', '--to', '1.35', '--waive', name)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 waived'),
  });
});

test('a blocking finding refuses a plan, and one that appears after the plan stops its apply', async () => {
  await fault('k0s', 'block-drain');
  expect((await run('plan', '-f', BROKEN)).stdout).toMatch(/Blocks: [^]* Refused: The cluster is not ready/);

  const saved = folder.path('plan.json');
  await run('plan', '-f', BROKEN, '--out', saved);
  await fault('k0s', 'block-drain');
  const [operation] = await json('apply', '--plan', saved, '--yes');
  expect(operation).toMatchObject({
    status: 'failed',
    errorCode: 'refused',
    error: expect.stringMatching(/Nothing was changed\.$/),
  });
  expect((await run('logs', 'edge')).stdout).toContain('Blocks: PodDisruptionBudget shop/storefront');
});

test('an upgrade that a check rolled back can be read by name and by id, past a later refusal', async () => {
  const [{ readiness }] =
    (await fault('k0s', 'block-drain', '--times', '3'), await json('plan', '-f', BROKEN));
  const [{ name: finding }] = readiness.findings;
  const saved = folder.path('waived.json');
  await run('plan', '-f', BROKEN, '--waive', finding, '--out', saved);
  await fault('k0s', 'break-application');
  const [{ id, status, steps }] = await json('apply', '--plan', saved, '--yes');
  expect(status).toBe('rolled-back');
  expect(steps.filter(({ phase }) => phase === 'upgrade').map((step) => step.status)).toEqual([
    'done',
    'skipped',
    'skipped',
  ]);
  expect((await run('history', 'edge')).stdout).toContain(`--waive ${finding}`);

  await run('rollback', 'edge', '--yes');
  for (const subject of ['edge', id]) {
    const { stdout } = await run('logs', subject);
    expect(stdout).toContain(id);
    expect(stdout).toMatch(/batch +fail +3 runs +Deployment shop\/storefront has 0 of 3 pods available/);
  }
  expect((await run('get', id)).stdout).toMatch(/Overrides +waiving [^]*Steps[^]*Checks[^]*Waived: /);
  expect(await run('wait', id)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('was rolled back'),
  });
  expect((await run('wait', `op-${'0'.repeat(20)}`)).stderr).toContain('There is no operation');
});

test('get says why a cluster needs attention, and its commands work', async () => {
  await fault('hopsworks', 'fail-upgrade');
  await fault('hopsworks', 'fail-rollback');
  const upgrade = readFileSync(example('hopsworks/1-create.yaml'), 'utf8').replace('3.7.0', '3.8.0');
  await run('apply', '--yes', '-f', folder.write('upgrade.yaml', upgrade));
  const { stdout } = await run('get', 'features');
  expect(stdout).toMatch(
    /Needs attention\n {2}Its upgrade ended as needs-attention\. .*The rollback did not succeed/,
  );

  const commands = [...stdout.matchAll(/\$ slipway (.*)/g)].map(([, command]) => command.split(' '));
  expect(commands.map(([verb]) => verb)).toEqual(['logs', 'retry']);
  for (const command of commands) expect((await run(...command, '--yes')).code).toBe(0);
  expect((await json('get', 'features')).attention).toBeUndefined();
});
