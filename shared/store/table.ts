import { randomUUID } from 'node:crypto';
import {
  BatchGetItemCommand,
  DeleteItemCommand,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type AttributeValue,
  type DynamoDBClient,
  type QueryCommandInput,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { isErrorNamed } from '../model/errors.ts';
import { FORMAT, TABLE_KEYS, type Index, type Key } from './layout.ts';

export type Item = Record<string, unknown> & Key;

export interface Range {
  readonly index?: Index;
  readonly partition: string;
  /** A condition on the sort key. */
  readonly where?: { readonly prefix: string } | { readonly atMost: number };
  /** The keys of the last item already read. */
  readonly after?: Record<string, unknown>;
  readonly descending?: boolean;
  readonly limit?: number;
}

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
    return new Table(
      this.#client,
      this.#name,
      new Map(keys.map((key) => [spell(key), found.get(spell(key))])),
    );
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
    const found = new Map<string, Item>();
    const wanted = new Map(keys.map((key) => [spell(key), encode({ pk: key.pk, sk: key.sk })]));
    const waiting = [...wanted.values()];
    while (waiting.length > 0) {
      const RequestItems = { [this.#name]: { Keys: waiting.splice(0, BATCH_SIZE), ConsistentRead: true } };
      const response = await this.#client.send(new BatchGetItemCommand({ RequestItems }));
      for (const item of (response.Responses?.[this.#name] ?? []).map(decode)) found.set(spell(item), item);
      // DynamoDB throws when it serves no key at all, so this loop always advances.
      waiting.push(...(response.UnprocessedKeys?.[this.#name]?.Keys ?? []));
    }
    return [...wanted.keys()].flatMap((key) => found.get(key) ?? []);
  }

  async put(item: Item): Promise<void> {
    await this.#client.send(
      new PutItemCommand({ TableName: this.#name, Item: encode({ ...item, format: FORMAT }) }),
    );
  }

  /** Writes if the stored item has this `revision` or, given none, if there is no item. */
  async putIfAt(revision: number | undefined, item: Item): Promise<boolean> {
    const condition =
      revision === undefined
        ? { ConditionExpression: `attribute_not_exists(${TABLE_KEYS.partition})` }
        : { ConditionExpression: 'revision = :at', ExpressionAttributeValues: encode({ ':at': revision }) };
    try {
      await this.#client.send(
        new PutItemCommand({
          TableName: this.#name,
          Item: encode({ ...item, format: FORMAT }),
          ...condition,
        }),
      );
      return true;
    } catch (error) {
      if (isErrorNamed(error, 'ConditionalCheckFailedException')) return false;
      throw error;
    }
  }

  /** Like `putIfAt`, where revision 0 is no item, and safe against the SDK's own retry. */
  async replace(revision: number, item: Item): Promise<boolean> {
    const writeId = randomUUID();
    if (await this.putIfAt(revision === 0 ? undefined : revision, { ...item, writeId })) return true;
    // The SDK repeats a write whose response was lost, and the repeat then fails against the first attempt.
    return (await this.get({ pk: item.pk, sk: item.sk }))?.writeId === writeId;
  }

  /** Deletes the item unless it has been written again since `instant`. */
  async deleteIfStoredBy({ pk, sk }: Key, instant: number): Promise<void> {
    const condition = {
      ConditionExpression: 'storedAt <= :by',
      ExpressionAttributeValues: encode({ ':by': instant }),
    };
    try {
      await this.#client.send(
        new DeleteItemCommand({ TableName: this.#name, Key: encode({ pk, sk }), ...condition }),
      );
    } catch (error) {
      if (!isErrorNamed(error, 'ConditionalCheckFailedException')) throw error;
    }
  }

  async delete({ pk, sk }: Key): Promise<void> {
    await this.#client.send(new DeleteItemCommand({ TableName: this.#name, Key: encode({ pk, sk }) }));
  }

  /** Reads a range, across DynamoDB's own pages, up to its limit. */
  async query(range: Range): Promise<Item[]> {
    const items: Item[] = [];
    let after = range.after && encode(range.after);
    do {
      const response = await this.#client.send(
        new QueryCommand({
          TableName: this.#name,
          ...describeRange(range),
          ExclusiveStartKey: after,
          Limit: range.limit && range.limit - items.length,
        }),
      );
      items.push(...(response.Items ?? []).map(decode));
      after = response.LastEvaluatedKey;
    } while (after && items.length < (range.limit ?? Infinity));
    return items;
  }
}

function describeRange({ index, partition, where, descending }: Range): Partial<QueryCommandInput> {
  const keys = index ?? TABLE_KEYS;
  const [condition, bound] =
    where === undefined
      ? ['', undefined]
      : 'prefix' in where
        ? [' AND begins_with(#sort, :bound)', where.prefix]
        : [' AND #sort <= :bound', where.atMost];
  return {
    IndexName: index?.name,
    ConsistentRead: index === undefined,
    ScanIndexForward: !descending,
    KeyConditionExpression: `#partition = :partition${condition}`,
    ExpressionAttributeNames: { '#partition': keys.partition, ...(where && { '#sort': keys.sort }) },
    ExpressionAttributeValues: encode({ ':partition': partition, ':bound': bound }),
  };
}

function spell({ pk, sk }: Key): string {
  return `${pk}\n${sk}`;
}

function encode(value: object): Record<string, AttributeValue> {
  return marshall(value, { removeUndefinedValues: true });
}

function decode(attributes: Record<string, AttributeValue>): Item {
  const item = unmarshall(attributes) as Item;
  if (typeof item.format === 'number' && item.format > FORMAT) {
    throw new Error(
      `${item.pk} is in format ${item.format}, from a newer Slipway. Upgrade this one to read it.`,
    );
  }
  return item;
}
