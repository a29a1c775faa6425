import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { isErrorNamed, messageOf, shorten, SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { assertFewEnough } from './limits.ts';

/** What the decoder puts in place of bytes that are not text. */
export const UNDECODED = '\uFFFD';
export const NOT_TEXT = 'is not UTF-8; save the file as UTF-8';

const STDIN = '-';
const DOCUMENT_FILE = /^[^.].*\.(ya?ml|json)$/i;

export function displayName(path: string): string {
  return path === STDIN ? '<stdin>' : path;
}

/** The files that `paths` name, each once. A folder gives the YAML and JSON files directly inside it. */
export async function listFiles(paths: readonly string[]): Promise<string[]> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  const distinct = [...new Map(files.map((file) => [resolve(file), file])).values()];
  assertFewEnough(shorten(paths.map(displayName).join(', '), 200), distinct.length, 'files');
  return distinct;
}

async function filesAt(path: string): Promise<string[]> {
  try {
    if (path === STDIN || !(await stat(path)).isDirectory()) return [path];
    const entries = await readdir(path, { withFileTypes: true });
    const files = entries.filter((entry) => !entry.isDirectory() && DOCUMENT_FILE.test(entry.name));
    return files.map(({ name }) => join(path, name)).sort();
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** A file's text, or standard input's. Refuses bytes that are not text, so that none is silently replaced. */
export async function readText(path: string): Promise<string> {
  const text = await readLenientText(path);
  const offset = text.indexOf(UNDECODED);
  if (offset < 0) return text;
  throw new SlipwayError('invalid', `${displayName(path)}:${lineAt(text, offset)} ${NOT_TEXT}.`);
}

/**
 * For files in which a stray byte may do no harm, as in a comment. The caller must not use a value that
 * holds `UNDECODED`.
 */
export async function readLenientText(
  path: string,
  maxBytes: number = LIMITS.manifestFileBytes,
): Promise<string> {
  // Commands that read no file import this module too.
  const { legacyHookDecode } = await import('@exodus/bytes/encoding-lite.js');
  const text = legacyHookDecode(await readBytes(path, maxBytes), 'utf-8');
  if (text.includes('\0')) {
    throw new SlipwayError(
      'invalid',
      `${displayName(path)} is not UTF-8 or UTF-16 text, or is UTF-16 with no byte-order mark. Save it as UTF-8.`,
    );
  }
  // Files that were joined together bring a byte-order mark each.
  return text.replace(/\r\n?/g, '\n').replace(/^\uFEFF+/gm, '');
}

/** Stops at the limit, however long the file is. */
async function readBytes(path: string, maxBytes: number): Promise<Buffer> {
  const stream: AsyncIterable<Buffer> = path === STDIN ? process.stdin : createReadStream(path);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) break;
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  if (size <= maxBytes) return Buffer.concat(chunks);
  const limit = `${maxBytes / 2 ** 20} MB`;
  throw new SlipwayError(
    'too-large',
    `${displayName(path)} is larger than the limit of ${limit} for a file.`,
  );
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

export function unreadable(path: string, error: unknown): SlipwayError {
  if (isErrorNamed(error, 'ENOENT', 'ENOTDIR')) return new SlipwayError('invalid', `${path} does not exist.`);
  if (isErrorNamed(error, 'EISDIR')) return new SlipwayError('invalid', `${path} is a folder, not a file.`);
  return new SlipwayError('invalid', `${displayName(path)} cannot be read (${messageOf(error)}).`);
}
