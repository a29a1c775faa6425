/** Reads all that a service stores, a page at a time. It takes no lock: the caller compares fingerprints instead. */
import pLimit from 'p-limit';
import { digestOf } from '../../model/digest.ts';
import { SlipwayError } from '../../model/errors.ts';
import { findKind } from '../../model/kind.ts';
import type { Page, Transfer } from '../../model/routes.ts';
import {
  countFitting,
  PAGE_ITEMS,
  type StateEntry,
  type StateFile,
  type StateItem,
  type StateKey,
} from '../../model/state.ts';
import { requireBackup, storedBackups } from '../../store/backups.ts';
import { hashOfUpload, UPLOADS } from '../../store/files.ts';
import { FORMAT } from '../../store/layout.ts';
import { ownerOfRollout } from '../../store/rollouts.ts';
import { requireRollout } from '../rollouts/record.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest, recordOf, requestOf } from '../stored.ts';

export const AT_ONCE = 16;
/** A cursor among the items is a document's hash or, once those are all read, this and an operation's id. */
const HISTORY = 'history:';

/** The name that an entry's documents are filed under. */
export function ownerOf({ type, name }: StateKey): string {
  return type === 'rollout' ? ownerOfRollout(name) : name;
}

export async function listKeys(runtime: Runtime, cursor?: string): Promise<Page<StateKey>> {
  // A deleted cluster's backups may outlast its history.
  const backups = await storedBackups(await runtime.files());
  const withBackups = backups.map(({ cluster }): StateKey => ({ type: 'cluster', name: cluster }));
  return pageAfter(cursor, [...(await runtime.store.inventory.keys()), ...withBackups], ownerOf);
}

export async function listFiles(runtime: Runtime, cursor?: string): Promise<Page<StateFile>> {
  const store = await runtime.files();
  const uploads = (await store.list(UPLOADS)).map(({ key, bytes }) => ({ key, bytes }));
  const backups = (await storedBackups(store)).map(({ key, bytes, cluster, id, isScheduled, createdAt }) => ({
    key,
    bytes,
    backup: { cluster, id, isScheduled, takenAt: createdAt },
  }));
  return pageAfter(cursor, [...uploads, ...backups], ({ key }) => key);
}

export async function exportEntries(runtime: Runtime, keys: StateKey[]): Promise<StateEntry[]> {
  const entries = await pLimit(AT_ONCE).map(keys, async (key) => ({
    ...key,
    format: FORMAT,
    ...(await (key.type === 'rollout' ? describeRollout : describeCluster)(runtime, key.name)),
  }));
  return entries.slice(0, countFitting(entries));
}

type Description = Omit<StateEntry, keyof StateKey | 'format'>;

async function describeCluster(runtime: Runtime, name: string): Promise<Description> {
  const record = await recordOf(runtime, name);
  const { open, epoch, memory, vault, agenda } = record;
  const manifest = await readOptionalManifest(runtime, name, record.manifest);
  return {
    // Unsent events and the tick's claim are this service's own business.
    record: { ...record, events: undefined, agenda: agenda && { ...agenda, claimedUntil: undefined } },
    managed: manifest && {
      kind: manifest.kind,
      connection: manifest.connection,
      // The first release kept vaults without noting them on the record.
      mayHaveVault: vault !== undefined || findKind(runtime.kinds, manifest.kind)?.requires?.vault === true,
    },
    isBusy: open !== undefined,
    // Every operation raises the epoch. A query, such as one that trusts a host, can change the other two.
    fingerprint: digestOf({ epoch, memory, vault }),
  };
}

async function describeRollout(runtime: Runtime, id: string): Promise<Description> {
  const record = await requireRollout(runtime, id);
  return {
    record: { ...record, events: undefined },
    isBusy: record.finishedAt === undefined,
    fingerprint: digestOf(record.epoch),
  };
}

/** The reports of single steps are left out: they are read only while an operation is open, and its outcome has them. */
export async function exportItems(
  runtime: Runtime,
  key: StateKey,
  cursor?: string,
): Promise<Page<StateItem>> {
  const { documents, operations } = runtime.store;
  const owner = ownerOf(key);
  if (!cursor?.startsWith(HISTORY)) {
    const stored = await documents.list(owner, PAGE_ITEMS + 1, cursor);
    const { items, next } = firstPage(stored, ({ json }) => digestOf(json));
    return { items, next: next ?? (key.type === 'cluster' ? HISTORY : undefined) };
  }
  const before = cursor === HISTORY ? undefined : await requestOf(runtime, cursor.slice(HISTORY.length));
  const history = await pLimit(AT_ONCE).map(
    await operations.history(owner, PAGE_ITEMS + 1, before),
    async (outcome) => ({
      request: await requestOf(runtime, outcome.id),
      outcome,
      logs: outcome.error === undefined ? undefined : await operations.logs(outcome.id),
    }),
  );
  return firstPage(history, ({ outcome }) => HISTORY + outcome.id);
}

export async function exportFile(runtime: Runtime, { key, backup }: StateFile): Promise<Transfer> {
  const store = await runtime.files();
  if (backup) return store.downloadTransfer((await requireBackup(store, backup.cluster, backup.id)).key);
  if (hashOfUpload(key) === undefined) throw new SlipwayError('invalid', 'That is not the key of an upload.');
  return store.downloadTransfer(key);
}

function pageAfter<Item>(cursor: string | undefined, all: Item[], keyOf: (item: Item) => string): Page<Item> {
  const rest = [...new Map(all.map((item) => [keyOf(item), item]))]
    .filter(([key]) => key > (cursor ?? ''))
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([, item]) => item);
  // Every page lists the whole store, so these are as long as their size allows.
  return firstPage(rest, keyOf, Infinity);
}

function firstPage<Item>(
  all: Item[],
  cursorOf: (item: Item) => string,
  most: number = PAGE_ITEMS,
): Page<Item> {
  const items = all.slice(0, Math.min(most, countFitting(all)));
  const last = items.at(-1);
  return { items, next: last !== undefined && items.length < all.length ? cursorOf(last) : undefined };
}
