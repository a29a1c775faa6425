import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  BatchGetItemCommand,
  DeleteItemCommand,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type AttributeValue,
  type DynamoDBClient,
  type PutItemInput,
  type QueryCommandInput,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { ignoringErrors, messageOf, shorten } from '../model/errors.ts';
import { FORMAT, TABLE_KEYS, type Index, type Key } from './layout.ts';

export type Item = Record<string, unknown> & Key;

export type OnUnreadable = (error: Error) => void;

export interface Range {
  readonly index?: Index;
  readonly partition: string;
  /** Conditions on the sort key. Give at most one. */
  readonly prefix?: string;
  readonly atMost?: number;
  readonly between?: readonly [from: string, to: string];
  /** The keys of the last item already read. */
  readonly after?: object;
  readonly descending?: boolean;
  readonly limit?: number;
  /** Items that it refuses are left out, and do not count toward the limit. */
  readonly filter?: (item: Item) => boolean;
}

type Condition = Pick<PutItemInput, 'ConditionExpression' | 'ExpressionAttributeValues'>;

const BATCH_SIZE = 100;

/** The one place that speaks to DynamoDB. Reads from the table itself are strongly consistent. */
export class Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;
  readonly #readAhead: Map<string, Item | undefined>;

  constructor(client: DynamoDBClient, name: string, readAhead: Map<string, Item | undefined> = new Map()) {
    this.#client = client;
    this.#name = name;
    this.#readAhead = readAhead;
  }

  /** Reads these items in one call. The table that it returns serves the first `get` of each from that. */
  async readAhead(keys: readonly Key[]): Promise<Table> {
    if (keys.length < 2) return this;
    const found = new Map((await this.getMany(keys)).map((item) => [spell(item), item]));
    const results = new Map(keys.map(spell).map((key) => [key, found.get(key)]));
    return new Table(this.#client, this.#name, results);
  }

  async get(key: Key): Promise<Item | undefined> {
    const known = this.#readAhead.get(spell(key));
    if (this.#readAhead.delete(spell(key))) return known;
    const request = { TableName: this.#name, Key: encode(key), ConsistentRead: true };
    const { Item: item } = await this.#client.send(new GetItemCommand(request));
    return item && decode(item);
  }

  /** The items that exist, once each and in the order of their keys. */
  async getMany(keys: readonly Key[]): Promise<Item[]> {
    return (await this.#fetch(keys)).map(inKnownFormat);
  }

  /** Like `getMany`, through `read`. With `onUnreadable`, an item that cannot be read is reported and left out. */
  async readMany<T>(
    keys: readonly Key[],
    read: (item: Item) => T,
    onUnreadable?: OnUnreadable,
  ): Promise<T[]> {
    return (await this.#fetch(keys)).flatMap((item) => {
      try {
        return [read(inKnownFormat(item))];
      } catch (cause) {
        const error = new Error(`The item ${item.pk} cannot be read. ${shorten(messageOf(cause), 1000)}`);
        if (!onUnreadable) throw error;
        onUnreadable(error);
        return [];
      }
    });
  }

  async #fetch(keys: readonly Key[]): Promise<Item[]> {
    const found = new Map<string, Item>();
    const wanted = new Map(keys.map((key) => [spell(key), encode({ pk: key.pk, sk: key.sk })]));
    const waiting = [...wanted.values()];
    for (let throttles = 0; waiting.length > 0;) {
      if (throttles > 0) await sleep(backoffMs(throttles));
      const RequestItems = { [this.#name]: { Keys: waiting.splice(0, BATCH_SIZE), ConsistentRead: true } };
      const response = await this.#client.send(new BatchGetItemCommand({ RequestItems }));
      for (const attributes of response.Responses?.[this.#name] ?? []) {
        const item = unmarshall(attributes) as Item;
        found.set(spell(item), item);
      }
      // DynamoDB throws when it serves no key at all, so this loop always advances.
      const unprocessed = response.UnprocessedKeys?.[this.#name]?.Keys ?? [];
      throttles = unprocessed.length > 0 ? throttles + 1 : 0;
      waiting.push(...unprocessed);
    }
    return [...wanted.keys()].flatMap((key) => found.get(key) ?? []);
  }

  async put(item: Item, condition?: Condition): Promise<void> {
    const request = { TableName: this.#name, Item: encode({ ...item, format: FORMAT }), ...condition };
    await this.#client.send(new PutItemCommand(request));
  }

  /** Writes if the stored item has this `revision` or, given none, if there is no item. */
  putIfAt(revision: number | undefined, item: Item): Promise<boolean> {
    const isAbsent = conditionOf(`attribute_not_exists(${TABLE_KEYS.partition})`);
    const condition = revision === undefined ? isAbsent : conditionOf('revision = :at', { ':at': revision });
    return isAccepted(this.put(item, condition));
  }

  /** Like `putIfAt`, where revision 0 is no item, and safe against the SDK's own retry. */
  async replace(revision: number, item: Item): Promise<boolean> {
    const writeId = randomUUID();
    if (await this.putIfAt(revision === 0 ? undefined : revision, { ...item, writeId })) return true;
    // The SDK repeats a write whose response was lost, and the repeat then fails against the first attempt.
    return (await this.get({ pk: item.pk, sk: item.sk }))?.writeId === writeId;
  }

  /** Writes if the stored item has this `createdAt`. */
  putIfCreatedAt(instant: number, item: Item): Promise<boolean> {
    return isAccepted(this.put(item, conditionOf('createdAt = :at', { ':at': instant })));
  }

  /** Deletes the item unless it has been written again since `instant`. */
  deleteIfStoredBy(key: Key, instant: number): Promise<boolean> {
    return isAccepted(this.delete(key, conditionOf('storedAt <= :by', { ':by': instant })));
  }

  async delete({ pk, sk }: Key, condition?: Condition): Promise<void> {
    const request = { TableName: this.#name, Key: encode({ pk, sk }), ...condition };
    await this.#client.send(new DeleteItemCommand(request));
  }

  /** Reads a range, across DynamoDB's own pages, up to its limit. */
  async query(range: Range): Promise<Item[]> {
    const request = { TableName: this.#name, ...describeRange(range) };
    const items: Item[] = [];
    const { limit, filter } = range;
    let after = range.after && encode(range.after);
    do {
      const page = { ExclusiveStartKey: after, Limit: filter ? undefined : limit && limit - items.length };
      const response = await this.#client.send(new QueryCommand({ ...request, ...page }));
      items.push(...(response.Items ?? []).map(decode).filter((item) => filter?.(item) ?? true));
      after = response.LastEvaluatedKey;
    } while (after && items.length < (limit ?? Infinity));
    return items.slice(0, limit);
  }
}

/** From 25 ms to a second, with jitter. */
function backoffMs(throttles: number): number {
  return Math.min(25 * 2 ** throttles, 1000) * (0.5 + Math.random() / 2);
}

function conditionOf(expression: string, values?: object): Condition {
  return { ConditionExpression: expression, ...(values && { ExpressionAttributeValues: encode(values) }) };
}

/** Whether a write met its condition. */
async function isAccepted(write: Promise<void>): Promise<boolean> {
  const accepted = write.then(() => true);
  return (await ignoringErrors(accepted, 'ConditionalCheckFailedException')) ?? false;
}

function describeRange(range: Range): Partial<QueryCommandInput> {
  const { index, partition, prefix, atMost, between: [from, to] = [], descending } = range;
  const keys = index ?? TABLE_KEYS;
  const bound = prefix ?? atMost ?? to;
  const isBounded = bound !== undefined;
  const comparison = from === undefined ? '#sort <= :bound' : '#sort BETWEEN :from AND :bound';
  const condition = prefix === undefined ? comparison : 'begins_with(#sort, :bound)';
  return {
    IndexName: index?.name,
    ConsistentRead: index === undefined,
    ScanIndexForward: !descending,
    KeyConditionExpression: `#partition = :partition${isBounded ? ` AND ${condition}` : ''}`,
    ExpressionAttributeNames: { '#partition': keys.partition, ...(isBounded && { '#sort': keys.sort }) },
    ExpressionAttributeValues: encode({ ':partition': partition, ':from': from, ':bound': bound }),
  };
}

function spell({ pk, sk }: Key): string {
  return `${pk}\n${sk}`;
}

function encode(value: object): Record<string, AttributeValue> {
  return marshall(value, { removeUndefinedValues: true });
}

function decode(attributes: Record<string, AttributeValue>): Item {
  return inKnownFormat(unmarshall(attributes) as Item);
}

function inKnownFormat(item: Item): Item {
  if (typeof item.format === 'number' && item.format > FORMAT) {
    throw new Error(
      `${item.pk} is in format ${item.format}, from a newer Slipway. Upgrade this one to read it.`,
    );
  }
  return item;
}
