/** What S3 does on AWS: uploads by their hash, and backups that are encrypted. */
import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { isErrorNamed, SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { DAY_MS } from '../../shared/model/milliseconds.ts';
import { BACKUPS, uploadKey, type FileStore, type StoredFile } from '../../shared/store/files.ts';
import type { SecretStore } from '../../shared/store/secrets.ts';
import { damaged } from './damage.ts';
import { BACKUP_KEY } from './folder-secrets.ts';
import { fileNameFor, makePrivateFolder, writePrivateFile } from './private-files.ts';

/** A backup is the nonce, the AES-256-GCM ciphertext, and the tag. */
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const TEMPORARY_PREFIX = '.';
const UPLOAD_REMEDY = 'Delete it, and apply the manifest with the CLI, which uploads it again.';

type Chunks = AsyncIterable<Buffer>;

export interface FolderFileStore extends FileStore {
  /** Removes the temporary files that a crash left. */
  deleteExpired(now: number): Promise<void>;
}

/** Links to the local service's own `/files/` route. */
export const LOCAL_TRANSFERS: Pick<FileStore, 'uploadTransfer' | 'downloadTransfer'> = {
  uploadTransfer: async (sha256, _bytes, key = uploadKey(sha256)) => ({ url: `/files/${key}`, headers: {} }),
  downloadTransfer: async (key) => ({ url: `/files/${key}`, headers: {} }),
};

export async function openFolderFiles(
  folder: string,
  secrets: SecretStore,
  backupRetentionDays: number,
): Promise<FolderFileStore> {
  await makePrivateFolder(folder);
  const stored = await secrets.get(BACKUP_KEY);
  const secret = stored === undefined ? randomBytes(32) : Buffer.from(stored, 'hex');
  if (stored === undefined) await secrets.put(BACKUP_KEY, secret.toString('hex'));
  const fileOf = (key: string): string => join(folder, fileNameFor(key));

  return {
    ...LOCAL_TRANSFERS,
    backupRetentionDays,

    async list(prefix): Promise<StoredFile[]> {
      const keys = (await readdir(folder)).map(decodeURIComponent).filter((key) => key.startsWith(prefix));
      const files = keys.map(async (key) => {
        const { size, mtimeMs } = await stat(fileOf(key));
        const overhead = key.startsWith(BACKUPS) ? NONCE_BYTES + TAG_BYTES : 0;
        return { key, bytes: size - overhead, createdAt: mtimeMs };
      });
      return Promise.all(files);
    },

    async read(key): Promise<Readable | undefined> {
      const file = await open(fileOf(key)).catch((error: unknown) => {
        if (!isErrorNamed(error, 'ENOENT')) throw error;
      });
      if (!file) return undefined;
      const content = file.createReadStream();
      const chunks = key.startsWith(BACKUPS)
        ? decrypt(key, content, secret)
        : verify(key, content, damaged(fileOf(key), 'is corrupt', UPLOAD_REMEDY));
      return Readable.from(chunks, { objectMode: false }).once('close', () => content.destroy());
    },

    async write(key, content): Promise<void> {
      const chunks = key.startsWith(BACKUPS)
        ? encrypt(key, content, secret)
        : verify(
            key,
            content,
            new SlipwayError('invalid', 'The file does not have the hash that was given.'),
          );
      await writePrivateFile(fileOf(key), chunks);
    },

    remove: (key) => rm(fileOf(key), { force: true }),

    async deleteExpired(now): Promise<void> {
      for (const name of await readdir(folder)) {
        if (!name.startsWith(TEMPORARY_PREFIX)) continue;
        const file = join(folder, name);
        const { mtimeMs } = await stat(file).catch(() => ({ mtimeMs: now }));
        if (now - mtimeMs > DAY_MS) await rm(file, { force: true });
      }
    },
  };
}

async function* encrypt(key: string, content: Chunks, secret: Buffer): Chunks {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', secret, nonce).setAAD(Buffer.from(key));
  yield nonce;
  for await (const chunk of content) yield cipher.update(chunk);
  yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
}

async function* decrypt(key: string, content: Chunks, secret: Buffer): Chunks {
  let held: Buffer = Buffer.alloc(0);
  let decipher;
  for await (const chunk of content) {
    held = Buffer.concat([held, chunk]);
    if (held.length < NONCE_BYTES + TAG_BYTES) continue;
    if (!decipher) {
      const nonce = held.subarray(0, NONCE_BYTES);
      decipher = createDecipheriv('aes-256-gcm', secret, nonce).setAAD(Buffer.from(key));
      held = held.subarray(NONCE_BYTES);
    }
    yield decipher.update(held.subarray(0, -TAG_BYTES));
    held = held.subarray(-TAG_BYTES);
  }
  try {
    if (!decipher) throw new Error('It is too short.');
    const rest = decipher.update(held.subarray(0, -TAG_BYTES));
    yield Buffer.concat([rest, decipher.setAuthTag(held.subarray(-TAG_BYTES)).final()]);
  } catch {
    throw new SlipwayError('internal', `${key} is damaged, or was encrypted with another key.`);
  }
}

async function* verify(key: string, content: Chunks, mismatch: Error): Chunks {
  const hash = createHash('sha256');
  let bytes = 0;
  for await (const chunk of content) {
    bytes += chunk.length;
    if (bytes > LIMITS.uploadBytes)
      throw new SlipwayError('too-large', 'The file is larger than the limit of 1 GB.');
    hash.update(chunk);
    yield chunk;
  }
  if (!key.startsWith(uploadKey(hash.digest('hex')))) throw mismatch;
}
