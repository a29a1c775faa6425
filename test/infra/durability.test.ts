/** A power cut cannot be staged here, so these hold the order of writes, syncs and acknowledgements. */
import { createHash } from 'node:crypto';
import {
  appendFileSync,
  fstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { Database } from '../../infra/local/database.ts';
import { eventAppender } from '../../infra/local/event-file.ts';
import { openFolderFiles } from '../../infra/local/folder-files.ts';
import { folderSecrets } from '../../infra/local/folder-secrets.ts';
import { findService, homeAt } from '../../infra/local/home.ts';
import { startService } from '../../infra/local/service.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const { table } = readTemplate();
type Methods = Record<string, (...args: any[]) => Promise<unknown>>;
const level: Methods = createRequire(import.meta.resolve('dynalite'))('level').Level.prototype;
const levelBatch = level._batch;
const probe = await open(import.meta.filename);
const fileHandle: Methods = Object.getPrototypeOf(probe);
await probe.close();

afterEach(() => void vi.restoreAllMocks());

const put = (database, name, text = '') =>
  database.call('PutItem', {
    TableName: table.TableName,
    Item: { pk: { S: name }, sk: { S: '-' }, fleet: { S: 'all' }, name: { S: name }, text: { S: text } },
  });

/** Lists what has been synced under `root`, by the name that it had at the time. */
function watchSyncs(root) {
  const synced: string[] = [];
  for (const method of ['sync', 'datasync']) {
    const original = fileHandle[method];
    vi.spyOn(fileHandle, method).mockImplementation(async function (this: any) {
      await original.call(this);
      const { ino } = fstatSync(this.fd);
      const paths = [root, ...readdirSync(root, { recursive: true }).map((name) => join(root, String(name)))];
      const path = paths.find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.ino === ino);
      synced.push(relative(root, path).replace(/\.[\w-]+\.tmp$/, 'DRAFT') || '.');
    });
  }
  vi.spyOn(level, '_batch').mockImplementation(async function (this: any, writes, options: any) {
    await levelBatch.call(this, writes, options);
    if (options.sync) synced.push('log');
  });
  return () => synced.splice(0);
}

describe.skipIf(process.platform === 'win32')('before it is acknowledged', () => {
  it('a write to the table is synced, and concurrent writes share the sync', async () => {
    const folder = temporaryFolder();
    const database = await Database.open(table, folder);
    onTestFinished(() => database.close({ isClean: true }));
    const synced = watchSyncs(folder);
    await put(database, 'one');
    expect(synced()).toEqual(['log', 'acknowledged']);
    await Promise.all(Array.from({ length: 100 }, (_, index) => put(database, `c${index}`)));
    expect(synced()).toEqual(['log', 'acknowledged']);
  });

  it("a new log's name is synced", async () => {
    const folder = temporaryFolder();
    const database = await Database.open(table, folder);
    onTestFinished(() => database.close({ isClean: true }));
    // LevelDB begins a new log at the first write after 4 MB.
    await Promise.all(Array.from({ length: 12 }, (_, index) => put(database, `c${index}`, 'x'.repeat(4e5))));
    const synced = watchSyncs(folder);
    await put(database, 'one');
    expect(synced()).toEqual(['log', '.', 'acknowledged']);
  });

  it('a secret, an upload, a backup and an event are synced, with their folders', async () => {
    const root = temporaryFolder();
    const synced = watchSyncs(root);
    const secrets = folderSecrets(join(root, 'secrets'));
    await secrets.put('a', 'value');
    expect(synced()).toEqual(['.', 'secrets/DRAFT', 'secrets']);
    await secrets.delete('a');
    expect(synced()).toEqual(['secrets']);

    const files = await openFolderFiles(join(root, 'files'), secrets, 30);
    expect(synced()).toEqual(['.', 'secrets/DRAFT', 'secrets']);
    for (const key of ['backups/a/b', `uploads/${createHash('sha256').update('x').digest('hex')}`]) {
      await files.write(key, Readable.from([Buffer.from('x')]));
      expect(synced()).toEqual(['files/DRAFT', 'files']);
    }

    const append = eventAppender(join(root, 'events'));
    await Promise.all([append([1]), append([2])]);
    expect(synced()).toEqual(['.', 'events']);
  });
});

