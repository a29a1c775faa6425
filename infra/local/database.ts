import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { digestOf } from '../../shared/model/digest.ts';
import { isErrorNamed, messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { groupCommit } from '../../shared/model/group-commit.ts';
import { valueAt } from '../../shared/model/json.ts';
import { TABLE_KEYS } from '../../shared/store/layout.ts';
import { damaged } from './damage.ts';
import * as dynalite from './dynalite.ts';
import { openLogLengths } from './log-lengths.ts';
import { makePrivateFolder, readIfPresent, writePrivateFile } from './private-files.ts';
import { checkTable, CLEAN_STOP_FILE, type Repair } from './table-check.ts';
import type { TableDefinition } from './template.ts';

type OnFailure = (error: SlipwayError) => void;

/** The template's table on dynalite, in a folder or in memory. */
export class Database {
  readonly #store: dynalite.Store;
  readonly #table: TableDefinition;
  /** Written at a clean stop. It holds the digest of the table definition that the indexes match. */
  readonly #cleanStopFile: string | undefined;
  #failure: SlipwayError | undefined;
  #stopWriting: (() => Promise<void>) | undefined;

  /** After a write error, `onFailure` is called once and every call is refused. */
  static async open(table: TableDefinition, folder?: string, onFailure?: OnFailure): Promise<Database> {
    if (folder === undefined) {
      const inMemory = new Database(table, undefined);
      await inMemory.#store.db.open();
      await inMemory.#declareTable();
      return inMemory;
    }
    const repair = checkTable(folder);
    await makePrivateFolder(folder);
    const database = new Database(table, folder);
    await openLevel(database.#store, repair);
    try {
      await database.#prepareFolder(folder, onFailure);
      return database;
    } catch (error) {
      await database.close({ isClean: false });
      throw isErrorNamed(error, 'ENOSPC', 'EDQUOT') ? cannotWrite(folder, error) : error;
    }
  }

  private constructor(table: TableDefinition, folder: string | undefined) {
    this.#store = dynalite.createStore(folder);
    this.#table = table;
    this.#cleanStopFile = folder && join(folder, CLEAN_STOP_FILE);
  }

  call(action: string, input: unknown): Promise<unknown> {
    return this.#failure ? Promise.reject(this.#failure) : dynalite.call(this.#store, action, input);
  }

  items(): AsyncIterable<dynalite.RawItem> {
    return this.#store.db.values(dynalite.keysUnder(`item-${this.#table.TableName}~`));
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
    await this.#stopWriting?.();
    // Written before the lock is released. If this fails, as on a full disk, the next start is only slower.
    if (isClean && this.#cleanStopFile && !this.#failure)
      await writePrivateFile(this.#cleanStopFile, digestOf(this.#table)).catch(() => undefined);
    await this.#store.db.close();
  }

  async #prepareFolder(folder: string, onFailure?: OnFailure): Promise<void> {
    const cleanStopFile = join(folder, CLEAN_STOP_FILE);
    const indexedFor = readIfPresent(cleanStopFile);
    await rm(cleanStopFile, { force: true });
    // This syncs the folder, and so the removal above, before anything is written.
    await this.#syncWrites(folder, onFailure);
    // Indexes first: the declaration's synced write then covers them.
    if (indexedFor !== digestOf(this.#table)) await this.#rebuildIndexes();
    await this.#declareTable();
  }

  /**
   * Acknowledges only what is on disk. The first error is final: LevelDB would append after the half-written record,
   * and the next start could read none of that.
   */
  async #syncWrites(folder: string, onFailure?: OnFailure): Promise<void> {
    const lengths = await openLogLengths(folder);
    const commit = groupCommit<dynalite.Write>(async (writes) => {
      if (this.#failure) throw this.#failure;
      try {
        await dynalite.writeSynced(this.#store, writes);
        await lengths.record();
      } catch (error) {
        this.#failure = cannotWrite(this.#store.db.location, error);
        onFailure?.(this.#failure);
        throw this.#failure;
      }
    });
    let lastWrite: Promise<void> | undefined;
    dynalite.redirectWrites(this.#store, (write) => (lastWrite = commit(write)));
    this.#stopWriting = async (): Promise<void> => {
      const stopping = new SlipwayError('unavailable', 'The service is stopping.');
      dynalite.redirectWrites(this.#store, () => Promise.reject(stopping));
      await lastWrite?.catch(() => undefined);
      await lengths.close();
    };
  }

  /** Declared again at every start, so that a newer template takes effect. The items are not touched. */
  async #declareTable(): Promise<void> {
    const { TableName } = this.#table;
    await dynalite.deleteKey(this.#store, `table~${TableName}`);
    await this.call('CreateTable', structuredClone(this.#table));
    while (valueAt(await this.call('DescribeTable', { TableName }), ['Table', 'TableStatus']) !== 'ACTIVE')
      await sleep(1);
    await dynalite.shortenReads(this.#store, TableName);
  }

  /** dynalite writes an item and its index entries separately, so a kill can leave them inconsistent. */
  async #rebuildIndexes(): Promise<void> {
    for await (const key of this.#store.db.keys(dynalite.keysUnder('index-')))
      await dynalite.deleteKey(this.#store, key);
    for await (const item of this.items()) await dynalite.indexItem(this.#store, this.#table, item);
  }
}

async function openLevel({ db }: dynalite.Store, repair: Repair | undefined): Promise<void> {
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
    if (!repair) throw damaged(db.location, `cannot be read (${messageOf(cause)})`);
    // LevelDB accepts a last record that is short, but not one that a power cut filled with other bytes.
    await repair();
    await db.open();
  }
}

function cannotWrite(folder: string, cause: unknown): SlipwayError {
  return new SlipwayError(
    'unavailable',
    `Slipway has stopped, as it cannot write to ${folder} (${messageOf(cause)}). ` +
      'Free some space or repair the disk, and run `slipway serve` again. Open operations will continue.',
  );
}
