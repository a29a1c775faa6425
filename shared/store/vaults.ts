import * as z from 'zod';
import { tryOrUndefined } from '../model/errors.ts';
import type { VaultRef } from './records.ts';
import type { SecretStore } from './secrets.ts';

const contentsSchema = z.record(z.string(), z.string());

/** One secret for each cluster that needs any, named by its marker, which no later cluster shares. */
export class Vaults {
  readonly #secrets: SecretStore;

  constructor(secrets: SecretStore) {
    this.#secrets = secrets;
  }

  /** Reads the version that the cluster's record names, as an unversioned read may be stale. */
  async get(marker: string, ref: VaultRef | undefined): Promise<Record<string, string>> {
    const text = (await this.#secrets.get(nameOf(marker), ref?.version)) ?? '{}';
    const contents = tryOrUndefined(() => contentsSchema.parse(JSON.parse(text)));
    if (!contents) throw new Error(`The secret ${nameOf(marker)} is damaged.`);
    return contents;
  }

  async put(marker: string, contents: Record<string, string>): Promise<VaultRef> {
    return { version: (await this.#secrets.put(nameOf(marker), JSON.stringify(contents))) ?? undefined };
  }

  delete(marker: string): Promise<void> {
    return this.#secrets.delete(nameOf(marker));
  }
}

function nameOf(marker: string): string {
  return `clusters/${marker}`;
}
