import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { isoTime, type Clock } from '../model/clock.ts';
import {
  connectionSchema,
  connectionSummarySchema,
  type Connection,
  type ConnectionSummary,
} from '../model/connection.ts';
import { TransientError, tryOrUndefined } from '../model/errors.ts';
import type { Candidate } from '../model/services.ts';
import type { Page } from '../model/routes.ts';
import type { Key } from './layout.ts';
import { Repository } from './repository.ts';
import type { SecretStore } from './secrets.ts';
import type { Table } from './table.ts';

const PARTITION = 'connections';
/** For this long after a write, a secret is read by version. Later the latest is read, so direct edits take effect. */
const LAG_MS = 15 * 60_000;
/** Longer than the request that deletes a connection can last. */
const DELETE_MS = 60_000;

const itemSchema = connectionSummarySchema.extend({
  revision: z.int().default(0),
  /** The latest writes, by the secret's name. */
  writes: z.record(z.string(), z.object({ version: z.string(), at: z.number() })).default({}),
  deletingUntil: z.number().optional(),
});
type ConnectionItem = z.infer<typeof itemSchema>;

/** Connections are kept in the secret store. The table holds a summary of each, so that listing reads no secret. */
export class Connections extends Repository {
  readonly #secrets: SecretStore;

  constructor(table: Table, secrets: SecretStore, clock: Clock) {
    super(table, clock);
    this.#secrets = secrets;
  }

