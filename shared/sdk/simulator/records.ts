import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../model/errors.ts';

/**
 * A simulated vendor's records of one type. Given a folder, each is also a file, synced before `save`
 * returns and replaced in one rename: a kill or a power cut loses nothing that it has answered for, and a write
 * costs the same however many records there are.
 */
export class Records<T extends { readonly id: string }> {
  readonly #byId = new Map<string, T>();
  readonly #folder: string | undefined;

  constructor(schema: z.ZodType<T>, folder: string | undefined) {
    this.#folder = folder;
    if (folder === undefined) return;
    const first = mkdirSync(path.resolve(folder), { recursive: true, mode: 0o700 });
    for (let made = path.resolve(folder); first && made.length >= first.length; made = path.dirname(made))
      syncFolderOf(made);
    for (const file of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
      const record = readRecord(schema, path.join(folder, file));
      this.#byId.set(record.id, record);
    }
  }

  all(): T[] {
    return [...this.#byId.values()];
  }

  get(id: string): T | undefined {
    return this.#byId.get(id);
  }

  save(record: T): void {
    const file = this.#fileOf(record.id);
    if (file) {
      writeFileSync(`${file}.new`, JSON.stringify(record), { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
      syncFolderOf(file);
    }
    this.#byId.set(record.id, record);
  }

  remove(id: string): void {
    const file = this.#fileOf(id);
    if (file) {
      rmSync(file, { force: true });
      syncFolderOf(file);
    }
    this.#byId.delete(id);
  }

  #fileOf(id: string): string | undefined {
    return this.#folder && path.join(this.#folder, `${encodeURIComponent(id)}.json`);
  }
}

/** Throws if a record anywhere under the folder is damaged. */
export function checkRecordFiles(folder: string): void {
  if (!existsSync(folder)) return;
  for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' }))
    if (file.endsWith('.json')) readRecord(z.unknown(), path.join(folder, file));
}

function readRecord<T>(schema: z.ZodType<T>, file: string): T {
  const text = readFileSync(file, 'utf8');
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new SlipwayError(
      'internal',
      `The sandbox's data is damaged: ${file} is empty or corrupt. ` +
        'Restore it from a copy, or delete it, and the simulated vendor forgets what it held.',
    );
  }
}

function syncFolderOf(file: string): void {
  // Windows cannot sync a folder.
  if (process.platform === 'win32') return;
  const descriptor = openSync(path.dirname(file), 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
