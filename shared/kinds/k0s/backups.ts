/** A backup's id says what it can be restored to: `v1-34-2-k0s-0-<cluster>-<step>`. */

export function backupId(version: string, clusterId: string | undefined, step: string): string {
  return [version.replace(/\W/g, '-'), clusterTag(clusterId), step].join('-');
}

export function versionOfBackup(id: string): string {
  return id.split('-', 3).join('.');
}

/** A backup of another cluster brings another certificate authority, which no present worker trusts. */
export function isBackupOf(id: string, clusterId: string | undefined): boolean {
  return clusterId !== undefined && id.split('-').at(-2) === clusterTag(clusterId);
}

function clusterTag(clusterId: string = 'unknown'): string {
  return clusterId.replace(/[^a-z\d]/gi, '').slice(0, 8);
}
