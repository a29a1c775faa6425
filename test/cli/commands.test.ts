import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { SIMULATORS } from '../support/simulators.ts';
import { Clock } from '../../shared/model/clock.ts';
import { scratchFolder } from './files.ts';
import { closedAddress } from './fixtures.ts';
import { serve, slipway, spawnSlipway, type SpawnOptions } from './process.ts';

const folder = scratchFolder();
const home = folder.path('home');
const run = (args: string[], options?: SpawnOptions) => slipway(home, args, options);
const json = async (...args: string[]) => (await run([...args, '-o', 'json'])).json();

/** An example under another name, so that each test has a cluster of its own. */
function manifest(name: string, example = '1-create', edit = (text: string) => text) {
  const text = readFileSync(join(PATHS.examples, 'hopsworks', `${example}.yaml`), 'utf8');
  return folder.write(`${name}-${example}.yaml`, edit(text.replace('name: features\n', `name: ${name}\n`)));
}

async function atVendor(name: string) {
  const { clusters } = await json('sandbox', 'show', 'hopsworks');
  return clusters.filter((cluster) => cluster.name === name);
}

let service: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => {
  service = await serve(home, 50, undefined, ['--check-target', 'http://127.0.0.1:9/healthz']);
});
afterAll(async () => {
  const { code, stdout } = await service.stop();
  if (code !== 0 || !stdout.includes('simulation')) throw new Error(`serve ended with ${code}:\n${stdout}`);
});

test('a quick command is the same command whichever entry point runs it', async () => {
  for (const args of [
    ['get', '--help'],
    ['wait', '--help'],
    ['history', 'nobody'],
  ]) {
    const { code, stdout, stderr } = await run(args);
    // An option before the command's name leads to the full program.
    expect(await run(['--yes', ...args])).toMatchObject({ code, stdout, stderr });
  }
});

test("the sandbox's connections allow the check targets that `serve` was given", async () => {
  expect((await run(['connection', 'list', '-o', 'json'])).stdout).toContain('http://127.0.0.1:9/healthz');
});

test('a secret is read from standard input', async () => {
  const args = ['connection', 'secret', 'sandbox-hopsworks', 'PIPED', '-o', 'json'];
  expect((await run(args, { input: 'piped-value\n' })).json().secrets).toContain('PIPED');
});

test('clusters are planned, applied side by side, stopped, started and deleted', async () => {
  const files = ['-f', manifest('one'), '-f', manifest('two')];
  const planned = await run(['plan', ...files, '--detailed-exitcode']);
  expect(planned).toMatchObject({ code: 3, stdout: expect.stringContaining('+ spec.version: "3.7.0"') });

  const applied = await run(['-o', 'json', '--yes', 'apply', ...files]);
  expect(applied).toMatchObject({ code: 0, stderr: expect.stringContaining('two: ✓') });
  expect(applied.json()).toMatchObject(
    ['one', 'two'].map((cluster) => ({ cluster, type: 'create', status: 'succeeded' })),
  );
  expect(await json('apply', ...files)).toEqual([]);
  expect((await run(['get'])).stdout).toMatch(/^one +hopsworks +ready +3\.7\.0/m);

  expect(await json('stop', 'one', '--yes')).toMatchObject({ type: 'stop', status: 'succeeded' });
  expect((await run(['get', 'one'])).stdout).toMatch(/Status +stopped/);
  expect(await json('start', 'one')).toMatchObject({ type: 'start', status: 'succeeded' });
  expect((await run(['delete', 'one', '--yes'])).code).toBe(0);
  expect(await atVendor('one')).toEqual([]);
  expect((await json('history', 'one')).map(({ type }) => type)).toEqual([
    'delete',
    'start',
    'stop',
    'create',
  ]);
});

test('a saved plan runs once, and is refused when the cluster has moved on', async () => {
  const [create, upgrade] = [folder.path('create.json'), folder.path('upgrade.json')];
  await run(['plan', '-f', manifest('saved'), '--out', create]);
  expect((await run(['apply', '--plan', create, '--yes'])).code).toBe(0);
  await run(['plan', '-f', manifest('saved', '3-upgrade'), '--out', upgrade]);
  expect((await run(['apply', '-f', manifest('saved', '2-change'), '--yes'])).code).toBe(0);

  const stale = await run(['apply', '--plan', upgrade, '--yes']);
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringMatching(/could not be applied.*plan/is) });
  expect((await json('get', 'saved')).spec.version).toBe('3.7.0');
});

test('a failed upgrade exits with 1, and holds back the next apply until --retry', async () => {
  await run(['apply', '-f', manifest('flaky', '2-change'), '--yes']);
  await run(['sandbox', 'fault', 'hopsworks', 'fail-upgrade']);
  const upgrade = ['apply', '-f', manifest('flaky', '3-upgrade'), '--yes'];
  expect(await run(upgrade)).toMatchObject({ code: 1, stdout: expect.stringContaining('was rolled back') });

  const refused = await run([...upgrade, '-f', manifest('bystander')]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/Refused:.*retry/) });
  expect(await atVendor('bystander')).toEqual([]);
  expect((await run([...upgrade, '--retry'])).code).toBe(0);
});

