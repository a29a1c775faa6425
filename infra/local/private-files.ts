import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { chmod, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { isErrorNamed } from '../../shared/model/errors.ts';

const CHECKSUM_LABEL = '#slipway-sha256:';
const CHECKSUM_LINE = new RegExp(`^.{${CHECKSUM_LABEL.length}}[\\da-f]{64}\n`, 's');

/** Creating, renaming or removing a file survives a power cut only after its folder is synced. */
export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot sync a folder.
  if (process.platform === 'win32') return;
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}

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

export function withChecksum(content: string): string {
  return `${CHECKSUM_LABEL}${createHash('sha256').update(content).digest('hex')}\n${content}`;
}

/** The reverse of `withChecksum`. Returns undefined if the checksum is wrong. */
export function checkedContent(text: string): string | undefined {
  const content = text.slice(text.indexOf('\n') + 1);
  return withChecksum(content) === text ? content : undefined;
}

/** Whether the text came from `withChecksum`, even if it has been cut or its label is damaged. */
export function hadChecksum(text: string): boolean {
  return CHECKSUM_LABEL.startsWith(text.slice(0, CHECKSUM_LABEL.length)) || CHECKSUM_LINE.test(text);
}

/** Empty for a folder that does not exist. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (isErrorNamed(error, 'ENOENT')) return [];
    throw error;
  }
}

/** Synchronous, because every step reads a small secret, and the thread pool would cost far more than the read. */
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
