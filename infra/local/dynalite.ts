/** dynalite's own modules, which have no types. Calling them directly needs no port, and is faster. */
import { createRequire } from 'node:module';
import { callbackify, promisify } from 'node:util';
import { LRUCache } from 'lru-cache';
import { isRecord } from '../../shared/model/json.ts';
import { INDEXES } from '../../shared/store/layout.ts';
import { AwsError } from './clients.ts';

type Callback<Result> = (error: unknown, result: Result) => void;
type ActionModule = (store: Store, input: unknown, done: Callback<unknown>) => void;
export type RawItem = Record<string, { S?: string; N?: string } | undefined>;
type MaybeItem = RawItem | null | undefined;
type Range = Record<'gte' | 'lt', string>;
type LevelIterator<T> = AsyncIterable<T> & { close(): Promise<void> };
export type Write = { type: 'put'; key: string; value: unknown } | { type: 'del'; key: string };

export interface Store {
  getTable(name: string, ...rest: [...unknown[], Callback<unknown>]): void;
  readonly db: {
    readonly location: string;
    put(key: string, value: unknown, done: Callback<void>): void;
    get(key: string, done: Callback<unknown>): void;
    getSync(key: string): unknown;
    open(): Promise<void>;
    close(): Promise<void>;
    del(key: string, done: Callback<void>): void;
    keys(range: Range): LevelIterator<string>;
    values(range: Range): LevelIterator<RawItem>;
  };
}

interface DbModule {
  create(options: { path?: string; createTableMs: number }): Store;
  updateIndexes(store: Store, table: unknown, old: MaybeItem, item: MaybeItem, done: Callback<void>): void;
}

interface ValidationsModule {
  /** Parses the request's expressions into members of it. Returns what is wrong with them, if anything. */
  validateExpressions(request: Record<string, unknown>): string | undefined;
  checkValidations(input: unknown, types: unknown, custom: unknown, store: Store): void;
}

type Action = (store: Store, request: object) => Promise<unknown>;

const actions = new Map<string, Action>();
const load = createRequire(import.meta.url);
const db = load('dynalite/db') as DbModule;
const validations = load('dynalite/validations') as ValidationsModule;

const INDEX_KEYS = Object.values(INDEXES).flatMap(({ partition, sort }) => [partition, sort]);
const updateIndexes = db.updateIndexes.bind(db);
// dynalite writes every index entry again with its item. Ours hold keys only, and most writes change none.
db.updateIndexes = (store, table, old, item, done): void => {
  const isUnchanged = (key: string): boolean =>
    old?.[key]?.S === item?.[key]?.S && old?.[key]?.N === item?.[key]?.N;
  if (INDEX_KEYS.every(isUnchanged)) done(null);
  else updateIndexes(store, table, old, item, done);
};

const parsedConditions = new LRUCache<string, object>({ max: 1000 });
const validateExpressions = validations.validateExpressions.bind(validations);
// dynalite parses a condition for every write. Nearly all of ours are `revision = N`, with a small N.
validations.validateExpressions = (request): string | undefined => {
  const { ConditionExpression, ExpressionAttributeNames, ExpressionAttributeValues, Item } = request;
  if (!Item || !ConditionExpression) return validateExpressions(request);
  const key = JSON.stringify([ConditionExpression, ExpressionAttributeNames, ExpressionAttributeValues]);
  request._condition = parsedConditions.get(key);
  if (request._condition) return undefined;
  const problem = validateExpressions(request);
  if (!problem && isRecord(request._condition)) parsedConditions.set(key, request._condition);
  return problem;
};

export function createStore(path: string | undefined): Store {
  const store = db.create({ path, createTableMs: 0 });
  // dynalite ends an iterator with `return`, which LevelDB's lack. One that stays open keeps old files from being removed.
  const closing = <T>(iterator: LevelIterator<T>): LevelIterator<T> =>
    Object.assign(iterator, { return: () => iterator.close() });
  const [keys, values] = [store.db.keys.bind(store.db), store.db.values.bind(store.db)];
  store.db.keys = (range): LevelIterator<string> => closing(keys(range));
  store.db.values = (range): LevelIterator<RawItem> => closing(values(range));
  return store;
}

/**
 * dynalite fetches the table's description for every call, and reads everything on another thread. Each of
 * these costs more than the call itself. Call this once the table is active, as it never changes after that.
 */
export async function shortenReads(store: Store, tableName: string): Promise<void> {
  const table = await promisify<string, unknown>(store.getTable.bind(store))(tableName);
  store.getTable = (_name, ...rest): void => (rest.at(-1) as Callback<unknown>)(null, table);
  store.db.get = (key, done): void => {
    try {
      setImmediate(done, null, store.db.getSync(key));
    } catch (error) {
      setImmediate(done, error, undefined);
    }
  };
}

/** Sends dynalite's writes to `write`, in order. */
export function redirectWrites(store: Store, write: (write: Write) => Promise<void>): void {
  const send = (change: Write, done: Callback<void>): void => {
    const written = write(change);
    if (!change.key.startsWith('index-')) return callbackify(() => written)(done);
    // Index entries share the sync of their item, which follows them and reports any failure.
    written.catch(() => undefined);
    process.nextTick(done, null);
  };
  store.db.put = (key, value, done): void => send({ type: 'put', key, value }, done);
  store.db.del = (key, done): void => send({ type: 'del', key }, done);
}

/** One record in LevelDB's log. dynalite's wrapper drops the options, so this calls the method beneath it. */
export function writeSynced({ db: level }: Store, writes: Write[]): Promise<void> {
  const prototype = Object.getPrototypeOf(level) as {
    batch(writes: Write[], options: { sync: boolean }): Promise<void>;
  };
  return prototype.batch.call(level, writes, { sync: true });
}

export function deleteKey(store: Store, key: string): Promise<void> {
  return promisify(store.db.del.bind(store.db))(key);
}

export function indexItem(store: Store, table: unknown, item: RawItem): Promise<void> {
  return promisify(updateIndexes)(store, table, null, item);
}

/** dynalite keeps everything in one LevelDB, under `table~`, `item-` and `index-`. */
export function keysUnder(prefix: string): Range {
  return { gte: prefix, lt: `${prefix}\xff` };
}

/** DynamoDB's rules and limits are checked. The JSON types are not, as the SDK's TypeScript types guarantee them. */
export async function call(store: Store, action: string, input: unknown): Promise<unknown> {
  const run = actions.get(action) ?? loadAction(action);
  actions.set(action, run);
  try {
    return await run(store, { ...(input as object) });
  } catch (error) {
    if (!isRecord(error) || !isRecord(error.body)) throw error;
    throw new AwsError(String(error.body.__type), String(error.body.message ?? error.body.Message));
  }
}

function loadAction(name: string): Action {
  const file = name.charAt(0).toLowerCase() + name.slice(1);
  const { types, custom } = load(`dynalite/validations/${file}`) as Record<string, unknown>;
  const run = promisify(load(`dynalite/actions/${file}`) as ActionModule);
  return (store, request) => {
    validations.checkValidations(request, types, custom, store);
    return run(store, request);
  };
}
