/** `state export`, `state import` and `forget`, between two services on this machine. */
import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Encrypter } from 'age-encryption';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { Api } from '../../cli/api/client.ts';
import { localEndpoint } from '../../cli/api/endpoint.ts';
import * as transport from '../../cli/api/transport.ts';
import { jsonMember, writeArchive } from '../../cli/state/archive.ts';
import { verify } from '../../cli/state/verify.ts';
import { homeAt } from '../../infra/local/home.ts';
import { startService } from '../../infra/local/service.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { BROKEN_VERSION, crateKind, world } from './crate.ts';
import { scratchFolder } from './files.ts';
import { json, run, withEnv } from './in-process.ts';

// A crate whose `rotate` makes a credential, which its kubeconfig then shows.
vi.mock('../../shared/kinds/index.ts', async () => {
  const { crateKind: kind } = await import('./crate.ts');
  const { actions } = kind.driver;
  const rotate = { ...actions.rotate };
  actions.rotate.start = async (context, goal) => {
    await context.vault.put('token', `token-of-${context.name}`);
    return rotate.start(context, goal);
  };
  kind.driver.kubeconfig = async ({ vault }: any) => `token: ${vault.get('token')}`;
  return { KINDS: [Object.assign(kind, { requires: { vault: true } })] };
});
// Pages so small that every list has several.
vi.mock('../../shared/model/state.ts', async (original) => ({
  ...(await original()),
  PAGE_ITEMS: 3,
  countFitting: (items) => Math.min(items.length, 2),
}));

const PASSPHRASE = 'correct horse battery staple';
const folder = scratchFolder();
const unique = (name) => folder.path(`${name}-${crypto.randomUUID()}`);

// oxlint-disable-next-line typescript/unbound-method
const { setPassphrase } = Encrypter.prototype;
Encrypter.prototype.setPassphrase = function (this: Encrypter, passphrase) {
  setPassphrase.call(this, passphrase);
  // The real work factor takes a second for every pass over the file.
  this.setScryptWorkFactor(2);
};

beforeEach(() => {
  vi.stubEnv('SLIPWAY_URL', '');
  vi.stubEnv('SLIPWAY_STATE_PASSPHRASE', PASSPHRASE);
  vi.restoreAllMocks();
  world.crates.clear();
  world.hostKey = 'SHA256:first';
});

async function machine(kinds?: any[]) {
  const home = unique('home');
  const service = await startService({
    home: homeAt(home),
    kinds,
    port: 0,
    sandbox: false,
    timeScale: 600,
    log() {},
  });
  onTestFinished(() => service.close());
  const here =
    <Result>(command: (...args: string[]) => Promise<Result>) =>
    (...args: string[]) =>
      withEnv('SLIPWAY_HOME', home, () => command(...args));
  const self = {
    home,
    api: new Api(async () => localEndpoint(service)),
    run: here(run),
    json: here(json),
    async ok(...args: string[]) {
      const result = await self.run(...args, '--yes');
      expect(result.code, result.stderr).toBe(0);
      return result;
    },
    connect: () =>
      self.ok('connection', 'set', 'crates', '-f', folder.write('c.yaml', 'kind: crate\nkey: right-key')),
    async export() {
      const file = unique('state');
      await self.ok('state', 'export', file);
      return file;
    },
    /** All that is stored, as far as an export finds it. */
    inventory: async () => [
      await self.api.call(ROUTES.listStateKeys, {}),
      readdirSync(homeAt(home).files),
      readdirSync(homeAt(home).secrets),
      await self.api.call(ROUTES.exportItems, { body: { type: 'cluster', name: 'one' } }),
    ],
    async view(name) {
      const { generation: _generation, ...cluster } = await self.json('get', name);
      const history = await self.api.list(ROUTES.listOperations, { name });
      return { cluster, history, backups: await self.json('backup', name, '--list') };
    },
  };
  return self;
}

function manifest(name, spec = {}, more = {}) {
  const lifecycle = { drift: { mode: 'off' } };
  const document = {
    kind: 'crate',
    name,
    connection: 'crates',
    labels: { env: 'test' },
    spec,
    lifecycle,
    ...more,
  };
  return folder.write(`${name}.yaml`, stringify(document));
}

async function machineWith(...names: string[]) {
  const source = await machine();
  await source.connect();
  for (const name of names) await source.ok('apply', '-f', manifest(name));
  return source;
}

