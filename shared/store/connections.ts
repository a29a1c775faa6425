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

  /** Secrets that were added one by one stay, unless the connection now has its own of that name. */
  async put(name: string, connection: Connection): Promise<ConnectionSummary> {
    const own = Object.keys(connection.secrets);
    await this.#secrets.put(secretName(name), JSON.stringify(connection));
    for (const secret of (await this.summary(name))?.added ?? []) {
      if (own.includes(secret)) await this.#secrets.delete(addedName(name, secret));
    }
    return this.#amend(name, (stored) => {
      const added = stored?.added.filter((secret) => !own.includes(secret)) ?? [];
      return {
        name,
        kind: connection.kind,
        secrets: [...own, ...added],
        added,
        rateLimit: connection.rate_limit,
      };
    });
  }

  /** It lies in a secret of its own, because whoever writes a connection cannot read it to add to it. */
  async addSecret(summary: ConnectionSummary, secret: string, value: string): Promise<ConnectionSummary> {
    await this.#secrets.put(addedName(summary.name, secret), value);
    return this.#amend(summary.name, (stored = summary) => ({
      ...stored,
      secrets: [...stored.secrets, secret],
      added: [...stored.added, secret],
    }));
  }

  /** Never cached, so that the next step uses a rotated credential. */
  async reveal(name: string): Promise<Connection | undefined> {
    const [text, summary] = await Promise.all([this.#secrets.get(secretName(name)), this.summary(name)]);
    if (text === undefined) return undefined;
    const connection = parseStored(name, text);
    const added = (summary?.added ?? []).map(async (secret) => {
      const value = await this.#secrets.get(addedName(name, secret));
      return value === undefined ? [] : [[secret, value] as const];
    });
    return {
      ...connection,
      secrets: { ...connection.secrets, ...Object.fromEntries((await Promise.all(added)).flat()) },
    };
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
    for (const secret of (await this.summary(name))?.added ?? [])
      await this.#secrets.delete(addedName(name, secret));
    await this.#secrets.delete(secretName(name));
    await this.#table.delete(keyOf(name));
  }

  async #amend(
    name: string,
    change: (stored?: ConnectionSummary) => Omit<ConnectionSummary, 'updatedAt'>,
  ): Promise<ConnectionSummary> {
    const sorted = (names: string[]): string[] => [...new Set(names)].sort();
    for (;;) {
      const item = await this.#table.get(keyOf(name));
      const draft = change(item && connectionSummarySchema.parse(item));
      const summary = {
        ...draft,
        secrets: sorted(draft.secrets),
        added: sorted(draft.added),
        updatedAt: isoTime(this.#clock.now()),
      };
      const revision = Number(item?.revision ?? 0);
      if (await this.#table.replace(revision, { ...keyOf(name), ...summary, revision: revision + 1 }))
        return summary;
    }
  }
}

function parseStored(name: string, text: string): Connection {
  try {
    return connectionSchema.parse(JSON.parse(text));
  } catch {
    // The parser's own message would quote the secret.
    throw new Error(
      `The stored connection "${name}" is damaged. Set it again with \`slipway connection set\`.`,
    );
  }
}

function addedName(connection: string, secret: string): string {
  return `${secretName(connection)}/added/${secret}`;
}

function keyOf(name: string): Key {
  return { pk: PARTITION, sk: name };
}

function secretName(name: string): string {
  return `connections/${name}`;
}