  /** Secrets that were added one by one stay, unless the connection now has its own of that name. */
  async put(name: string, connection: Connection): Promise<ConnectionSummary> {
    const own = Object.keys(connection.secrets);
    const write = await this.#write(secretName(name), JSON.stringify(connection));
    for (const secret of (await this.summary(name))?.added ?? []) {
      if (own.includes(secret)) await this.#secrets.delete(secretName(name, 'added', secret));
    }
    return this.#amend(name, write, (stored) => {
      const added = stored?.added.filter((secret) => !own.includes(secret)) ?? [];
      return {
        name,
        kind: connection.kind,
        secrets: [...own, ...added],
        added,
        checkTargets: connection.check_targets,
        rateLimit: connection.rate_limit,
      };
    });
  }

  /** Stored as a separate secret, because the API can write a connection but cannot read it in order to add to it. */
  async addSecret(summary: ConnectionSummary, secret: string, value: string): Promise<ConnectionSummary> {
    const write = await this.#write(secretName(summary.name, 'added', secret), value);
    return this.#amend(summary.name, write, (stored = summary) => ({
      ...stored,
      secrets: [...stored.secrets, secret],
      added: [...stored.added, secret],
    }));
  }

  /** Never cached, so that the next step uses a rotated credential. */
  async reveal(name: string): Promise<Connection | undefined> {
    const item = await this.#item(name);
    if (this.clock.now() < (item?.deletingUntil ?? 0))
      throw new TransientError(`Connection "${name}" is being deleted.`, { hadNoEffect: true });
    const text = await this.#read(item, secretName(name));
    if (text === undefined) return undefined;
    const connection = parseStored(name, text);
    const added = (item?.added ?? []).map(async (secret) => {
      const value = await this.#read(item, secretName(name, 'added', secret));
      return value === undefined ? [] : [[secret, value] as const];
    });
    const secrets = { ...connection.secrets, ...Object.fromEntries((await Promise.all(added)).flat()) };
    return { ...connection, secrets };
  }

  /** Keeps a connection that is yet to be accepted in the secret store, for as long as `use` runs. */
  async withCandidate<Result>(
    name: string,
    connection: Connection,
    use: (candidate: Candidate) => Promise<Result>,
  ): Promise<Result> {
    const id = randomUUID();
    try {
      const version = await this.#secrets.put(secretName(name, 'candidate', id), JSON.stringify(connection));
      return await use({ id, version: version ?? undefined });
    } finally {
      await this.#secrets.delete(secretName(name, 'candidate', id));
    }
  }

  async revealCandidate(name: string, { id, version }: Candidate): Promise<Connection> {
    return parseStored(name, (await this.#secrets.get(secretName(name, 'candidate', id), version)) ?? '');
  }

  async summary(name: string): Promise<ConnectionSummary | undefined> {
    const item = await this.#item(name);
    return item && connectionSummarySchema.parse(item);
  }

  async list(
    limit: number,
    afterName?: string,
    isWanted?: (name: string) => boolean,
  ): Promise<Page<ConnectionSummary>> {
    const after = afterName === undefined ? undefined : connectionKey(afterName);
    const filter = isWanted && (({ sk }: Key): boolean => isWanted(sk));
    const found = await this.table.query({ partition: PARTITION, after, limit: limit + 1, filter });
    const items = found.slice(0, limit).map((item) => connectionSummarySchema.parse(item));
    return { items, next: found.length > limit ? items.at(-1)?.name : undefined };
  }

  /** Steps cannot open the connection while `assertUnused` runs, so none can start using it during the check. */
  async delete(name: string, assertUnused: () => Promise<void>): Promise<void> {
    await this.#markDeleting(name, this.clock.now() + DELETE_MS);
    await assertUnused().catch(async (error: unknown) => {
      await this.#markDeleting(name, undefined);
      throw error;
    });
    // Delete the secrets first, so that a crash cannot leave a credential that is no longer listed.
    for (const secret of (await this.summary(name))?.added ?? [])
      await this.#secrets.delete(secretName(name, 'added', secret));
    await this.#secrets.delete(secretName(name));
    await this.table.delete(connectionKey(name));
  }

  async #item(name: string): Promise<ConnectionItem | undefined> {
    const item = await this.table.get(connectionKey(name));
    return item && itemSchema.parse(item);
  }

  #read(item: ConnectionItem | undefined, secret: string): Promise<string | undefined> {
    return this.#secrets.get(secret, this.#recentWrites(item)[secret]?.version);
  }

  async #write(secret: string, value: string): Promise<ConnectionItem['writes']> {
    const version = await this.#secrets.put(secret, value);
    return version ? { [secret]: { version, at: this.clock.now() } } : {};
  }

  #recentWrites(item: ConnectionItem | undefined): ConnectionItem['writes'] {
    const writes = Object.entries(item?.writes ?? {});
    return Object.fromEntries(writes.filter(([, { at }]) => this.clock.now() - at < LAG_MS));
  }

  async #markDeleting(name: string, deletingUntil: number | undefined): Promise<void> {
    for (;;) {
      const item = await this.#item(name);
      if (!item || (await this.#save({ ...item, deletingUntil }))) return;
    }
  }

  async #amend(
    name: string,
    write: ConnectionItem['writes'],
    change: (stored?: ConnectionSummary) => Omit<ConnectionSummary, 'updatedAt'>,
  ): Promise<ConnectionSummary> {
    const sorted = (names: string[]): string[] => [...new Set(names)].sort();
    for (;;) {
      const item = await this.#item(name);
      const draft = change(item && connectionSummarySchema.parse(item));
      const summary = {
        ...draft,
        secrets: sorted(draft.secrets),
        added: sorted(draft.added),
        updatedAt: isoTime(this.clock.now()),
      };
      const writes = { ...this.#recentWrites(item), ...write };
      if (await this.#save({ revision: 0, ...item, ...summary, writes })) return summary;
    }
  }

  #save(item: ConnectionItem): Promise<boolean> {
    const next = { ...connectionKey(item.name), ...item, revision: item.revision + 1 };
    return this.table.replace(item.revision, next);
  }
}

function parseStored(name: string, text: string): Connection {
  const connection = tryOrUndefined(() => connectionSchema.parse(JSON.parse(text)));
  if (connection) return connection;
  throw new Error(
    `The stored connection "${name}" is damaged. Set it again with \`slipway connection set\`.`,
  );
}

export function connectionKey(name: string): Key {
  return { pk: PARTITION, sk: name };
}

/** The secret that holds a connection or, given a `part`, an added secret or a candidate of it. */
function secretName(name: string, ...part: [] | ['added' | 'candidate', string]): string {
  return ['connections', name, ...part].join('/');
}