/** Calls `act` before the first request to this route that `matches`. */
function before(route, act, matches = (_input: any) => true) {
  // oxlint-disable-next-line typescript/unbound-method
  const { call } = Api.prototype;
  let hasActed = false;
  vi.spyOn(Api.prototype, 'call').mockImplementation(async function (this: Api, target, input) {
    if (target === route && !hasActed && matches(input)) {
      hasActed = true;
      await act();
    }
    return call.call(this, target, input);
  });
}

test('everything moves to another service, works there, and moves back', async () => {
  const [source, target] = [await machineWith('two', 'old'), await machine()];
  folder.write('binary', 'uploaded content');
  await source.ok('apply', '-f', manifest('one', { sources: ['binary'], note: 'long '.repeat(8000) }));
  const precious = 'precious '.repeat(30_000);
  world.crates.get('one')!.data = precious;
  for (const verb of ['backup', 'rotate', 'backup']) await source.ok(verb, 'one');
  world.hostKey = 'SHA256:second';
  await source.ok('trust-host', 'one', 'node-1', '--fingerprint', world.hostKey);
  await source.ok('backup', 'old');
  await source.ok('delete', 'old');
  await source.ok('rollout', '--selector', 'env=test', '--set', 'spec.nodes=2');
  const everything = async (service) => ({
    one: await service.view('one'),
    two: await service.view('two'),
    old: [await service.json('history', 'old'), await service.json('backup', 'old', '--list')],
    rollout: await service.api.call(ROUTES.getRollout, (await service.json('rollout', 'list'))[0]),
  });
  const original = await everything(source);

  const file = unique('state');
  const summary = {
    clusters: ['one', 'two'],
    deletedClusters: ['old'],
    rollouts: 1,
    vaults: 1,
    backups: 3,
    uploads: 1,
  };
  expect(await source.json('state', 'export', file)).toMatchObject({
    ...summary,
    connections: [{ name: 'crates' }],
  });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readFileSync(file, 'latin1')).not.toMatch(/token-of-one|precious|right-key/);

  expect((await target.run('state', 'import', file)).stderr).toContain(
    'Pass --yes to import 2 clusters, 1 deleted',
  );
  expect(await target.json('get')).toEqual([]);
  const imported = await target.ok('state', 'import', file);
  expect(imported.stdout).toMatch(/connection set[^]*crates +crate/);
  expect(imported.stderr).not.toContain('at once');
  expect(await everything(target)).toEqual(original);

  for (const name of ['one', 'two']) await source.ok('forget', name);
  await target.connect();
  expect((await target.ok('kubeconfig', 'one')).stdout).toContain('token-of-one');
  expect((await target.ok('trust-host', 'one', 'node-1')).stdout).toContain('already trusted');
  world.crates.get('one')!.data = 'spoilt';
  await target.ok('restore', 'one', '--backup', original.one.backups[1].id);
  expect(world.crates.get('one')!.data).toBe(precious);
  world.crates.get('one')!.files = {};
  await target.ok('rollout', '--selector', 'env=test', '--set', 'spec.nodes=3');
  expect(world.crates.get('one')!.files).toEqual({ '': 'uploaded content' });
  await target.ok('backup', 'one');

  const { generation } = await source.json('plan', '-f', manifest('two')).then(([plan]) => plan);
  const [forget] = await source.json('history', 'one');
  expect((await source.ok('state', 'import', await target.export())).stderr).toMatch(/at once.*: crates/);
  const [there, back] = [await target.view('one'), await source.view('one')];
  expect(back).toEqual({ ...there, history: expect.arrayContaining([...there.history, forget]) });
  expect(back.history).toHaveLength(there.history.length + 1);
  expect((await source.ok('kubeconfig', 'one')).stdout).toContain('token-of-one');
  expect(await source.json('rollout', 'list')).toHaveLength(2);
  expect((await source.json('get', 'two')).generation).toBeGreaterThan(generation);
});

test('an export undoes a forget: a plan from in between is stale, and a failure can still be retried', async () => {
  const service = await machineWith('one');
  expect((await service.run('apply', '--yes', '-f', manifest('one', { version: BROKEN_VERSION }))).code).toBe(
    1,
  );
  const [failed] = await service.json('history', 'one');
  const file = await service.export();
  await service.ok('forget', 'one');
  const [{ generation }] = await service.json('plan', '-f', manifest('one'));

  await service.ok('state', 'import', file);
  expect((await service.json('get', 'one')).generation).toBeGreaterThan(generation);
  expect(await service.json('retry', 'one')).toMatchObject({ type: 'upgrade', continues: failed.id });
});

