/**
 * Driver state identifies our cluster, so it must read back exactly as it was stored, even after a secret is rotated.
 * A secret value in the state is therefore copied to the cluster's vault, and not replaced by `${secret:NAME}`.
 */
import { randomUUID } from 'node:crypto';
import { mapStrings, stringsIn } from '../../model/json.ts';
import { refersToSecret } from '../../model/secret-references.ts';
import type { Masking } from '../secrets/masking.ts';
import { replacer, type Replacement } from '../secrets/redaction.ts';
import type { ClusterVault } from './vault.ts';

export type DriverState = Record<string, unknown>;

const PREFIX = 'state-';
const REFERENCE = /\$\{vault:(state-[\w-]+)\}/g;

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
