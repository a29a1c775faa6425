/** What S3 does on AWS: uploads by their hash, and backups that are encrypted and expire. */
import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { isErrorNamed, SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import {
  BACKUPS,
  UPLOADS,
  type FileStore,
  type StoredFile,
  type Transfer,
} from '../../shared/store/files.ts';
import type { SecretStore } from '../../shared/store/secrets.ts';
import { damaged } from './damage.ts';
import { BACKUP_KEY } from './folder-secrets.ts';
import { fileNameFor, makePrivateFolder, writePrivateFile } from './private-files.ts';

/** A backup is the nonce, the AES-256-GCM ciphertext, and the tag. */
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const TEMPORARY_PREFIX = '.';
const UPLOAD_REMEDY = 'Delete it, and apply the manifest with the CLI, which uploads it again.';
const DAY_MS = 86_400_000;

type Chunks = AsyncIterable<Buffer>;

export class FolderFileStore implements FileStore {
  readonly backupRetentionDays: number;
  readonly #folder: string;
  readonly #key: Buffer;

  static async open(
    folder: string,
    secrets: SecretStore,
    backupRetentionDays: number,
  ): Promise<FolderFileStore> {
    await makePrivateFolder(folder);
    const stored = await secrets.get(BACKUP_KEY);
    const key = stored ?? randomBytes(32).toString('hex');
    if (stored === undefined) await secrets.put(BACKUP_KEY, key);
    return new FolderFileStore(folder, Buffer.from(key, 'hex'), backupRetentionDays);
  }

  private constructor(folder: string, key: Buffer, backupRetentionDays: number) {
    this.#folder = folder;
    this.#key = key;
    this.backupRetentionDays = backupRetentionDays;
  }

  async list(prefix: string): Promise<StoredFile[]> {
    const keys = (await readdir(this.#folder))
      .map(decodeURIComponent)
      .filter((key) => key.startsWith(prefix));
    const files = keys.map(async (key) => {
      const { size, mtimeMs } = await stat(this.#fileOf(key));
      return {
        key,
        bytes: size - (key.startsWith(BACKUPS) ? NONCE_BYTES + TAG_BYTES : 0),
        createdAt: mtimeMs,
      };
    });
    return Promise.all(files);
  }

  async read(key: string): Promise<Readable | undefined> {
    const file = await open(this.#fileOf(key)).catch((error: unknown) => {
      if (!isErrorNamed(error, 'ENOENT')) throw error;
    });
    if (!file) return undefined;
    const content = file.createReadStream();
    const chunks = key.startsWith(BACKUPS)
      ? this.#decrypt(key, content)
      : verify(key, content, damaged(this.#fileOf(key), 'is corrupt', UPLOAD_REMEDY));
    return Readable.from(chunks, { objectMode: false }).once('close', () => content.destroy());
  }

  async write(key: string, content: Readable): Promise<void> {
    const chunks = key.startsWith(BACKUPS)
      ? this.#encrypt(key, content)
      : verify(key, content, new SlipwayError('invalid', 'The file does not have the hash that was given.'));
    await writePrivateFile(this.#fileOf(key), chunks);
  }

  uploadTransfer(sha256: string): Promise<Transfer> {
    return this.downloadTransfer(UPLOADS + sha256);
  }

  downloadTransfer(key: string): Promise<Transfer> {
    return Promise.resolve({ url: `/files/${key}`, headers: {} });
  }

  /** Removes old backups, and the temporary files that a crash left. */
  async deleteExpired(now: number): Promise<void> {
    for (const name of await readdir(this.#folder)) {
      const file = join(this.#folder, name);
      const days = name.startsWith(TEMPORARY_PREFIX)
        ? 1
        : decodeURIComponent(name).startsWith(BACKUPS)
          ? this.backupRetentionDays
          : Infinity;
      const { mtimeMs } = await stat(file).catch(() => ({ mtimeMs: now }));
      if (now - mtimeMs > days * DAY_MS) await rm(file, { force: true });
    }
  }

  async *#encrypt(key: string, content: Chunks): Chunks {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce).setAAD(Buffer.from(key));
    yield nonce;
    for await (const chunk of content) yield cipher.update(chunk);
    yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
  }

  async *#decrypt(key: string, content: Chunks): Chunks {
    let held: Buffer = Buffer.alloc(0);
    let decipher;
    for await (const chunk of content) {
      held = Buffer.concat([held, chunk]);
      if (held.length < NONCE_BYTES + TAG_BYTES) continue;
      if (!decipher) {
        decipher = createDecipheriv('aes-256-gcm', this.#key, held.subarray(0, NONCE_BYTES)).setAAD(
          Buffer.from(key),
        );
        held = held.subarray(NONCE_BYTES);
      }
      yield decipher.update(held.subarray(0, -TAG_BYTES));
      held = held.subarray(-TAG_BYTES);
    }
    try {
      if (!decipher) throw new Error('It is too short.');
      yield Buffer.concat([
        decipher.update(held.subarray(0, -TAG_BYTES)),
        decipher.setAuthTag(held.subarray(-TAG_BYTES)).final(),
      ]);
    } catch {
      throw new SlipwayError('internal', `${key} is damaged, or was encrypted with another key.`);
    }
  }

  #fileOf(key: string): string {
    return join(this.#folder, fileNameFor(key));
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
  if (hash.digest('hex') !== key.slice(UPLOADS.length)) throw mismatch;
}