test("a failed operation's logs move with it", async () => {
  const driver = { ...crateKind.driver, logs: async () => [{ source: 'node-1', text: 'kernel panic' }] };
  const [source, target] = [await machine([{ ...crateKind, driver }]), await machine()];
  await source.connect();
  await source.ok('apply', '-f', manifest('one'));
  await source.run('apply', '--yes', '-f', manifest('one', { version: BROKEN_VERSION }));
  const [{ id }] = await source.json('history', 'one');
  const logs = await source.api.call(ROUTES.getOperationLogs, { id });
  expect(logs.items).toMatchObject([{ source: 'node-1', text: 'kernel panic' }]);

  await target.ok('state', 'import', await source.export());
  expect(await target.api.call(ROUTES.getOperationLogs, { id })).toEqual(logs);
});

test('a move can be called off, and what has happened since is not passed off as healthy', async () => {
  const source = await machineWith('one', 'two', 'three');
  const file = await source.export();
  await source.ok('forget', 'one');
  await source.ok('backup', 'two');
  await source.ok('delete', 'three');
  const two = await source.view('two');
  expect((await source.ok('state', 'import', file)).stderr).toMatch(
    /changed or deleted these after the export.*: three\n/,
  );
  expect(await source.view('two')).toEqual(two);
  const health = async (name) => (await source.json('get', name)).health.status;
  expect([await health('one'), await health('three')]).toEqual(['healthy', 'unknown']);
});

describe('an import changes nothing', () => {
  async function refusal(target, file) {
    const inventory = await target.inventory();
    const { code, stderr } = await target.run('state', 'import', file, '--yes');
    expect(await target.inventory()).toEqual(inventory);
    return `${code} ${stderr}`;
  }

  test('if the passphrase is wrong, or the file is damaged', async () => {
    const [source, target] = [await machineWith('one'), await machine()];
    // Longer than the cipher's chunks, so that the damage comes after much that is sound.
    world.crates.get('one')!.data = 'x'.repeat(300_000);
    await source.ok('backup', 'one');
    const file = await source.export();
    const under = (passphrase) =>
      withEnv('SLIPWAY_STATE_PASSPHRASE', passphrase, () => refusal(target, file));
    expect(await under('wrong')).toMatch(/^2 .*is not the passphrase/);
    expect(await under('')).toMatch(/^2 .*Set SLIPWAY_STATE_PASSPHRASE/);
    expect(await refusal(target, unique('none'))).toMatch(/^2 .*does not exist/);

    const bytes = readFileSync(file);
    const flipped = (at) => Buffer.from(bytes).fill(bytes.at(at)! ^ 1, at, at + 1);
    const chunksStart = bytes.indexOf('\n', bytes.indexOf('\n--- ') + 1) + 17;
    const damaged = [
      flipped(200_000),
      flipped(bytes.length - 1),
      bytes.subarray(0, -1),
      bytes.subarray(0, chunksStart + 2 * (65_536 + 16)),
      Buffer.concat([bytes, Buffer.from('more')]),
      '',
      'kind: crate\n',
    ];
    for (const content of damaged)
      expect(await refusal(target, folder.write('damaged', content))).toMatch(/^2 .*is damaged/);
  });

  test('if the file is from a newer Slipway, or lacks a backup that it lists', async () => {
    const [source, target] = [await machineWith('one'), await machine()];
    await source.ok('backup', 'one');
    const archive = { path: await source.export(), passphrase: PASSPHRASE };
    const contents = await verify(archive);
    async function only(document) {
      await writeArchive(archive, ReadableStream.from([jsonMember('contents.json', document)]));
      return refusal(target, archive.path);
    }
    expect(await only(contents)).toContain('is damaged');
    expect(await only({ format: 2 })).toContain('from a newer Slipway');
    const entries = [{ ...contents.entries[0], format: 2 }];
    expect(await only({ ...contents, entries, files: [] })).toContain('Upgrade this service');
  });

  test('if one name is taken, or all are', async () => {
    const source = await machineWith('one', 'two');
    await source.ok('backup', 'one');
    const file = await source.export();
    expect(await refusal(await machineWith('two'), file)).toMatch(/^1 [^]*two: The name is taken/);
    expect(await refusal(source, file)).toMatch(/^1 .*The names are taken/);
    // It is the same cluster, but the file knows of more than the service does.
    const target = await machine();
    await target.ok('state', 'import', file);
    await target.ok('forget', 'one');
    await source.ok('backup', 'two');
    expect(await refusal(target, await source.export())).toContain('two: The name is taken');
  });

  test('if a kind is not loaded', async () => {
    const file = await (await machineWith('one')).export();
    expect(await refusal(await machine([]), file)).toContain('one: The kind "crate" is not loaded');
  });

  test('if a cluster is managed under another name', async () => {
    const file = await (await machineWith('one')).export();
    const observe = async ({ spec }) => ({ id: 'one', spec, outputs: {}, facts: {} });
    const target = await machine([{ ...crateKind, driver: { ...crateKind.driver, observe } }]);
    await target.connect();
    await target.ok('import', '-f', manifest('alias'), '--id', 'one');
    expect(await refusal(target, file)).toContain('at the vendor, as "alias"');
  });
});

