/** The engine's side of what it lends to drivers. An outage of its own stores is something that may pass. */
import { messageOf, SlipwayError, TransientError } from '../../model/errors.ts';
import type { Files } from '../../model/services.ts';
import { filesOf } from '../../store/files.ts';
import type { Runtime } from '../runtime.ts';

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

export function passing<Result>(what: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw error instanceof SlipwayError ? error : new TransientError(`${what} failed: ${messageOf(error)}`);
  });
}
