import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { chmod, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { isErrorNamed } from '../../shared/model/errors.ts';
import { syncFolder } from '../../shared/model/sync-folder.ts';

export async function makePrivateFolder(folder: string): Promise<void> {
  const first = await mkdir(resolve(folder), { recursive: true, mode: 0o700 });
  await chmod(folder, 0o700);
  if (first === undefined) return;
  for (let made = resolve(folder); made.length >= first.length; made = dirname(made))
    await syncFolder(dirname(made));
}

/** Readable by the owner alone, never half written, and on disk when this resolves. */
export async function writePrivateFile(
  file: string,
  content: string | AsyncIterable<Uint8Array>,
): Promise<void> {
  const temporary = join(dirname(file), `.${randomUUID()}.tmp`);
  const handle = await open(temporary, 'wx', 0o600);
  try {
    await writeFile(handle, content)
      .then(() => handle.sync())
      .finally(() => handle.close());
    await rename(temporary, file);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await syncFolder(dirname(file));
}

/** Returns undefined if the file or folder that `read` opens does not exist. */
export function ifPresent<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (isErrorNamed(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export function namesIn(folder: string): string[] {
  return ifPresent(() => readdirSync(folder)) ?? [];
}

/** Synchronous, because every step reads a small secret, and the thread pool would cost far more than the read. */
export function readIfPresent(file: string): string | undefined {
  return ifPresent(() => readFileSync(file, 'utf8'));
}

/** A name as one file name. Capitals are escaped too, as some file systems do not tell them apart. */
export function fileNameFor(name: string): string {
  return encodeURIComponent(name).replace(/%..|[A-Z.*]/g, (found) =>
    found.startsWith('%') ? found : `%${found.charCodeAt(0).toString(16)}`,
  );
}
