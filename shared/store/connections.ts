import { isoTime, type Clock } from '../model/clock.ts';
import {
  connectionSchema,
  connectionSummarySchema,
  type Connection,
  type ConnectionSummary,
} from '../model/connection.ts';
import type { Page } from '../model/routes.ts';
import type { Key } from './layout.ts';
import type { SecretStore } from './secrets.ts';
import type { Table } from './table.ts';

const PARTITION = 'connections';

/** A connection lies in the secret store. The table holds a summary, so that listing reads no secret. */
export class Connections {
  readonly #table: Table;
  readonly #secrets: SecretStore;
  readonly #clock: Clock;

  constructor(table: Table, secrets: SecretStore, clock: Clock) {
    this.#table = table;
    this.#secrets = secrets;
    this.#clock = clock;
  }

  async put(name: string, connection: Connection): Promise<ConnectionSummary> {
    const summary = {
      name,
      kind: connection.kind,
      secrets: Object.keys(connection.secrets).sort(),
      updatedAt: isoTime(this.#clock.now()),
    };
    await this.#secrets.put(secretName(name), JSON.stringify(connection));
    await this.#table.put({ ...keyOf(name), ...summary });
    return summary;
  }

  /** Never cached, so that the next step uses a rotated credential. */
  async reveal(name: string): Promise<Connection | undefined> {
    const text = await this.#secrets.get(secretName(name));
    if (text === undefined) return undefined;
    try {
      return connectionSchema.parse(JSON.parse(text));
    } catch {
      // The parser's own message would quote the secret.
      throw new Error(
        `The stored connection "${name}" is damaged. Set it again with \`slipway connection set\`.`,
      );
    }
  }

  async summary(name: string): Promise<ConnectionSummary | undefined> {
    const item = await this.#table.get(keyOf(name));
    return item && connectionSummarySchema.parse(item);
  }

  async list(limit: number, afterName?: string): Promise<Page<ConnectionSummary>> {
    const after = afterName === undefined ? undefined : { ...keyOf(afterName) };
    const found = await this.#table.query({ partition: PARTITION, after, limit: limit + 1 });
    const items = found.slice(0, limit).map((item) => connectionSummarySchema.parse(item));
    return { items, next: found.length > limit ? items.at(-1)?.name : undefined };
  }

  /** The secret goes first, so that a crash leaves no credential that the list does not show. */
  async delete(name: string): Promise<void> {
    await this.#secrets.delete(secretName(name));
    await this.#table.delete(keyOf(name));
  }
}

function keyOf(name: string): Key {
  return { pk: PARTITION, sk: name };
}

function secretName(name: string): string {
  return `connections/${name}`;
}
