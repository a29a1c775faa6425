import pLimit from 'p-limit';
import type { VaultRef } from '../../store/records.ts';
import type { Vaults } from '../../store/vaults.ts';
import { transientOnFailure } from './services.ts';
import type { Masking } from '../secrets/masking.ts';

/** One cluster's own secrets. After a write, store `ref` on the record, or the next reader will miss the write. */
export class ClusterVault {
  readonly #vaults: Vaults;
  readonly #marker: string;
  readonly #masking: Masking;
  readonly #oneAtATime = pLimit(1);
  #contents = new Map<string, string>();
  #ref: VaultRef | undefined;

  constructor(vaults: Vaults, marker: string, ref: VaultRef | undefined, masking: Masking) {
    this.#vaults = vaults;
    this.#marker = marker;
    this.#ref = ref;
    this.#masking = masking;
  }

  get ref(): VaultRef | undefined {
    return this.#ref;
  }

  get contents(): ReadonlyMap<string, string> {
    return this.#contents;
  }

  async load(): Promise<void> {
    this.#contents = new Map(Object.entries(await this.#vaults.get(this.#marker, this.#ref)));
    for (const value of this.#contents.values()) this.#masking.alsoRedact(value);
  }

  /** Undefined removes the entry. */
  put(name: string, value: string | undefined): Promise<void> {
    return this.#oneAtATime(async () => {
      if (value !== undefined) this.#masking.alsoRedact(value);
      const changed = new Map(this.#contents);
      if (value === undefined) changed.delete(name);
      else changed.set(name, value);
      this.#ref = await transientOnFailure(
        'The secret store',
        this.#vaults.put(this.#marker, Object.fromEntries(changed)),
      );
      this.#contents = changed;
    });
  }
}
