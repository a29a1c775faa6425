import { rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { digestOf } from '../../shared/model/digest.ts';
import { isErrorNamed, messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { valueAt } from '../../shared/model/json.ts';
import { TABLE_KEYS } from '../../shared/store/layout.ts';
import { damaged } from './damage.ts';
import {
  callDynalite,
  createDynaliteStore,
  deleteKey,
  indexItem,
  keysUnder,
  redirectWrites,
  shortenReads,
  type DynaliteStore,
  type RawItem,
} from './dynalite.ts';
import { LogLengthsWriter } from './log-lengths.ts';
import { makePrivateFolder, readIfPresent, writePrivateFile } from './private-files.ts';
import { checkTable, CLEAN_STOP_FILE, type TornManifest } from './table-check.ts';
import { cannotWrite, TableWriter } from './table-writer.ts';
import type { TableDefinition } from './template.ts';

/** The template's table on dynalite, in a folder or in memory. */
export class Database {
  readonly #store: DynaliteStore;
  readonly #table: TableDefinition;
  /** Written at a clean stop. It holds the digest of the table definition that the indexes match. */
  readonly #cleanStopFile: string | undefined;
  #writer: TableWriter | undefined;

  /** After a write error, `onFailure` is called once and every call is refused. */
  static async open(
    table: TableDefinition,
    folder?: string,
    onFailure?: (error: SlipwayError) => void,
  ): Promise<Database> {
    if (folder === undefined) {
      const inMemory = new Database(table, undefined);
      await inMemory.#store.db.open();
      await inMemory.#declareTable();
      return inMemory;
    }
    const tornManifest = checkTable(folder);
    await makePrivateFolder(folder);
    const database = new Database(table, folder);
    await openLevel(database.#store, tornManifest);
    try {
      await database.#prepareFolder(folder, onFailure);
      return database;
    } catch (error) {
      await database.close({ isClean: false });
      throw isErrorNamed(error, 'ENOSPC', 'EDQUOT') ? cannotWrite(folder, error) : error;
    }
  }

  private constructor(table: TableDefinition, folder: string | undefined) {
    this.#store = createDynaliteStore(folder);
    this.#table = table;
    this.#cleanStopFile = folder && join(folder, CLEAN_STOP_FILE);
  }

  call(action: string, input: unknown): Promise<unknown> {
    const failure = this.#writer?.failure;
    return failure ? Promise.reject(failure) : callDynalite(this.#store, action, input);
  }

  items(): AsyncIterable<RawItem> {
    return this.#store.db.values(keysUnder(`item-${this.#table.TableName}~`));
  }

  /** What DynamoDB's time to live does, which dynalite lacks. */
  async deleteExpired(now: number): Promise<void> {
    const { TableName, TimeToLiveSpecification } = this.#table;
    for await (const item of this.items()) {
      if (!(Number(item[TimeToLiveSpecification.AttributeName]?.N) * 1000 < now)) continue;
      const Key = Object.fromEntries([TABLE_KEYS.partition, TABLE_KEYS.sort].map((key) => [key, item[key]]));
      await this.call('DeleteItem', { TableName, Key });
    }
  }

  /** `isClean` says that no call is under way, so that the next start can trust the indexes. */
  async close({ isClean }: { isClean: boolean }): Promise<void> {
    await this.#writer?.close();
    // Written before the lock is released. If this fails, as on a full disk, the next start is only slower.
    if (isClean && this.#cleanStopFile && !this.#writer?.failure)
      await writePrivateFile(this.#cleanStopFile, digestOf(this.#table)).catch(() => undefined);
    await this.#store.db.close();
  }

  async #prepareFolder(folder: string, onFailure?: (error: SlipwayError) => void): Promise<void> {
    const cleanStopFile = join(folder, CLEAN_STOP_FILE);
    const indexedFor = readIfPresent(cleanStopFile);
    await rm(cleanStopFile, { force: true });
    // This syncs the folder, and so the removal above, before anything is written.
    const writer = new TableWriter(this.#store, await LogLengthsWriter.open(folder), onFailure);
    this.#writer = writer;
    redirectWrites(this.#store, (write) => writer.write(write));
    // Indexes first: the declaration's synced write then covers them.
    if (indexedFor !== digestOf(this.#table)) await this.#rebuildIndexes();
    await this.#declareTable();
  }

  /** Declared again at every start, so that a newer template takes effect. The items are not touched. */
  async #declareTable(): Promise<void> {
    const { TableName } = this.#table;
    await deleteKey(this.#store, `table~${TableName}`);
    await this.call('CreateTable', structuredClone(this.#table));
    while (valueAt(await this.call('DescribeTable', { TableName }), ['Table', 'TableStatus']) !== 'ACTIVE')
      await sleep(1);
    await shortenReads(this.#store, TableName);
  }

  /** dynalite writes an item and its index entries separately, so a kill can leave them inconsistent. */
  async #rebuildIndexes(): Promise<void> {
    for await (const key of this.#store.db.keys(keysUnder('index-'))) await deleteKey(this.#store, key);
    for await (const item of this.items()) await indexItem(this.#store, this.#table, item);
  }
}

async function openLevel({ db }: DynaliteStore, tornManifest: TornManifest | undefined): Promise<void> {
  try {
    await db.open();
  } catch (error) {
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    if (isErrorNamed(cause, 'LEVEL_LOCKED')) {
      throw new SlipwayError(
        'locked',
        `Another Slipway service is using ${db.location}. Stop it, or set another SLIPWAY_HOME.`,
      );
    }
    if (!messageOf(cause).startsWith('Corruption')) throw cannotWrite(db.location, cause);
    if (!tornManifest) throw damaged(db.location, `cannot be read (${messageOf(cause)})`);
    // LevelDB accepts a last record that is short, but not one that a power cut filled with other bytes.
    await truncate(tornManifest.file, tornManifest.validBytes);
    await db.open();
  }
}
