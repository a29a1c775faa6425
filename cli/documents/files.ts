import { createReadStream } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isErrorNamed, messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';

/** What the decoder puts in place of bytes that are not text. */
export const UNDECODED = '\uFFFD';
export const NOT_TEXT = 'is not UTF-8; save the file as UTF-8';

export const STDIN = '-';

export function displayName(path: string): string {
  return path === STDIN ? '<stdin>' : path;
}

/** A path that is written in a file of `folder`. It stays relative where that is, which keeps messages short. */
export function pathFrom(folder: string, path: string): string {
  const joined = isAbsolute(path) ? path : join(folder, path);
  return joined === STDIN ? `./${joined}` : joined;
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
