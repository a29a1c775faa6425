import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { isErrorNamed, messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';

const STDIN = '-';
const DOCUMENT_FILE = /^[^.].*\.(ya?ml|json)$/i;

export function displayName(path: string): string {
  return path === STDIN ? '<stdin>' : path;
}

/** The files that `paths` stand for, each once. A folder gives the YAML and JSON files directly inside it. */
export async function listFiles(paths: readonly string[]): Promise<string[]> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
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

/** A file's text, or standard input's. Reading stops at the limit, however long the file is. */
export async function readText(path: string, maxBytes: number = LIMITS.manifestFileBytes): Promise<string> {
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
  if (size > maxBytes) {
    const limit = `${maxBytes / 2 ** 20} MB`;
    throw new SlipwayError(
      'too-large',
      `${displayName(path)} is larger than the limit of ${limit} for a file.`,
    );
  }

  const text = decode(Buffer.concat(chunks));
  if (text.includes('\0')) {
    throw new SlipwayError('invalid', `${displayName(path)} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
  return text;
}

function decode(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes))
    .decode(bytes)
    .replace(/\r\n?/g, '\n')
    .replace(/^\uFEFF+/gm, ''); // Files that were joined together bring a byte-order mark each.
}

/** By the byte-order mark or, without one, by where the first character has its zero byte. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  return 'utf-8';
}

export function unreadable(path: string, error: unknown): SlipwayError {
  if (isErrorNamed(error, 'ENOENT', 'ENOTDIR')) return new SlipwayError('invalid', `${path} does not exist.`);
  if (isErrorNamed(error, 'EISDIR')) return new SlipwayError('invalid', `${path} is a folder, not a file.`);
  return new SlipwayError('invalid', `${displayName(path)} cannot be read (${messageOf(error)}).`);
}
