/** The services that the engine gives a driver. An outage of Slipway's own stores is a transient error. */
import { setMaxListeners } from 'node:events';
import type { Connection } from '../../model/connection.ts';
import type { ConnectionContext, DriverTypes } from '../../model/driver.ts';
import { messageOf, SlipwayError, TransientError } from '../../model/errors.ts';
import type { LoadedKind } from '../../model/kind.ts';
import type { Files } from '../../model/services.ts';
import { parse } from '../../model/validation.ts';
import { filesOf, type FileOptions } from '../../store/cluster-files.ts';
import { STEP_TIMEOUT_SECONDS, type Runtime } from '../runtime.ts';
import type { Masking } from '../secrets/masking.ts';

/** Leaves a step time to record what happened before Lambda ends it. */
const DRIVER_SECONDS = STEP_TIMEOUT_SECONDS - 60;

/** What a driver needs to reach its vendor through the connection of this name. */
export function accessThrough(
  runtime: Runtime,
  kind: LoadedKind,
  name: string,
  connection: Connection,
  masking: Masking,
  seconds: number = DRIVER_SECONDS,
): ConnectionContext<DriverTypes> {
  const {
    kind: _kind,
    secrets: _secrets,
    rate_limit: _rateLimit,
    check_targets: _targets,
    ...fields
  } = connection;
  const signal = AbortSignal.timeout(seconds * 1000);
  // Every call in a batch listens to this signal, and Node warns of a leak above ten listeners.
  setMaxListeners(0, signal);
  return {
    connection: parse(kind.connection, fields, `Connection "${name}"`),
    connectionName: name,
    signal,
    clock: runtime.clock,
    runTool: (tool, call) => runtime.toolFor(tool, name)(call, signal),
    redact: (credential) => masking.alsoRedact(credential),
  };
}

export function openFiles(runtime: Runtime, cluster: string, options: FileOptions): Files {
  const use = <Result>(work: (files: Files) => Promise<Result>): Promise<Result> =>
    transientOnFailure(
      'The file store',
      runtime.files().then((store) => work(filesOf(store, cluster, options))),
    );
  return {
    uploadSize: (sha256) => use((files) => files.uploadSize(sha256)),
    readUpload: (sha256) => use((files) => files.readUpload(sha256)),
    backups: () => use((files) => files.backups()),
    saveBackup: (id, content) => use((files) => files.saveBackup(id, content)),
    readBackup: (id) => use((files) => files.readBackup(id)),
  };
}

export function transientOnFailure<Result>(what: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw error instanceof SlipwayError ? error : new TransientError(`${what} failed: ${messageOf(error)}`);
  });
}
