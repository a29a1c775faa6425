/**
 * Driver state identifies our cluster, so it must read back exactly as it was stored, even after a secret is rotated.
 * A secret value in the state is therefore copied to the cluster's vault, and not replaced by `${secret:NAME}`.
 */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { mapStrings, stringsIn } from '../../model/json.ts';
import type { Kind } from '../../model/kind.ts';
import { refersToSecret } from '../../model/secret-references.ts';
import type { ClusterRecord, VaultRef } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import type { Masking } from '../secrets/masking.ts';
import { replacer, type Replacement } from '../secrets/redaction.ts';
import { transientOnFailure } from './services.ts';

export type DriverState = Record<string, unknown>;

const PREFIX = 'state-';
const REFERENCE = /\$\{vault:(state-[\w-]+)\}/g;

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

export async function packState(
  { id, ...rest }: DriverState,
  masking: Masking,
  vault: ClusterVault,
): Promise<DriverState> {
  const copies = (): Replacement[] =>
    [...vault.contents].flatMap(([name, value]) =>
      name.startsWith(PREFIX) ? [[value, `\${vault:${name}}`]] : [],
    );
  for (const secret of masking.secretsIn(rest)) {
    if (!copies().some(([value]) => value === secret)) await vault.put(PREFIX + randomUUID(), secret);
  }
  const replace = replacer(copies());
  return { id, ...mapStrings(rest, (text) => (masking.isPlain(text) ? text : replace(text))) };
}

/** `vendorId` comes from the cluster's record, where it is never masked. */
export function unpackState(
  stored: DriverState,
  vendorId: string | undefined,
  masking: Masking,
  vault: ClusterVault,
): DriverState {
  const state = masking.fill(refersToSecret(stored.id) ? { ...stored, id: vendorId ?? stored.id } : stored);
  return mapStrings(state, (text) =>
    text.replace(REFERENCE, (_reference, name: string) => {
      const value = vault.contents.get(name);
      if (value === undefined)
        throw new Error(`The cluster's vault lacks ${name}, which its state refers to.`);
      return value;
    }),
  );
}

/**
 * Detects state from the first release of format 1, which stored `${secret:NAME}`. A rotation would change its
 * meaning.
 */
export function isMaskedByName(stored: DriverState): boolean {
  return stringsIn(stored).some(({ text }) => refersToSecret(text));
}
