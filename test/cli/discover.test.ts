/** Each test takes up where the one before it left off. */
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { useEks } from './eks.ts';
import { scratchFolder } from './files.ts';
import { json, run } from './in-process.ts';

const folder = scratchFolder();
const [PROD, DEV] = ['111111111111', '222222222222'];
const eks = useEks(folder, { prod: PROD, dev: DEV, alias: PROD });
const LONG = 'x'.repeat(63);
const BOTH = ['--connection', 'prod', '--connection', 'dev'];
const NAMES = ['search', 'shop-prod', `${LONG.slice(5)}-prod`, `${LONG.slice(6)}-2`, 'shop-dev'];
const write = (...manifests: object[]) => folder.write('some.json', JSON.stringify(manifests));
const manifest = (name: string, spec: object = {}, connection = 'prod') => ({
  kind: 'eks',
  name,
  connection,
  spec: { manage: 'versions', version: '1.32', ...spec },
});
let fleet: string;

beforeAll(() => {
  for (const name of ['shop', 'search', `${LONG}-a`, `${LONG}-b`]) eks().seed({ name, version: '1.32' });
  eks().seed({ name: 'shop', version: '1.33', account: DEV });
});

test('each cluster gets one manifest, with a valid name of its own', async () => {
  const { code, stdout, stderr } = await run('discover', ...BOTH, '--connection', 'alias');
  expect(code, stderr).toBe(0);
  const manifests = parseAllDocuments(stdout).map((document) => document.toJS());
  expect(manifests.map(({ name }) => name)).toEqual(NAMES);
  expect(manifests[0]).toEqual({ apiVersion: 'slipway/v1', ...manifest('search') });
  expect(manifests[4]).toMatchObject(manifest('shop-dev', { name: 'shop', version: '1.33' }, 'dev'));
  expect(await json('discover', ...BOTH)).toEqual(manifests);
  fleet = folder.write('fleet.yaml', stdout);
});

test('a connection that cannot be searched stops the whole, and says why', async () => {
  const ocean = folder.write(
    'ocean.json',
    JSON.stringify({
      kind: 'ocean-ecs',
      token: 'unused-token',
      account: 'act-12345678',
      endpoint: eks().connection.endpoint,
    }),
  );
  expect(await run('connection', 'set', 'ocean', '-f', ocean)).toMatchObject({ code: 0 });
  const result = await run('discover', ...BOTH, '--connection', 'ocean', '--connection', 'typo');
  expect(result).toMatchObject({ code: 1, stdout: '' });
  expect(result.stderr).toMatch(/ocean-ecs cannot discover clusters[^]*no connection named "typo"/);
  expect((await run('discover')).code).toBe(2);
});

test('nothing is imported on a dry run, without consent, or if one manifest is wrong', async () => {
  expect(await json('import', '-f', fleet, '--dry-run')).toMatchObject(
    NAMES.map((name) => ({ name, type: 'import', changes: [] })),
  );
  expect((await run('import', '-f', fleet)).stderr).toContain('Pass --yes to import 5 clusters');
  expect((await run('import', '-f', fleet, '--id', 'shop')).stderr).toContain('give one manifest, not 5');

  const absent = await run('import', '-f', write(manifest('search'), manifest('absent')), '--yes');
  expect(absent.stderr).toMatch(
    /absent could not be planned, so nothing was imported[^]*none named "absent"/,
  );
  const twice = await run(
    'import',
    '-f',
    write(manifest('search'), manifest('copy', { name: 'search' })),
    '--yes',
  );
  expect(twice).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('search and copy both describe arn:'),
  });
  expect(await json('get')).toEqual([]);
});

test('a managed cluster is left out, and the others keep their names', async () => {
  const imported = await json('import', '-f', write(manifest('shop-prod', { name: 'shop' })), '--yes');
  expect(imported).toMatchObject([{ status: 'succeeded' }]);
  const result = await run('discover', ...BOTH, '-o', 'json');
  expect(result.json().map(({ name }) => name)).toEqual(NAMES.filter((name) => name !== 'shop-prod'));
  expect(result.stderr).toContain('cluster/shop is left out: Slipway already manages it, as shop-prod.');
});

test('the rest are imported at once, with the advice for Terraform given once', async () => {
  const { code, stderr } = await run('import', '-f', fleet, '--yes');
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('shop-prod has been imported already.');
  expect(stderr.match(/ignore_changes = \[version\]/g)).toHaveLength(1);
  expect(await json('plan', '-f', fleet)).toMatchObject(NAMES.map(() => ({ type: 'none' })));
  expect(eks().calls.filter(({ mutating }) => mutating)).toEqual([]);

  expect(await json('import', '-f', fleet)).toEqual([]);
  expect(await run('discover', ...BOTH)).toMatchObject({ code: 0, stdout: '' });
});

test("a name that Slipway uses for another account's cluster is neither offered nor taken for imported", async () => {
  eks().seed({ name: 'search', version: '1.32', account: DEV });
  expect(await json('discover', '--connection', 'dev')).toMatchObject([{ name: 'search-dev' }]);
  expect((await run('import', '-f', write(manifest('search', {}, 'dev')), '--yes')).stderr).toContain(
    'Give this manifest another name',
  );
});

test('a cluster that something else owns is not exported', async () => {
  expect(await run('export', 'search')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('only the versions'),
  });
});
