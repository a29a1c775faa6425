import * as z from 'zod';
import type { SecretStore } from './secrets.ts';

const contentsSchema = z.record(z.string(), z.string());

/** One secret for each cluster that needs any, named by its marker, which no later cluster shares. */
export class Vaults {
  readonly #secrets: SecretStore;

  constructor(secrets: SecretStore) {
    this.#secrets = secrets;
  }

  async get(marker: string): Promise<Record<string, string>> {
    const text = (await this.#secrets.get(nameOf(marker))) ?? '{}';
    try {
      return contentsSchema.parse(JSON.parse(text));
    } catch {
      // The parser's own message would quote the secret.
      throw new Error(`The secret ${nameOf(marker)} is damaged.`);
    }
  }

  put(marker: string, contents: Record<string, string>): Promise<void> {
    return this.#secrets.put(nameOf(marker), JSON.stringify(contents));
  }

  delete(marker: string): Promise<void> {
    return this.#secrets.delete(nameOf(marker));
  }
}

function nameOf(marker: string): string {
  return `clusters/${marker}`;
}
