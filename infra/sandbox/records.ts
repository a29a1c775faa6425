import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type * as z from 'zod';

/**
 * A simulated vendor's records of one type. Given a folder, each is also a file, written before `save`
 * returns and replaced in one rename: a killed process loses nothing that it has answered for, and a write
 * costs the same however many records there are.
 */
export class Records<T extends { readonly id: string }> {
  readonly #byId = new Map<string, T>();
  readonly #folder: string | undefined;

  constructor(schema: z.ZodType<T>, folder: string | undefined) {
    this.#folder = folder;
    if (folder === undefined) return;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const file of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
      const record = schema.parse(JSON.parse(readFileSync(path.join(folder, file), 'utf8')));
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
      writeFileSync(`${file}.new`, JSON.stringify(record), { mode: 0o600 });
      renameSync(`${file}.new`, file);
    }
    this.#byId.set(record.id, record);
  }

  remove(id: string): void {
    const file = this.#fileOf(id);
    if (file) rmSync(file, { force: true });
    this.#byId.delete(id);
  }

  #fileOf(id: string): string | undefined {
    return this.#folder && path.join(this.#folder, `${encodeURIComponent(id)}.json`);
  }
}