test('a cluster that was forgotten is imported as it is', async () => {
  const file = manifest('adopted');
  await run(['apply', '-f', file, '--yes']);
  await run(['forget', 'adopted', '--yes']);
  const [{ id }] = await atVendor('adopted');

  expect(await json('import', '-f', file, '--id', id, '--dry-run')).toMatchObject({ type: 'import' });
  expect((await run(['get', 'adopted'])).code).toBe(1);
  expect(await json('import', '-f', file, '--id', id, '--yes')).toMatchObject({ status: 'succeeded' });
  expect(await json('plan', '-f', file)).toMatchObject([{ steps: [] }]);
});

test('Ctrl-C only detaches, and cancel stops the operation', async () => {
  const file = folder.path('slow.json');
  await run(['plan', '-f', manifest('slow'), '--out', file]);
  // A vendor that asks for a long pause keeps the operation open for as long as the test needs.
  await run(['sandbox', 'fault', 'hopsworks', 'throttle', '--seconds', '300']);
  expect(await json('apply', '--plan', file, '--yes', '--no-wait')).toMatchObject([{ status: 'running' }]);

  const waiting = spawnSlipway(home, ['wait', 'slow']);
  await waiting.printed('stderr', /started/);
  waiting.child.kill('SIGINT');
  expect(await waiting.finished).toMatchObject({
    code: 130,
    stderr: expect.stringContaining('slipway cancel slow'),
  });

  expect(await run(['cancel', 'slow'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('was cancelled'),
  });
  expect((await run(['wait', 'slow'])).code).toBe(1);
});

describe('a mistake names its cause and the next step, and changes nothing:', () => {
  async function expectRefusal(result: ReturnType<typeof run>, code: number, message: RegExp) {
    const { stderr, ...rest } = await result;
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at |SLIPWAY_DEBUG/m);
    expect(rest).toMatchObject({ code, stdout: '' });
    return stderr;
  }

  async function applyThrough(name: string, endpoint: string) {
    const input = `{ kind: hopsworks, endpoint: "${endpoint}", api_key: not-the-key }`;
    expect((await run(['connection', 'set', name, '-f', '-'], { input })).code).toBe(0);
    const file = manifest(name, '1-create', (text) =>
      text.replace('connection: sandbox-hopsworks', `connection: ${name}`),
    );
    return run(['apply', '-f', file, '--yes']);
  }

  test('a bad manifest', async () => {
    const bad = manifest('bad', '1-create', (text) => text.replace('workers:', 'workres:'));
    const result = run(['apply', '-f', manifest('good'), '-f', bad, '--yes']);
    await expectRefusal(result, 2, /bad-1-create.yaml:9:3 spec.workres: unknown key; did you mean "workers"/);
    expect(await atVendor('good')).toEqual([]);
  });

  test('a wrong key', async () => {
    const vendor = await SIMULATORS.hopsworks({ clock: new Clock() });
    onTestFinished(() => vendor.close());
    const result = applyThrough('wrong-key', String(vendor.connection.endpoint));
    expect(await expectRefusal(result, 1, /API key.*slipway connection set/is)).not.toContain('not-the-key');
    expect(vendor.clusters()).toEqual([]);
    expect((await run(['connection', 'delete', 'wrong-key'])).code).toBe(0);
    expect((await run(['connection', 'list'])).stdout).not.toContain('wrong-key');
  });

  test('an unreachable vendor', async () => {
    const endpoint = await closedAddress();
    await expectRefusal(applyThrough('unreachable', endpoint), 1, /127\.0\.0\.1.*endpoint/is);
    expect((await run(['get', 'unreachable'])).code).toBe(1);
  });

  test('a service that is not running', async () => {
    const result = slipway(folder.path('empty'), ['apply', '-f', manifest('nobody'), '--yes']);
    expect(await expectRefusal(result, 1, /not running/)).toContain('slipway serve');
  });

  test('no terminal and no --yes', async () => {
    await expectRefusal(run(['apply', '-f', manifest('unasked')]), 2, /Pass --yes to create unasked/);
    expect(await atVendor('unasked')).toEqual([]);
  });

  test.each([
    [['aply'], /Did you mean apply/],
    [['apply'], /-f PATH/],
    [['apply', '--plan', join(PATHS.root, 'package.json')], /not a plan/],
    [['get', '../connections'], /letters, digits/],
    [['serve', '--port', 'many'], /must be a number/],
  ])('wrong usage: %j', async (args, message) => {
    expect(await expectRefusal(run(args), 2, message)).toContain('error:');
  });
});

test('a reader that goes away is no error', async () => {
  const { child, finished } = spawnSlipway(home, ['validate', '-f', manifest('piped')]);
  child.stdout.destroy();
  expect(await finished).toMatchObject({ code: 0, stderr: '' });
});
