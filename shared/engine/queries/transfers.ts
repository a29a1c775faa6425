/** Files go directly between the caller and the file store. The API only issues links. */
import type { Page } from '../../model/routes.ts';
import type { Backup } from '../../model/services.ts';
import { backupKey, filesOf, noSuchBackup, uploadSize, type Transfer } from '../../store/files.ts';
import type { Runtime } from '../runtime.ts';
import { requireCluster } from '../stored.ts';
import { firstPage, type Paging } from './paging.ts';

export async function offerUpload(
  runtime: Runtime,
  sha256: string,
  bytes: number,
): Promise<Transfer | undefined> {
  const store = await runtime.files();
  return (await uploadSize(store, sha256)) === undefined ? store.uploadTransfer(sha256, bytes) : undefined;
}

export async function listBackups(
  runtime: Runtime,
  cluster: string,
  { limit, cursor }: Paging,
): Promise<Page<Backup>> {
  await requireCluster(runtime, cluster);
  const all = await filesOf(await runtime.files(), cluster).backups();
  const start = cursor === undefined ? 0 : all.findIndex(({ id }) => id === cursor) + 1 || all.length;
  return firstPage(all.slice(start), limit);
}

export async function offerBackup(runtime: Runtime, cluster: string, id: string): Promise<Transfer> {
  const store = await runtime.files();
  const key = backupKey(cluster, id);
  if (!(await store.list(key)).some((file) => file.key === key)) throw noSuchBackup(cluster, id);
  return store.downloadTransfer(key);
}
