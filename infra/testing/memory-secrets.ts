import type { SecretStore } from '../../shared/store/secrets.ts';

/** Keeps every version of a secret, as Secrets Manager does. */
export class MemorySecretStore implements SecretStore {
  /** The current values. */
  readonly values = new Map<string, string>();
  readonly versions = new Map<string, string[]>();

  async get(name: string, version?: string): Promise<string | undefined> {
    if (version === undefined || !this.values.has(name)) return this.values.get(name);
    return this.versions.get(name)?.[Number(version)];
  }

  async put(name: string, value: string): Promise<string> {
    const earlier = this.versions.get(name) ?? [];
    this.versions.set(name, [...earlier, value]);
    this.values.set(name, value);
    return String(earlier.length);
  }

  async delete(name: string): Promise<void> {
    this.values.delete(name);
  }
}
