import type { Readable } from 'node:stream';
import { isoTime } from '../model/clock.ts';
import { SlipwayError } from '../model/errors.ts';
import type { Transfer } from '../model/routes.ts';
import { sha256Schema, type Backup, type Files } from '../model/services.ts';

export interface StoredFile {
  readonly key: string;
  readonly bytes: number;
  readonly createdAt: number;
}

export type { Transfer };

/** S3 on AWS, and a private folder on one machine. Both encrypt backups, and delete them when they expire. */
export interface FileStore {
  readonly backupRetentionDays: number;
  list(prefix: string): Promise<StoredFile[]>;
  read(key: string): Promise<Readable | undefined>;
  write(key: string, content: Readable): Promise<void>;
  /** The store accepts only content with this hash. */
  uploadTransfer(sha256: string, bytes: number): Promise<Transfer>;
  downloadTransfer(key: string): Promise<Transfer>;
}

export const UPLOADS = 'uploads/';
export const BACKUPS = 'backups/';

export function backupKey(cluster: string, id: string): string {
  if (!/^[\w-]{1,80}$/.test(id))
    throw new SlipwayError('invalid', 'A backup id is up to 80 letters, digits and dashes.');
  return `${BACKUPS}${cluster}/${id}`;
}

export function noSuchBackup(cluster: string, id: string): SlipwayError {
  return new SlipwayError(
    'not-found',
    `"${cluster}" has no backup "${id}". \`slipway backup ${cluster} --list\` shows them.`,
  );
}

export async function uploadSize(store: FileStore, sha256: string): Promise<number | undefined> {
  return (await store.list(UPLOADS + sha256Schema.parse(sha256)))[0]?.bytes;
}

export function filesOf(store: FileStore, cluster: string): Files {
  return {
    uploadSize: (sha256) => uploadSize(store, sha256),
    async readUpload(sha256): Promise<Readable> {
      const content = await store.read(UPLOADS + sha256Schema.parse(sha256));
      if (content) return content;
      throw new SlipwayError(
        'invalid',
        `No file with the hash ${sha256} was uploaded. Apply the manifest with the CLI.`,
      );
    },
    async backups(): Promise<Backup[]> {
      const prefix = `${BACKUPS}${cluster}/`;
      return (await store.list(prefix))
        .sort((left, right) => right.createdAt - left.createdAt || (left.key < right.key ? 1 : -1))
        .map(({ key, bytes, createdAt }) => ({
          id: key.slice(prefix.length),
          bytes,
          createdAt: isoTime(createdAt),
          expiresAt: isoTime(createdAt + store.backupRetentionDays * 86_400_000),
        }));
    },
    saveBackup: (id, content) => store.write(backupKey(cluster, id), content),
    async readBackup(id): Promise<Readable> {
      const content = await store.read(backupKey(cluster, id));
      if (!content) throw noSuchBackup(cluster, id);
      return content;
    },
  };
}