test('an import claims the ids of its clusters', async () => {
  const file = await (await machineWith('one')).export();
  const observe = async ({ spec }) => ({ id: 'one', spec, outputs: {}, facts: {} });
  const target = await machine([{ ...crateKind, driver: { ...crateKind.driver, observe } }]);
  await target.ok('state', 'import', file);
  await target.connect();
  const { code, stderr } = await target.run('import', '-f', manifest('alias'), '--id', 'one', '--yes');
  expect([code, stderr]).toEqual([1, expect.stringContaining('"one"')]);
});

test("a deleted cluster's history is not mixed into a managed cluster's", async () => {
  const source = await machineWith('one', 'two');
  await source.ok('backup', 'one');
  await source.ok('delete', 'one');
  const target = await machineWith('one');
  const own = await target.view('one');
  const result = await target.json('state', 'import', await source.export(), '--yes');
  expect(result).toMatchObject({ clusters: ['two'], skipped: ['one'], backups: 0 });
  expect(await target.view('one')).toEqual(own);
});

test('an interrupted import is finished by the next', async () => {
  const [source, target] = [await machineWith('one', 'two'), await machine()];
  for (const verb of ['backup', 'backup', 'rotate']) await source.ok(verb, 'two');
  const file = await source.export();
  const cut = () => Promise.reject(new SlipwayError('internal', 'It broke.'));
  const attempt = async () => (await target.run('state', 'import', file, '--yes')).stderr;

  let files = 0;
  before(ROUTES.importFile, cut, () => (files += 1) === 2);
  expect(await attempt()).toContain('Run it again');
  expect(await target.json('get')).toEqual([]);
  vi.restoreAllMocks();
  before(ROUTES.importEntry, cut, ({ body }) => body.entry.name === 'two');
  expect(await attempt()).toContain('two: It broke.');
  await expect.poll(() => target.json('get')).toHaveLength(1);

  expect(await target.json('state', 'import', file, '--yes')).toMatchObject({
    clusters: ['two'],
    present: ['one'],
  });
  expect(await target.view('two')).toEqual(await source.view('two'));
});

test('an upload that breaks off is sent again from its start', async () => {
  const [source, target] = [await machineWith('one'), await machine()];
  world.crates.get('one')!.data = 'x'.repeat(300_000);
  for (const verb of ['backup', 'backup']) await source.ok(verb, 'one');
  const file = await source.export();
  const { open } = transport;
  let uploads = 0;
  vi.spyOn(transport, 'open').mockImplementation(async (request, content) => {
    if (!content || (uploads += 1) > 1) return open(request, content);
    await content[Symbol.asyncIterator]().next();
    content.destroy();
    throw new Error('socket hang up');
  });
  await target.ok('state', 'import', file);
  expect([uploads, await target.view('one')]).toEqual([3, await source.view('one')]);
});

test('the service takes only what belongs to the cluster that it is sent for', async () => {
  const [source, { api }] = [await machineWith('one', 'two'), await machine()];
  const [one, two] = ['one', 'two'].map((name) => ({ type: 'cluster', name }));
  const [entry, other] = await source.api.call(ROUTES.exportEntries, { body: [one, two] });
  const { items } = await source.api.call(ROUTES.exportItems, { body: two, query: { cursor: 'history:' } });
  await expect(api.call(ROUTES.importItems, { body: { entry, items } })).rejects.toThrow('not belong');
  const renamed = { ...other, name: 'one' };
  await expect(api.call(ROUTES.importEntry, { body: { entry: renamed } })).rejects.toThrow('Its record');

  await source.ok('forget', 'one');
  const stolen = {
    entry: { ...entry, record: { ...entry.record, marker: other.record.marker } },
    vault: { a: 'b' },
  };
  await expect(source.api.call(ROUTES.importEntry, { body: stolen })).rejects.toThrow(
    'The vault that was sent',
  );
  const file = { key: 'x', bytes: 1, backup: { cluster: 'two', id: 'b', isScheduled: false, takenAt: 1 } };
  const sha256 = 'a'.repeat(64);
  await expect(source.api.call(ROUTES.importFile, { body: { file, sha256 } })).rejects.toThrow('is taken');
  const upload = { key: `uploads/${'b'.repeat(64)}`, bytes: 1 };
  await expect(api.call(ROUTES.importFile, { body: { file: upload, sha256 } })).rejects.toThrow('the hash');
});

