/** The engine's side of what it lends to drivers. An outage of its own stores is something that may pass. */
import pLimit from 'p-limit';
import { messageOf, SlipwayError, TransientError } from '../model/errors.ts';
import type { Files, Vault } from '../model/facilities.ts';
import type { Kind } from '../model/kind.ts';
import { filesOf } from '../store/files.ts';
import type { Masking } from './masking.ts';
import type { Runtime } from './runtime.ts';

export async function openVault(
  runtime: Runtime,
  kind: Kind,
  marker: string,
  masking: Masking,
  isWritable: boolean,
): Promise<Vault> {
  const { vaults } = runtime.store;
  const oneAtATime = pLimit(1);
  let contents = new Map(Object.entries(kind.keepsSecrets ? await vaults.get(marker) : {}));
  for (const value of contents.values()) masking.alsoRedact(value);

  return {
    get: (name) => contents.get(name),
    put: (name, value) =>
      oneAtATime(async () => {
        if (!kind.keepsSecrets || !isWritable) throw new Error('This vault cannot be written.');
        if (value !== undefined) masking.alsoRedact(value);
        const changed = new Map(contents);
        if (value === undefined) changed.delete(name);
        else changed.set(name, value);
        await passing('The secret store', vaults.put(marker, Object.fromEntries(changed)));
        contents = changed;
      }),
  };
}

export function openFiles(runtime: Runtime, cluster: string): Files {
  const use = <Result>(work: (files: Files) => Promise<Result>): Promise<Result> =>
    passing(
      'The file store',
      runtime.files().then((store) => work(filesOf(store, cluster))),
    );
  return {
    uploadSize: (sha256) => use((files) => files.uploadSize(sha256)),
    readUpload: (sha256) => use((files) => files.readUpload(sha256)),
    backups: () => use((files) => files.backups()),
    saveBackup: (id, content) => use((files) => files.saveBackup(id, content)),
    readBackup: (id) => use((files) => files.readBackup(id)),
  };
}

function passing<Result>(what: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw error instanceof SlipwayError ? error : new TransientError(`${what} failed: ${messageOf(error)}`);
  });
}
