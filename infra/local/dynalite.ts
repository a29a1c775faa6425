/** dynalite's own modules, which have no types. Calling them directly needs no port, and is faster. */
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { isRecord } from '../../shared/model/json.ts';
import { AwsError } from './clients.ts';

type Callback<Result> = (error: unknown, result: Result) => void;
export type RawItem = Record<string, { S?: string; N?: string } | undefined>;

export interface Range {
  readonly gte: string;
  readonly lt: string;
}

export interface DynaliteStore {
  readonly db: {
    open(): Promise<void>;
    close(): Promise<void>;
    del(key: string): Promise<void>;
    clear(range: Range): Promise<void>;
    values(range: Range): AsyncIterable<RawItem>;
  };
}

interface DbModule {
  create(options: { path?: string; createTableMs: number }): DynaliteStore;
  updateIndexes(store: DynaliteStore, table: unknown, old: null, item: RawItem, done: Callback<void>): void;
}

interface ValidationsModule {
  checkTypes(input: unknown, types: unknown): unknown;
  checkValidations(input: unknown, types: unknown, custom: unknown, store: DynaliteStore): void;
}

const load = createRequire(import.meta.url);
const db = load('dynalite/db') as DbModule;
const validations = load('dynalite/validations') as ValidationsModule;

export function createDynaliteStore(path: string | undefined): DynaliteStore {
  return db.create({ path, createTableMs: 0 });
}

export function indexItem(store: DynaliteStore, table: unknown, item: RawItem): Promise<void> {
  return promisify(db.updateIndexes.bind(db))(store, table, null, item);
}

/** dynalite files everything in one LevelDB, under `table~`, `item-` and `index-`. */
export function keysUnder(prefix: string): Range {
  return { gte: prefix, lt: `${prefix}\xff` };
}

export async function callDynalite(store: DynaliteStore, action: string, input: unknown): Promise<unknown> {
  const file = action.charAt(0).toLowerCase() + action.slice(1);
  const { types, custom } = load(`dynalite/validations/${file}`) as { types: unknown; custom: unknown };
  const run = load(`dynalite/actions/${file}`) as (
    store: DynaliteStore,
    input: unknown,
    done: Callback<unknown>,
  ) => void;
  try {
    const typed = validations.checkTypes(input, types);
    validations.checkValidations(typed, types, custom, store);
    return await promisify(run)(store, typed);
  } catch (error) {
    if (!isRecord(error) || !isRecord(error.body)) throw error;
    throw new AwsError(String(error.body.__type), String(error.body.message ?? error.body.Message));
  }
}
