import type { Manifest } from '../../model/manifest.ts';
import type { ClusterRecord } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import { fleet, readManifest, readOptionalManifest } from '../stored.ts';

export interface ConnectionUser {
  readonly record: ClusterRecord;
  /** The stored manifest. It names a different connection if the open operation is moving the cluster to this one. */
  readonly manifest: Manifest;
}

/** The clusters that use a connection, or whose open operation is about to. */
export async function* usersOf(runtime: Runtime, connection: string): AsyncGenerator<ConnectionUser> {
  for await (const record of fleet(runtime)) {
    const manifest = await readManifest(runtime, record.name, record.manifest ?? '{}');
    const isUser = manifest.connection === connection;
    const request = !isUser && record.open ? await runtime.store.operations.get(record.open.id) : undefined;
    const requested = await readOptionalManifest(runtime, record.name, request?.manifest);
    if (isUser || requested?.connection === connection) yield { record, manifest };
  }
}
