/** Finds the files of manifests that a command's paths name. */
import { readdir, realpath, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { shorten } from '../../shared/model/errors.ts';
import { displayName, STDIN, unreadable } from './files.ts';
import { assertFewEnough } from './limits.ts';

const DOCUMENT_FILE = /\.(ya?ml|json)$/i;

export interface Listing {
  /** Each once. */
  readonly files: string[];
  /** The subfolders that were not entered. */
  readonly skipped: string[];
}

/** A folder gives its YAML and JSON files and, if `isRecursive`, those of its subfolders. */
export async function listFiles(paths: readonly string[], isRecursive: boolean): Promise<Listing> {
  const given = shorten(paths.map(displayName).join(', '), 200);
  const files = new Map<string, string>();
  const skipped = new Set<string>();
  function add(file: string): void {
    files.set(resolve(file), file);
    assertFewEnough(given, files.size, 'files');
  }

  for (const path of paths) {
    if (path === STDIN || !(await reading(path, stat(path))).isDirectory()) add(path);
    else if (isRecursive) for await (const file of filesBelow(path)) add(file);
    else {
      const contents = await contentsOf(path);
      for (const file of contents.files) add(file);
      for (const folder of contents.folders) skipped.add(folder);
    }
  }
  return { files: [...files.values()], skipped: [...skipped] };
}

/** A folder's own files come first. Links are followed, and no folder is entered twice. */
export async function* filesBelow(folder: string, entered: Set<string> = new Set()): AsyncGenerator<string> {
  const identity = await reading(folder, realpath(folder));
  if (entered.has(identity)) return;
  entered.add(identity);
  const { files, folders } = await contentsOf(folder);
  yield* files;
  for (const subfolder of folders) yield* filesBelow(subfolder, entered);
}

/** Sorted, and without what is hidden. */
async function contentsOf(folder: string): Promise<{ files: string[]; folders: string[] }> {
  const files: string[] = [];
  const folders: string[] = [];
  for (const entry of await reading(folder, readdir(folder, { withFileTypes: true }))) {
    if (entry.name.startsWith('.')) continue;
    const path = join(folder, entry.name);
    // A broken link counts as a file, so that reading it reports it.
    const target = entry.isSymbolicLink() ? await stat(path).catch(() => entry) : entry;
    if (target.isDirectory()) folders.push(path);
    else if (DOCUMENT_FILE.test(entry.name)) files.push(path);
  }
  return { files: files.sort(), folders: folders.sort() };
}

function reading<Result>(path: string, call: Promise<Result>): Promise<Result> {
  return call.catch((error: unknown) => Promise.reject(unreadable(path, error)));
}
