import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { digestOf } from '../../shared/model/digest.ts';
import { isErrorNamed, SlipwayError } from '../../shared/model/errors.ts';
import { valueAt } from '../../shared/model/json.ts';
import { TABLE_KEYS } from '../../shared/store/layout.ts';
import {
  callDynalite,
  createDynaliteStore,
  indexItem,
  keysUnder,
  shortenReads,
  type DynaliteStore,
  type RawItem,
} from './dynalite.ts';
import type { TableDefinition } from './template.ts';

/** The template's table on dynalite, in a folder or in memory. */
export class Database {
  readonly #store: DynaliteStore;
  readonly #table: TableDefinition;
  /** Written at a clean stop, holding what the indexes were built for. */
  readonly #cleanStopFile: string | undefined;

  static async open(table: TableDefinition, folder?: string): Promise<Database> {
    const database = new Database(table, folder);
    await database.#store.db.open().catch((error: unknown) => {
      if (!(error instanceof Error) || !isErrorNamed(error.cause, 'LEVEL_LOCKED')) throw error;
      throw new SlipwayError(
        'locked',
        `Another Slipway service is using ${folder}. Stop it, or set another SLIPWAY_HOME.`,
      );
    });
    await database.#declareTable();
    await database.#repairIndexesUnlessClean();
    return database;
  }

  private constructor(table: TableDefinition, folder: string | undefined) {
    this.#store = createDynaliteStore(folder);
    this.#table = table;
    this.#cleanStopFile = folder && join(folder, 'clean-stop');
  }

  call(action: string, input: unknown): Promise<unknown> {
    return callDynalite(this.#store, action, input);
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

  async close({ isQuiet }: { isQuiet: boolean }): Promise<void> {
    await this.#store.db.close();
    if (isQuiet && this.#cleanStopFile) await writeFile(this.#cleanStopFile, digestOf(this.#table));
  }

  /** Declared afresh at every start, so that a newer template takes effect. The items are not touched. */
  async #declareTable(): Promise<void> {
    const { TableName } = this.#table;
    await this.#store.db.del(`table~${TableName}`);
    await this.call('CreateTable', structuredClone(this.#table));
    while (valueAt(await this.call('DescribeTable', { TableName }), ['Table', 'TableStatus']) !== 'ACTIVE')
      await pause(1);
    await shortenReads(this.#store, TableName);
  }

  /** dynalite writes an item and its index entries separately, so a kill can leave them apart. */
  async #repairIndexesUnlessClean(): Promise<void> {
    if (!this.#cleanStopFile) return;
    const builtFor = await readFile(this.#cleanStopFile, 'utf8').catch(() => undefined);
    await rm(this.#cleanStopFile, { force: true });
    if (builtFor === digestOf(this.#table)) return;
    await this.#store.db.clear(keysUnder('index-'));
    for await (const item of this.items()) await indexItem(this.#store, this.#table, item);
  }
}