describe('an export writes no file', () => {
  test('over another without asking, or under a short passphrase', async () => {
    const source = await machineWith();
    const file = folder.write('notes.yaml', 'mine');
    expect((await source.run('state', 'export', file)).stderr).toContain('Pass --yes to replace');
    const weak = await withEnv('SLIPWAY_STATE_PASSPHRASE', 'short', () =>
      source.run('state', 'export', file, '--yes'),
    );
    expect([weak.code, readFileSync(file, 'utf8')]).toEqual([2, 'mine']);
  });

  test('while an operation is open, or a rollout runs', async () => {
    const source = await machineWith('one', 'three');
    await source.ok(
      'rollout',
      '--selector',
      'env=test',
      '--set',
      'spec.nodes=2',
      '--canary',
      '1',
      '--soak',
      '24h',
      '--no-wait',
    );
    const lifecycle = { maintenance_window: { start: '0 0 29 2 *', duration: '1h', time_zone: 'UTC' } };
    await source.ok('apply', '-f', manifest('two', {}, { lifecycle }));
    await source.run('apply', '--yes', '-f', manifest('two', { version: '2.0' }, { lifecycle }));
    const file = unique('state');
    const { code, stderr } = await source.run('state', 'export', file);
    expect([code, existsSync(file)]).toEqual([1, false]);
    expect(stderr).toMatch(/under way on .*cluster two/);
    expect(stderr).toMatch(/under way on .*rollout ro-/);
  });

  test('if a backup cannot be read to its end', async () => {
    const source = await machineWith('one');
    world.crates.get('one')!.data = 'x'.repeat(300_000);
    await source.ok('backup', 'one');
    const { files } = homeAt(source.home);
    truncateSync(join(files, readdirSync(files)[0]), 200_000);
    const file = unique('state');
    expect((await source.run('state', 'export', file)).stderr).toMatch(
      /backups\/one\/b-\d+ could not be downloaded/,
    );
    expect(existsSync(file)).toBe(false);
  });

  test('if a cluster changes while it is read, but a check is no change', async () => {
    const source = await machineWith('one');
    const during = (route) =>
      before(ROUTES.listStateFiles, async () => {
        const { id } = (await source.api.call(route, { name: 'one' })) as any;
        const poll = route === ROUTES.drift ? ROUTES.getPlan : ROUTES.getOperation;
        await expect
          .poll(async () => (await source.api.call(poll, { id })).status)
          .toMatch(/ready|succeeded/);
      });
    const file = unique('state');
    during(ROUTES.backup);
    expect((await source.run('state', 'export', file)).stderr).toContain(
      'cluster one changed during the export',
    );
    expect(existsSync(file)).toBe(false);
    vi.restoreAllMocks();
    during(ROUTES.drift);
    await source.ok('state', 'export', file);
  });
});

test('forget says what this cluster loses, before it asks and under --yes', async () => {
  const service = await machineWith('plain', 'rich');
  for (const verb of ['backup', 'backup', 'rotate']) await service.ok(verb, 'rich');
  const asked = await service.run('forget', 'rich');
  expect(asked.code).toBe(2);
  expect(asked.stderr).toMatch(
    /the credentials[^]*driver's state[^]*its 2 backups.*scheduled ones begins now[^]*state export/,
  );
  // Only a kind that keeps no vault is sure to have none.
  expect((await service.run('forget', 'plain')).stderr).toContain('any credentials');
  vi.spyOn(crateKind, 'requires', 'get').mockReturnValue({} as never);
  const { stderr } = await service.ok('forget', 'plain');
  expect(stderr).toContain("driver's state");
  expect(stderr).not.toMatch(/credentials|backup/);
  expect((await service.run('forget', 'absent', '--yes')).stderr).toMatch(/^error: There is no cluster/);

  // As with a service that has neither the field nor the route.
  const { hasVault: _hasVault, ...older } = await service.json('get', 'rich');
  vi.spyOn(Api.prototype, 'call').mockResolvedValueOnce(older);
  vi.spyOn(Api.prototype, 'list').mockRejectedValueOnce(new SlipwayError('not-found', 'There is no route.'));
  expect((await service.ok('forget', 'rich')).stderr).toMatch(/any credentials[^]*any backups/);
});
