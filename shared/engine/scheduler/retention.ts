/** Deletes backups that have expired. S3's own rules cannot do it, as they would not spare the newest. */
import { messageOf } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import { storedBackups, withExpiries, type Retention, type StoredBackup } from '../../store/backups.ts';
import type { ClusterRecord } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest } from '../stored.ts';

export function retentionOf(record: ClusterRecord, applied: Manifest | undefined): Retention {
  const { manifest, endings } = record;
  if (manifest !== undefined) return { keep: applied?.lifecycle.backup?.keep, endings };
  // Earlier releases noted no endings.
  return { isRemoved: true, endings: endings ?? [removedAt(record)] };
}

/** When the cluster was deleted or forgotten. */
export function removedAt({ agenda, changedAt, updatedAt }: ClusterRecord): number {
  return agenda?.purgeUpTo ?? changedAt ?? updatedAt;
}

/** Runs once a day. */
export async function sweepBackups(runtime: Runtime): Promise<void> {
  const byCluster = new Map<string, StoredBackup[]>();
  for (const backup of await storedBackups(await runtime.files()))
    byCluster.set(backup.cluster, [...(byCluster.get(backup.cluster) ?? []), backup]);

  const failures: string[] = [];
  for (const [cluster, backups] of byCluster) {
    await pruneBackups(runtime, cluster, backups).catch((error: unknown) =>
      failures.push(`${cluster}: ${messageOf(error)}`),
    );
  }
  if (failures.length > 0) throw new Error(`Expired backups were not deleted. ${failures.join(' ')}`);
}

export async function pruneBackups(runtime: Runtime, cluster: string, known?: StoredBackup[]): Promise<void> {
  const record = await runtime.store.clusters.get(cluster);
  // A table that was restored may lack a live cluster's record.
  if (!record || mayRestore(record)) return;
  const store = await runtime.files();
  const retention = retentionOf(record, await appliedManifest(runtime, record));
  const backups = withExpiries(store, known ?? (await storedBackups(store, cluster)), retention);
  for (const { key, id } of backups.filter(({ expiresAt }) => expiresAt <= runtime.clock.now())) {
    await store.remove(key);
    runtime.log.info('A backup has expired, and was deleted', { cluster, backup: id });
  }
}

/** Whether an open operation may need an old backup. An update or an upgrade of a sound cluster that waits does not. */
function mayRestore({ open, state }: ClusterRecord): boolean {
  if (!open?.waiting) return open !== undefined;
  return state !== 'ready' || (open.type !== 'update' && open.type !== 'upgrade');
}
