import { createHash } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join, posix, resolve } from 'node:path';
import pLimit from 'p-limit';
import { isErrorNamed, SlipwayError } from '../../shared/model/errors.ts';
import type { LocalFile } from '../../shared/model/services.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { size } from '../render/text.ts';
import { pathFrom, unreadable } from './files.ts';

const OPEN_FILES = 8;
/** More hashes than this cannot fit in a manifest, so a pattern that matches too many fails before any file is read. */
const MAX_MATCHES = LIMITS.manifestBytes / 64;

export interface HashedFile {
  readonly path: string;
  readonly sha256: string;
  readonly bytes: number;
}

/** Finds the files that manifests name, and reads each once however many of them name it. */
export class LocalFiles {
  readonly #hashed = new Map<string, Promise<HashedFile>>();
  readonly #byHash = new Map<string, HashedFile>();

  /** A file, a folder's files or a pattern's, sorted by path. Finding none is an error. */
  async find(folder: string, pattern: string): Promise<LocalFile[]> {
    const { base, relativePaths } = await match(folder, pattern);
    const shown = pathFrom(folder, pattern);
    if (relativePaths.length === 0) throw new SlipwayError('invalid', `No file is found at ${shown}.`);
    if (relativePaths.length > MAX_MATCHES) {
      throw new SlipwayError(
        'too-large',
        `${shown} gives ${relativePaths.length} files, past the limit of ${MAX_MATCHES}. Narrow it, or make an archive.`,
      );
    }
    return pLimit(OPEN_FILES).map(relativePaths.sort(), async (relativePath) => {
      const path = join(base, relativePath);
      const { mode } = await statOfUploadable(path);
      const hashed = this.#hashed.get(resolve(path)) ?? hash(path);
      this.#hashed.set(resolve(path), hashed);
      const file = await hashed;
      this.#byHash.set(file.sha256, file);
      return { relativePath, sha256: file.sha256, mode: mode & 0o777 };
    });
  }

  /** A file for each of these hashes, which `find` has returned. */
  withHashes(hashes: Iterable<string>): HashedFile[] {
    return [...hashes].flatMap((sha256) => this.#byHash.get(sha256) ?? []);
  }

  /** One file for each content that was found. */
  async distinct(): Promise<HashedFile[]> {
    return [...this.#byHash.values()];
  }
}

async function match(folder: string, pattern: string): Promise<{ base: string; relativePaths: string[] }> {
  if (pattern === '') throw new SlipwayError('invalid', 'The path of a file must not be empty.');
  // An existing path is taken literally, even if it is also a valid pattern, such as `app[1].yaml`.
  const path = pathFrom(folder, pattern);
  const found = await stat(path).catch((error: unknown) => {
    if (!isErrorNamed(error, 'ENOENT', 'ENOTDIR')) throw unreadable(path, error);
  });
  if (found && !found.isDirectory()) return { base: path, relativePaths: [''] };

  const { glob, isDynamicPattern } = await import('tinyglobby');
  if (found) return { base: path, relativePaths: await glob('**', { cwd: resolve(path), dot: true }) };
  if (!isDynamicPattern(pattern)) throw new SlipwayError('invalid', `${path} does not exist.`);

  const segments = pattern.split('/');
  const firstDynamic = segments.findIndex((segment) => segment !== '' && isDynamicPattern(segment));
  const fixed = segments.slice(0, Math.max(0, firstDynamic));
  const base = pathFrom(folder, fixed.map((segment) => `${segment}/`).join(''));
  const rest = posix.join(...segments.slice(fixed.length));
  return { base, relativePaths: await glob(rest, { cwd: resolve(base), expandDirectories: false }) };
}

async function statOfUploadable(path: string): Promise<Stats> {
  const found = await stat(path).catch((error: unknown) => Promise.reject(unreadable(path, error)));
  // A pipe or a device may never end.
  if (!found.isFile()) throw new SlipwayError('invalid', `${path} is not a regular file.`);
  if (found.size <= LIMITS.uploadBytes) return found;
  throw new SlipwayError(
    'too-large',
    `${path} is larger than the limit of ${size(LIMITS.uploadBytes)} for an upload.`,
  );
}

async function hash(path: string): Promise<HashedFile> {
  const digest = createHash('sha256');
  const content = createReadStream(path, { highWaterMark: 2 ** 20 });
  try {
    for await (const chunk of content as AsyncIterable<Buffer>) digest.update(chunk);
  } catch (error) {
    throw unreadable(path, error);
  }
  return { path, sha256: digest.digest('hex'), bytes: content.bytesRead };
}
