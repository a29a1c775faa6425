/**
 * Dashboard sign-in. A link holds a single-use code, so the copy in a browser's history is useless. The code is
 * exchanged for a key, which is never printed and lasts as long as this process.
 */
import { createHash, randomBytes } from 'node:crypto';

const CODE_LIFE_MS = 10 * 60_000;

export class Sessions {
  readonly #keyHashes = new Set<string>();
  #code: { readonly text: string; readonly expiresAt: number } | undefined;

  /**
   * Returns the unused code, or else a new one, so that asking again does not invalidate a link that was just
   * printed.
   */
  code(): string {
    this.#code = { text: this.#liveCode() ?? newSecret(), expiresAt: Date.now() + CODE_LIFE_MS };
    return this.#code.text;
  }

  /** A new key, if `secret` is the outstanding code or the service's token. */
  open(secret: string, token?: string): string | undefined {
    if (matches(secret, this.#liveCode())) this.#code = undefined;
    else if (!matches(secret, token)) return undefined;
    const key = newSecret();
    this.#keyHashes.add(hashOf(key));
    return key;
  }

  isOpen(key: string): boolean {
    return this.#keyHashes.has(hashOf(key));
  }

  close(key: string): void {
    this.#keyHashes.delete(hashOf(key));
  }

  #liveCode(): string | undefined {
    return this.#code && Date.now() < this.#code.expiresAt ? this.#code.text : undefined;
  }
}

function newSecret(): string {
  return randomBytes(24).toString('base64url');
}

/** Secrets are compared by hash, so that timing reveals nothing about them. */
function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

function matches(given: string, secret: string | undefined): boolean {
  return secret !== undefined && hashOf(given) === hashOf(secret);
}