describe('after a write error', () => {
  const diskFull = Object.assign(new Error('No space left on device'), { code: 'ENOSPC' });

  it('the service stops though the disk is free again, and has at its next start all that it acknowledged', async () => {
    const home = homeAt(temporaryFolder());
    async function serve() {
      const service = await startService({ home, port: 0, sandbox: false, timeScale: 1, log() {} });
      onTestFinished(() => service.close());
      const call = (method, path, body?) =>
        fetch(`${service.url}/v1/${path}`, {
          method,
          headers: { authorization: `Bearer ${service.token}` },
          ...(body && { body: JSON.stringify(body) }),
        });
      const connection = { kind: 'hopsworks', endpoint: service.url, api_key: 'a-key' };
      return { service, call, set: (name) => call('PUT', `connections/${name}`, connection) };
    }
    const first = await serve();
    expect((await first.set('before')).status).toBe(200);

    vi.spyOn(level, '_batch').mockImplementationOnce(async () => {
      const log = readdirSync(home.table).find((name) => name.endsWith('.log'))!;
      appendFileSync(join(home.table, log), 'half a record');
      throw diskFull;
    });
    for (const name of ['during', 'after']) {
      const status = await first.set(name).then(
        (response) => response.status,
        () => 'closed',
      );
      expect([503, 'closed']).toContain(status);
    }
    expect((await first.service.failed).message).toContain(`cannot write to ${home.table} (No space left`);
    expect(findService(home)).toBeUndefined();

    const second = await serve();
    expect(await (await second.call('GET', 'connections')).json()).toMatchObject({
      items: [{ name: 'before' }],
    });
  });

  it('a write that was already waiting is refused too', async () => {
    const database = await Database.open(table, temporaryFolder());
    let waiting;
    vi.spyOn(level, '_batch').mockImplementationOnce(async () => {
      waiting = put(database, 'second').catch((error) => error.message);
      throw diskFull;
    });
    await expect(put(database, 'first')).rejects.toThrow('cannot write');
    expect(await waiting).toContain('cannot write');
    await database.close({ isClean: true });
  });

  it('a secret keeps its value, and no draft is left', async () => {
    const folder = temporaryFolder();
    const secrets = folderSecrets(folder);
    await secrets.put('a', 'old');
    vi.spyOn(fileHandle, 'sync').mockRejectedValueOnce(diskFull);
    await expect(secrets.put('a', 'new')).rejects.toThrow('No space');
    expect([await secrets.get('a'), readdirSync(folder)]).toEqual(['old', ['a']]);
  });

  it('half an event does not spoil the next, and the file may be moved away', async () => {
    const file = join(temporaryFolder(), 'events');
    writeFileSync(file, `{"id":1}\n{"id":2,"text":"${'x'.repeat(9000)}`);
    const append = eventAppender(file);
    await append([{ id: 2 }]);
    renameSync(file, `${file}.old`);
    await append([{ id: 3 }]);
    expect([`${file}.old`, file].map((name) => readFileSync(name, 'utf8'))).toEqual([
      '{"id":1}\n{"id":2}\n',
      '{"id":3}\n',
    ]);
  });
});

it('serves a client that finds its address while the file is still being synced', async () => {
  const home = homeAt(temporaryFolder());
  const { sync } = fileHandle;
  let early: Promise<Response> | undefined;
  vi.spyOn(fileHandle, 'sync').mockImplementation(async function (this: any) {
    const address = findService(home);
    if (address && !early) await Promise.race([(early = fetch(`${address.url}/healthz`)), sleep(200)]);
    await sync.call(this);
  });
  const service = await startService({ home, port: 0, sandbox: false, timeScale: 1, log() {} });
  onTestFinished(() => service.close());
  expect((await early)?.status).toBe(200);
});
