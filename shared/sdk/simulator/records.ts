/** Where a simulator keeps its state: in memory, and in a folder if it is to outlive the process. */
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../model/errors.ts';
import { removeSoon, syncSoon, writeSoon } from './record-files.ts';

/** What a record can be found by besides its id, such as its name. Several records may share a key. */
export type KeysOf<T> = (record: T) => readonly string[];

/**
 * A simulated vendor's records of one type. Given a folder, each is also a file. Change them inside `durably`, and a
 * kill or a power cut loses nothing that was acknowledged. A write costs the same however many records there are.
 */
export class Records<T extends { readonly id: string }> {
  readonly #byId = new Map<string, T>();
  readonly #idsByKey = new Map<string, Set<string>>();
  readonly #folder: string | undefined;
  readonly #keysOf: KeysOf<T>;

  constructor(schema: z.ZodType<T>, folder: string | undefined, keysOf: KeysOf<T> = () => []) {
    this.#folder = folder;
    this.#keysOf = keysOf;
    if (folder === undefined) return;
    const first = mkdirSync(path.resolve(folder), { recursive: true, mode: 0o700 });
    for (let made = path.resolve(folder); first && made.length >= first.length; made = path.dirname(made))
      syncSoon(made);
    for (const file of readdirSync(folder).filter((name) => name.endsWith('.json')))
      this.#index(readRecord(schema, path.join(folder, file)));
  }

  all(): T[] {
    return [...this.#byId.values()];
  }

  get(id: string): T | undefined {
    return this.#byId.get(id);
  }

  /** The records that have this key, found without reading the others. */
  withKey(key: string): T[] {
    return [...(this.#idsByKey.get(key) ?? [])]
      .flatMap((id) => this.#byId.get(id) ?? [])
      .filter((record) => this.#keysOf(record).includes(key));
  }

  save(record: T): void {
    const file = this.#fileOf(record.id);
    if (file) writeSoon(file, JSON.stringify(record));
    this.#index(record);
  }

  remove(id: string): void {
    const file = this.#fileOf(id);
    if (file) removeSoon(file);
    const record = this.#byId.get(id);
    for (const key of record ? this.#keysOf(record) : []) this.#idsByKey.get(key)?.delete(id);
    this.#byId.delete(id);
  }

  /** A key that the record no longer has stays in the index, and `withKey` skips it. */
  #index(record: T): void {
    this.#byId.set(record.id, record);
    for (const key of this.#keysOf(record))
      this.#idsByKey.set(key, (this.#idsByKey.get(key) ?? new Set<string>()).add(record.id));
  }

  #fileOf(id: string): string | undefined {
    return this.#folder && path.join(this.#folder, `${encodeURIComponent(id)}.json`);
  }
}

export function folderIn(folder: string | undefined, name: string): string | undefined {
  return folder && path.join(folder, name);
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
