import pLimit from 'p-limit';
import type { Kind } from '../../model/kind.ts';
import type { ClusterRecord, VaultRef } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import type { Masking } from '../secrets/masking.ts';
import { transientOnFailure } from './services.ts';

/** One cluster's own secrets. After a write, store `ref` on the record, or the next reader will miss the write. */
export interface ClusterVault {
  readonly ref: VaultRef | undefined;
  readonly contents: ReadonlyMap<string, string>;
  /** Undefined removes the entry. */
  put(name: string, value: string | undefined): Promise<void>;
}

export async function openVault(
  { store: { vaults } }: Runtime,
  kind: Kind,
  { marker, vault: ref }: Pick<ClusterRecord, 'marker' | 'vault'>,
  masking: Masking,
): Promise<ClusterVault> {
  const stored = kind.requires?.vault || ref ? await vaults.get(marker, ref) : {};
  for (const value of Object.values(stored)) masking.alsoRedact(value);
  const vault = { ref, contents: new Map(Object.entries(stored)), put };
  const oneAtATime = pLimit(1);

  function put(name: string, value: string | undefined): Promise<void> {
    return oneAtATime(async () => {
      if (value !== undefined) masking.alsoRedact(value);
      const changed = new Map(vault.contents);
      if (value === undefined) changed.delete(name);
      else changed.set(name, value);
      vault.ref = await transientOnFailure(
        'The secret store',
        vaults.put(marker, Object.fromEntries(changed)),
      );
      vault.contents = changed;
    });
  }
  return vault;
}
