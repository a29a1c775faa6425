import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { chmod, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isErrorNamed } from '../../shared/model/errors.ts';
import type { SecretStore } from '../../shared/store/secrets.ts';

export async function makePrivateFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await chmod(folder, 0o700);
}

/** Readable by the owner alone, and either whole or absent after a crash. */
export async function writePrivateFile(file: string, content: string | Uint8Array): Promise<void> {
  const draft = join(dirname(file), `.${randomUUID()}.tmp`);
  const handle = await open(draft, 'wx', 0o600);
  try {
    await handle.writeFile(content);
    await handle.sync();
  } finally {
    await handle.close();
  }
  await rename(draft, file);
}

/** Every step reads a small secret, which costs far more through the thread pool. */
export function readIfPresent(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    if (isErrorNamed(error, 'ENOENT')) return undefined;
    throw error;
  }
}

/** A name as one file name. Capitals are escaped too, as some file systems do not tell them apart. */
export function fileNameFor(name: string): string {
  return encodeURIComponent(name).replace(/%..|[A-Z.*]/g, (found) =>
    found.startsWith('%') ? found : `%${found.charCodeAt(0).toString(16)}`,
  );
}

export class FolderSecretStore implements SecretStore {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async get(name: string): Promise<string | undefined> {
    return readIfPresent(this.#fileOf(name));
  }

  async put(name: string, value: string): Promise<void> {
    await makePrivateFolder(this.#folder);
    await writePrivateFile(this.#fileOf(name), value);
  }

  delete(name: string): Promise<void> {
    return rm(this.#fileOf(name), { force: true });
  }

  #fileOf(name: string): string {
    return join(this.#folder, fileNameFor(name));
  }
}
