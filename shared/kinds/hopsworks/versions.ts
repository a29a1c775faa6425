/** Stored with each cluster that is created without a version, so changing it upgrades nobody. */
export const DEFAULT_VERSION = '3.7.0';

/** Negative when `left` is the older. A `_suffix` names a build: it is sent, but never compared. */
export function compareVersions(left: string, right: string): number {
  return releaseOf(left).localeCompare(releaseOf(right), 'en', { numeric: true });
}

export function sameVersion(left: string, right: string): boolean {
  return compareVersions(left, right) === 0;
}

/** After 3.0.0, a cluster keeps its images in a container registry of the customer's. */
export function needsRegistry(version: string): boolean {
  return compareVersions(version, '3.0.0') > 0;
}

function releaseOf(version: string): string {
  return version.replace(/_.*/, '');
}
