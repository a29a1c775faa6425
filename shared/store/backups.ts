/** A cluster's backups in the file store. All that is known about one is in its key, so it needs no table. */
import { isoTime } from '../model/clock.ts';
import { SlipwayError } from '../model/errors.ts';
import { DAY_MS } from '../model/milliseconds.ts';
import type { Backup } from '../model/services.ts';
import { BACKUPS, type FileStore, type StoredFile } from './files.ts';

export interface StoredBackup extends StoredFile {
  readonly cluster: string;
  readonly id: string;
  /** `lifecycle.backup` took it. */
  readonly isScheduled: boolean;
}

/** What decides when a cluster's backups expire, besides the store's retention. */
export interface Retention {
  /** How many scheduled backups `lifecycle.backup` keeps. */
  readonly keep?: number;
  /** When each earlier cluster of this name was deleted, forgotten or created anew, oldest first. */
  readonly endings?: readonly number[];
  /** No cluster has the name now. */
  readonly isRemoved?: boolean;
}

const NEVER = '9999-12-31T23:59:59.000Z';
const KEY = /^([^/]+)\/([\w-]{1,80})(\.scheduled)?(?:\.at(\d+))?$/;

/** `takenAt` is for a backup that is moved here, as a store dates each file by its arrival. */
export function backupKey(
  cluster: string,
  id: string,
  { isScheduled, takenAt }: { isScheduled?: boolean; takenAt?: number } = {},
): string {
  if (!/^[\w-]{1,80}$/.test(id))
    throw new SlipwayError('invalid', 'A backup id is up to 80 letters, digits and dashes.');
  const date = takenAt === undefined ? '' : `.at${Math.floor(takenAt)}`;
  return `${BACKUPS}${cluster}/${id}${isScheduled ? '.scheduled' : ''}${date}`;
}

/** One cluster's backups or, without a name, every cluster's. Newest first. */
export async function storedBackups(store: FileStore, name?: string): Promise<StoredBackup[]> {
  const files = await store.list(name === undefined ? BACKUPS : `${BACKUPS}${name}/`);
  return files
    .flatMap((file) => {
      const [, cluster, id, scheduled, takenAt] = KEY.exec(file.key.slice(BACKUPS.length)) ?? [];
      if (cluster === undefined || id === undefined) return [];
      const createdAt = takenAt === undefined ? file.createdAt : Number(takenAt);
      return [{ ...file, cluster, id, createdAt, isScheduled: scheduled !== undefined }];
    })
    .sort((left, right) => right.createdAt - left.createdAt || (left.key < right.key ? 1 : -1));
}

export async function requireBackup(store: FileStore, cluster: string, id: string): Promise<StoredBackup> {
  const backup = (await storedBackups(store, cluster)).find((stored) => stored.id === id);
  if (!backup) throw noSuchBackup(cluster, id);
  return backup;
}

export function noSuchBackup(cluster: string, id: string): SlipwayError {
  return new SlipwayError(
    'not-found',
    `"${cluster}" has no backup "${id}". \`slipway backup ${cluster} --list\` shows them.`,
  );
}

/** Adds when each of one cluster's backups expires: `Infinity` if only a newer backup can make it expire. */
export function withExpiries(
  store: FileStore,
  newestFirst: readonly StoredBackup[],
  { keep, endings = [], isRemoved }: Retention,
): (StoredBackup & { expiresAt: number })[] {
  const retentionMs = store.backupRetentionDays * DAY_MS;
  const endOf = ({ createdAt }: StoredBackup): number | undefined =>
    endings.find((at) => createdAt <= at) ?? (isRemoved ? createdAt : undefined);
  const scheduled = newestFirst.filter((backup) => backup.isScheduled && endOf(backup) === undefined);

  function expiryOf(backup: StoredBackup, index: number): number {
    if (index === 0 && !isRemoved) return Infinity;
    const [end, newer] = [endOf(backup), newestFirst[index - 1]];
    // What a cluster had kept outlives it, and the backups of its empty successor do not push that out.
    if (end !== undefined && (backup.isScheduled || !newer || endOf(newer) !== end)) return end + retentionMs;
    if (!backup.isScheduled || keep === undefined) return backup.createdAt + retentionMs;
    // It expires when it is no longer among the newest `keep`.
    return scheduled[scheduled.indexOf(backup) - keep]?.createdAt ?? Infinity;
  }
  return newestFirst.map((backup, index) => ({ ...backup, expiresAt: expiryOf(backup, index) }));
}

export async function listBackups(
  store: FileStore,
  cluster: string,
  retention: Retention,
): Promise<Backup[]> {
  return withExpiries(store, await storedBackups(store, cluster), retention).map((backup) => ({
    id: backup.id,
    bytes: backup.bytes,
    createdAt: isoTime(backup.createdAt),
    expiresAt: backup.expiresAt === Infinity ? NEVER : isoTime(backup.expiresAt),
    isKept: backup.expiresAt === Infinity,
    isScheduled: backup.isScheduled,
  }));
}
