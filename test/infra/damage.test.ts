import { createHash } from 'node:crypto';
import {
  appendFileSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { Database } from '../../infra/local/database.ts';
import { folderSecrets } from '../../infra/local/folder-secrets.ts';
import { homeAt } from '../../infra/local/home.ts';
import { isValidTable } from '../../infra/local/leveldb-format.ts';
import { startService } from '../../infra/local/service.ts';
import { checkTable } from '../../infra/local/table-check.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { PATHS } from '../../infra/paths.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const { table } = readTemplate();
const FORMAT_1 = join(PATHS.root, 'test', 'fixtures', 'homes', 'format-1');
const ITEMS = 40;
/** A home with a table file and a log, as a kill leaves it. */
let killed: string;
/** The log and its recorded length before the last write. */
let beforeLastWrite: { bytes: number; acknowledged: Buffer };

const start = (root, sandbox = false) =>
  startService({ home: homeAt(root), port: 0, sandbox, timeScale: 1, log() {} });

const put = (database, name, bytes) =>
  database.call('PutItem', {
    TableName: table.TableName,
    Item: { pk: { S: `${name}` }, sk: { S: '-' }, text: { S: noise(name, bytes) } },
  });

const noise = (seed, bytes) =>
  createHash('shake128', { outputLength: bytes / 2 })
    .update(`${seed}`)
    .digest('hex');

beforeAll(async () => {
  killed = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  await (await start(killed)).close();
  const home = homeAt(killed);
  await folderSecrets(home.secrets).put('connections/prod/added/KEY', 'a value');
  const first = await Database.open(table, home.table);
  for (let item = 0; item < ITEMS / 2; item += 1) await put(first, item, 1000);
  await first.close({ isClean: true });
  const second = await Database.open(table, home.table);
  for (let item = ITEMS / 2; item < ITEMS - 1; item += 1) await put(second, item, 4000);
  beforeLastWrite = {
    bytes: statSync(find(killed, /\.log$/)).size,
    acknowledged: readFileSync(find(killed, /acknowledged/)),
  };
  await put(second, ITEMS, 80_000);
  await second.close({ isClean: false });
  return () => rmSync(killed, { recursive: true });
});

function copyOf(source) {
  const root = temporaryFolder();
  cpSync(source, root, { recursive: true });
  return root;
}

const pathsIn = (root) =>
  readdirSync(root, { recursive: true })
    .map((name) => join(root, String(name)))
    .sort();
const find = (root, pattern) => pathsIn(root).findLast((path) => pattern.test(path.slice(root.length)))!;
const snapshot = (root) =>
  pathsIn(root).map((path) => [
    path,
    statSync(path).isFile() && createHash('sha256').update(readFileSync(path)).digest('hex'),
  ]);

async function itemsIn(root) {
  const database = await Database.open(table, homeAt(root).table);
  const items: unknown[] = [];
  for await (const item of database.items()) items.push(item);
  await database.close({ isClean: true });
  return items;
}

function edit(file, change: (data: Buffer) => unknown) {
  const data = readFileSync(file);
  change(data);
  writeFileSync(file, data);
}

const DAMAGE = {
  missing: (path) => rmSync(path, { recursive: true }),
  emptied: (folder) => readdirSync(folder).forEach((name) => rmSync(join(folder, name))),
  empty: (file) => truncateSync(file),
  halved: (file) => truncateSync(file, statSync(file).size >> 1),
  'a byte short': (file) => truncateSync(file, statSync(file).size - 1),
  'short of its last write': (file) => truncateSync(file, beforeLastWrite.bytes),
  'wrong at its start': (file) => edit(file, (data) => (data[0] ^= 64)),
  'wrong in the middle': (file) => edit(file, (data) => (data[data.length >> 1] ^= 64)),
  'wrong at its end': (file) => edit(file, (data) => (data[data.length - 1] ^= 64)),
  'zeroed in the middle': (file) => edit(file, (data) => data.fill(0, 32_768, 65_536)),
};
const OF_ANY_FILE = [
  'empty',
  'halved',
  'a byte short',
  'wrong at its start',
  'wrong in the middle',
  'wrong at its end',
];
const cases = (rows: [RegExp, string[]][]) =>
  rows.flatMap(([file, kinds]) => kinds.map((kind) => [file, kind] as const));

async function expectRefusal(root, pattern, kind) {
  const path = find(root, pattern);
  DAMAGE[kind](path);
  const before = snapshot(root);
  const message = await start(root, true).then(
    (service) => service.close().then(() => 'It started.'),
    (error) => error.message,
  );
  expect(message).toMatch(/data is damaged: .*\. (Restore|Delete) /);
  expect(message).toContain(path.split(/[\\/]/).at(-1));
  expect(snapshot(root)).toEqual(before);
}

describe('a damaged folder is named, with a remedy, and left as it is', () => {
  it.each(
    cases([
      [/\.log$/, [...OF_ANY_FILE, 'missing', 'short of its last write', 'zeroed in the middle']],
      [/\.ldb$/, [...OF_ANY_FILE, 'missing']],
      [/MANIFEST/, [...OF_ANY_FILE, 'missing']],
      [/CURRENT/, [...OF_ANY_FILE, 'missing']],
      [/acknowledged/, ['empty', 'wrong in the middle']],
      [/table$/, ['missing', 'emptied']],
      [/secrets$/, ['missing', 'emptied']],
      [/backup-key/, [...OF_ANY_FILE, 'missing']],
      [/added/, OF_ANY_FILE],
      [/token/, ['empty']],
    ]),
  )('%s: %s', (pattern, kind) => expectRefusal(copyOf(killed), pattern, kind));

  it.each(
    cases([
      [/\.log$/, [...OF_ANY_FILE.slice(1), 'missing', 'zeroed in the middle']],
      [/table$/, ['missing', 'emptied']],
      [/backup-key/, ['empty', 'halved', 'missing']],
      [/connections/, ['empty', 'halved']],
      [/clusters%2F/, ['empty', 'wrong at its start']],
      [/o-f6c9/, ['empty']],
    ]),
  )('format 1, %s: %s', (pattern, kind) => expectRefusal(copyOf(FORMAT_1), pattern, kind));

  it('format 1, killed after it wrote on behind half a record', async () => {
    const root = copyOf(FORMAT_1);
    rmSync(find(root, /clean-stop/));
    await expectRefusal(root, /\.log$/, 'wrong in the middle');
  });

  it('wherever a table file is wrong', () => {
    const data = readFileSync(find(killed, /\.ldb$/));
    expect(isValidTable(data)).toBe(true);
    // The footer's first bytes point at blocks, and the rest of it is padding.
    for (let at = data.length - 43; at >= 0; at -= at > data.length - 300 ? 1 : 211) {
      data[at] ^= 1;
      expect(isValidTable(data), `byte ${at}`).toBe(false);
      data[at] ^= 1;
    }
  });
});

describe('a folder opens whole', () => {
  const lastWriteStart = () => beforeLastWrite.bytes;
  it.each<[string, (log: string) => void]>([
    ['cut in its header', (log) => truncateSync(log, lastWriteStart() + 3)],
    ['cut at the end of a block', (log) => truncateSync(log, 4 * 32_768)],
    ['a byte short', DAMAGE['a byte short']],
    ['all zeros', (log) => edit(log, (data) => data.fill(0, lastWriteStart()))],
    [
      'without its first page',
      (log) => edit(log, (data) => data.fill(0, lastWriteStart(), lastWriteStart() + 4096)),
    ],
    ['wrong at its end', DAMAGE['wrong at its end']],
  ])('when a write that was not acknowledged is %s', async (_how, tear) => {
    const root = copyOf(killed);
    writeFileSync(find(root, /acknowledged/), beforeLastWrite.acknowledged);
    tear(find(root, /\.log$/));
    expect(await itemsIn(root)).toHaveLength(ITEMS - 1);
    expect(await itemsIn(root)).toHaveLength(ITEMS - 1);
  });

  it.each([
    ['short', [1, 2, 3, 4, 90, 0, 1, 2]],
    ['garbled', [1, 2, 3, 4, 2, 0, 1, 0, 0]],
  ])("when the MANIFEST's last write is %s", async (_how, bytes) => {
    const root = copyOf(killed);
    appendFileSync(find(root, /MANIFEST/), Buffer.from(bytes));
    expect(await itemsIn(root)).toHaveLength(ITEMS);
  });

  it('in format 1, after a kill in the middle of a write', async () => {
    const root = copyOf(FORMAT_1);
    rmSync(find(root, /clean-stop/));
    const log = find(root, /\.log$/);
    appendFileSync(log, readFileSync(log).subarray(0, 20));
    const items = await itemsIn(root);
    expect(items.length).toBeGreaterThan(50);
    expect(items).toEqual(await itemsIn(copyOf(FORMAT_1)));
  });

  it('after a first start that was killed', async () => {
    const root = copyOf(killed);
    for (const name of ['secrets', 'token']) DAMAGE.missing(join(root, name));
    await (await start(root)).close();
    expect(await itemsIn(root)).toHaveLength(ITEMS);
  });

  it('once the backup key has been replaced as the remedy says', async () => {
    const root = copyOf(killed);
    writeFileSync(find(root, /backup-key/), `${noise(1, 64)}\n`);
    await expect(start(root).then((service) => service.close())).resolves.toBeUndefined();
  });

  it('after LevelDB has merged its table files', async () => {
    const root = copyOf(killed);
    const { table: folder } = homeAt(root);
    const oldTable = find(root, /\.ldb$/);
    // Each start makes a table file of the log, and four of those start a merge.
    for (let round = 0; round < 50 && pathsIn(root).includes(oldTable); round += 1) {
      const database = await Database.open(table, folder);
      await put(database, 0, 1000);
      await database.close({ isClean: true });
    }
    expect(pathsIn(root)).not.toContain(oldTable);
    expect(checkTable(folder)).toBeUndefined();
    expect(await itemsIn(root)).toHaveLength(ITEMS);
  });
});
