/**
 * A driver's state says which cluster is ours, so it has to come back exactly as it was stored, whatever has been
 * rotated since. A secret's value in it is therefore copied to the cluster's vault, and not masked by name.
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

/** `vendorId` is the record's, which was never masked. */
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

/** Format 1 as first released masked the state by name, and that is right only until the secret is rotated. */
export function isMaskedByName(stored: DriverState): boolean {
  return stringsIn(stored).some(({ text }) => refersToSecret(text));
}
